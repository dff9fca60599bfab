"""Resamples unevenly timed poses with missing joints to a fixed rate, for training and device."""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from kinedge.errors import KinedgeError
from kinedge.skeletons.fault_correction import FaultCorrector, infer_missing_shoulder
from kinedge.skeletons.frames import Floats, Frame, PersonId, Pose
from kinedge.skeletons.joints import FALLBACK_JOINTS, JOINT_INDEX
from kinedge.skeletons.presence import PresenceTracker

# Times are integer microseconds: in floating point, a year's uptime moves frames to other steps.
MICROSECONDS_PER_SECOND = 1_000_000
DEFAULT_RATE_HZ = 15
"""Steps per second of newly trained models."""
MIN_VISIBLE_JOINTS = 6
"""A pose with fewer visible joints, or without both shoulders, is unusable."""
MAX_COORDINATE_METERS = 1000.0
"""A joint whose absolute coordinates sum to this or more is invalid."""
LOST_JOINT_HOLD_SECONDS = 0.4
"""How long a lost joint keeps its offset from the shoulders."""
# The graph puts an unseen arm at rest, which looks like the end of a gesture if it was raised.
_CORRECTED_ARM_HOLD_SECONDS = 10.0
_SNAP_TOLERANCE_US = 4_000  # a frame this close to a step is used without interpolation
_LEFT_SHOULDER, _RIGHT_SHOULDER = JOINT_INDEX["left_shoulder"], JOINT_INDEX["right_shoulder"]


class ResampledPose(NamedTuple):
    time: int
    """Microseconds on the source's clock."""
    joints: Floats
    """Shape (joints, 3), in meters, with zeros where unseen."""
    visibility_mask: Floats
    """Shape (joints,): 1 or 0."""


class Departure(NamedTuple):
    person: PersonId
    t: float
    """When the person left, in seconds on the source's clock."""
    last_pose: ResampledPose


def to_microseconds(seconds: float) -> int:
    """Return `seconds` rounded to whole microseconds."""
    return round(seconds * MICROSECONDS_PER_SECOND)


class Resampler:
    """Resamples one person's `joints` to `rate_hz` steps per second.

    The grid starts at the person's first pose, so nobody else's presence can move it.
    With `corrects_faults`, swapped sides are undone, one unseen shoulder is estimated, and a lost
    elbow or wrist is held for longer.
    """

    def __init__(self, rate_hz: int, joints: Sequence[str], corrects_faults: bool = False) -> None:
        self.last_pose: ResampledPose | None = None
        """The newest usable pose, at its own time."""
        self._rate_hz = rate_hz
        self._corrector = FaultCorrector(joints) if corrects_faults else None
        self._joint_indices = np.array([JOINT_INDEX[name] for name in joints])
        self._fallback_indices = np.array(
            [JOINT_INDEX[FALLBACK_JOINTS.get(name, name)] for name in joints]
        )
        self._shoulder_indices = [joints.index("left_shoulder"), joints.index("right_shoulder")]
        self._axis_weights = np.ones(3, np.float32)
        self._all_visible = np.ones(len(joints), np.float32)
        self._validity: list[bool] = []
        self._lost_since_us: dict[int, int] = {}
        arm_hold_seconds = (
            _CORRECTED_ARM_HOLD_SECONDS if corrects_faults else LOST_JOINT_HOLD_SECONDS
        )
        self._hold_us = [
            to_microseconds(
                arm_hold_seconds if name.endswith(("elbow", "wrist")) else LOST_JOINT_HOLD_SECONDS
            )
            for name in joints
        ]
        self._origin_us = self._next_step_us = self._step_count = 0

    def push(self, time_us: int, pose: Pose) -> list[ResampledPose] | None:
        """Return the steps that `pose` completes, or None if it can't continue this track.

        An unusable pose completes no step.
        """
        sample = self._select_joints(time_us, pose)
        if sample is None:
            return []
        previous, corrector = self.last_pose, self._corrector
        if corrector and not corrector.correct_pose(
            time_us / MICROSECONDS_PER_SECOND, sample.joints, sample.visibility_mask
        ):
            return None
        if sample.visibility_mask is self._all_visible:
            self._lost_since_us.clear()
        elif previous is not None:
            self._hold_lost_joints(previous, sample)
        self.last_pose = sample
        if previous is None:
            self._origin_us = self._next_step_us = time_us
            previous = sample
        steps = []
        while self._next_step_us <= time_us + _SNAP_TOLERANCE_US:
            if self._next_step_us >= time_us - _SNAP_TOLERANCE_US:
                steps.append(sample)
            else:
                steps.append(_interpolate_poses(previous, sample, self._next_step_us))
            self._step_count += 1
            elapsed_us = self._step_count * MICROSECONDS_PER_SECOND // self._rate_hz
            self._next_step_us = self._origin_us + elapsed_us
        return steps

    def _select_joints(self, time_us: int, pose: Pose) -> ResampledPose | None:
        validity = self._find_valid_joints(pose)
        if self._corrector and validity[_LEFT_SHOULDER] != validity[_RIGHT_SHOULDER]:
            pose = infer_missing_shoulder(pose)
            validity = self._find_valid_joints(pose)
        if validity != self._validity:  # a tracker loses the same joints for many frames
            self._update_selection(validity)
        joints = pose.take(self._source_indices, axis=0)
        if not self._unseen_indices.size:
            return ResampledPose(time_us, joints, self._all_visible)
        if not self._is_usable:
            return None
        joints[self._unseen_indices] = 0
        return ResampledPose(time_us, joints, self._visibility_mask.copy())

    def _find_valid_joints(self, pose: Pose) -> list[bool]:
        norms = np.abs(pose).dot(self._axis_weights).tolist()
        return [0 < norm < MAX_COORDINATE_METERS for norm in norms]  # NaN fails both tests

    def _update_selection(self, validity: list[bool]) -> None:
        """Choose each joint's source, itself or its fallback, for poses with this `validity`."""
        self._validity, is_valid = validity, np.array(validity)
        self._source_indices = np.where(
            is_valid[self._joint_indices], self._joint_indices, self._fallback_indices
        )
        is_visible = is_valid[self._source_indices]
        self._unseen_indices = np.flatnonzero(~is_visible)
        self._visibility_mask = is_visible.astype(np.float32)
        self._is_usable = (
            np.count_nonzero(is_visible) >= MIN_VISIBLE_JOINTS
            and validity[_LEFT_SHOULDER]
            and validity[_RIGHT_SHOULDER]
        )

    def _hold_lost_joints(self, previous: ResampledPose, sample: ResampledPose) -> None:
        """Fill recently lost joints of `sample` in place, translated with the shoulders."""
        lost = (previous.visibility_mask > sample.visibility_mask).nonzero()[0].tolist()
        self._lost_since_us = {
            joint: self._lost_since_us.get(joint, previous.time) for joint in lost
        }
        held = [
            joint
            for joint, since_us in self._lost_since_us.items()
            if sample.time - since_us <= self._hold_us[joint]
        ]
        if held:
            translation = (sample.joints - previous.joints)[self._shoulder_indices].mean(axis=0)
            sample.joints[held] = previous.joints[held] + translation
            sample.visibility_mask[held] = 1


class FrameResampler:
    """Resamples everyone in a stream of frames, with one `Resampler` per present person.

    With `corrects_faults`, a person whose pose can't continue their track leaves and arrives
    again in the same frame, so that no step combines two different bodies.
    """

    def __init__(self, rate_hz: int, joints: Sequence[str], corrects_faults: bool = False) -> None:
        self._create_resampler = partial(Resampler, rate_hz, joints, corrects_faults)
        self._presence = PresenceTracker()
        self._resamplers: dict[PersonId, Resampler] = {}

    def push(self, frame: Frame) -> tuple[list[Departure], dict[PersonId, list[ResampledPose]]]:
        """Return who left before `frame`, and the steps that it completes for each person.

        A frame that repeats the previous time is dropped. An earlier time makes everyone leave.
        """
        if not math.isfinite(frame.t):
            raise KinedgeError(f"Frame.t must be a finite time in seconds, got {frame.t!r}.")
        time_us = to_microseconds(frame.t)
        if time_us == self._presence.time_us:
            return [], {}
        departure_times_us = self._presence.advance_clock(time_us)
        departures = self._remove_people(departure_times_us) if departure_times_us else []
        steps_by_person = {}
        for person, pose in frame.people.items():
            resampler = self._resamplers.get(person) or self._create_resampler()
            steps = resampler.push(time_us, pose)
            if steps is None:
                departures += self._remove_people({person: time_us})
                resampler = self._create_resampler()
                steps = resampler.push(time_us, pose)
            if steps:
                steps_by_person[person] = steps
            if resampler.last_pose:
                self._resamplers[person] = resampler
                self._presence.mark_seen(person, resampler.last_pose.time)
        return departures, steps_by_person

    def finish(self) -> list[Departure]:
        """End the stream: everyone leaves. Another stream may follow."""
        return self._remove_people(self._presence.reset())

    def _remove_people(self, departure_times_us: Mapping[PersonId, int]) -> list[Departure]:
        return [
            Departure(person, time_us / MICROSECONDS_PER_SECOND, last_pose)
            for person, time_us in departure_times_us.items()
            if (last_pose := self._resamplers.pop(person).last_pose)
        ]


def split_track_segments(
    frames: Iterable[Frame], rate_hz: int, joints: Sequence[str], corrects_faults: bool = False
) -> list[tuple[PersonId, list[ResampledPose]]]:
    """Return the steps of each uninterrupted presence of each person, in order of arrival."""
    resampler = FrameResampler(rate_hz, joints, corrects_faults)
    segments: list[tuple[PersonId, list[ResampledPose]]] = []
    open_segments: dict[PersonId, list[ResampledPose]] = {}
    for frame in frames:
        departures, steps_by_person = resampler.push(frame)
        for departure in departures:
            open_segments.pop(departure.person, None)
        for person, steps in steps_by_person.items():
            if person not in open_segments:
                open_segments[person] = []
                segments.append((person, open_segments[person]))
            open_segments[person] += steps
    return segments


def _interpolate_poses(before: ResampledPose, after: ResampledPose, time_us: int) -> ResampledPose:
    joints = after.joints - before.joints
    joints *= (after.time - time_us) / (before.time - after.time)
    if before.visibility_mask is not after.visibility_mask:
        joints *= (before.visibility_mask * after.visibility_mask)[:, None]
    joints += after.joints
    return ResampledPose(time_us, joints, after.visibility_mask)
