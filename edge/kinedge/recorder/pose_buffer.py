"""Selecting the person to record, and buffering their poses."""

import numpy as np

from kinedge.skeletons.frames import Floats, Frame, PersonId, Pose, compute_visibility_mask
from kinedge.skeletons.joints import CORE_JOINTS
from kinedge.skeletons.resampling import DEFAULT_RATE_HZ, MICROSECONDS_PER_SECOND, FrameResampler

_HYSTERESIS_METERS = 0.3  # stops the selection from alternating between people side by side


class PoseBuffer:
    """The frames of one `person`, and their resampled core joints, with NaN where unseen."""

    def __init__(self, person: PersonId) -> None:
        self.person = person
        self.frames: list[Frame] = []
        self.times: list[float] = []
        """The time in seconds of each of `poses`."""
        self.poses: list[Floats] = []
        self._resampler = FrameResampler(DEFAULT_RATE_HZ, CORE_JOINTS)

    def append_frame(self, frame: Frame) -> bool:
        """Append `frame`, or return False if the person has left or the clock was reset."""
        pose = frame.people.get(self.person)
        frame = Frame(frame.t, {} if pose is None else {0: pose.copy()})
        departures, steps_by_person = self._resampler.push(frame)
        if departures:
            return False
        self.frames.append(frame)
        for step in steps_by_person.get(0, []):
            self.times.append(step.time / MICROSECONDS_PER_SECOND)
            self.poses.append(np.where(step.visibility_mask[:, None], step.joints, np.nan))
        return True

    def trim_to_last(self, duration_seconds: float) -> None:
        """Discard everything but the last `duration_seconds`."""
        step_count = round(duration_seconds * DEFAULT_RATE_HZ)
        del self.times[:-step_count], self.poses[:-step_count]
        start = self.times[0] - 1 / DEFAULT_RATE_HZ
        self.frames = [frame for frame in self.frames if frame.t >= start]

    def describe_visibility(self) -> str:
        """Return the person's distance, or the parts of them that are hidden."""
        if not self.frames[-1].people:
            return "out of view"
        pose = self.poses[-1]
        hidden_joints = [CORE_JOINTS[index] for index in np.flatnonzero(np.isnan(pose[:, 0]))]
        if parts := dict.fromkeys(name.rpartition("_")[2] for name in hidden_joints):
            return f"partly in view (no {', '.join(parts)})"
        return f"in view at {_measure_distance(pose):.1f} m"


def find_nearest_person(frame: Frame, current_person: PersonId | None) -> PersonId | None:
    """Return the nearest recognizable person in `frame`, with a bias for `current_person`."""
    _, steps_by_person = FrameResampler(DEFAULT_RATE_HZ, CORE_JOINTS).push(frame)
    distances = {
        person: _measure_distance(frame.people[person])
        - _HYSTERESIS_METERS * (person == current_person)
        for person in steps_by_person
    }
    return min(distances, key=distances.__getitem__, default=None)


def _measure_distance(pose: Pose) -> float:
    return float(np.linalg.norm(pose[compute_visibility_mask(pose)].mean(axis=0)))
