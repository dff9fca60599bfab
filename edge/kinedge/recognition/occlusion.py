"""Detects people who are in view, but of whom too little is seen to recognize actions."""

from collections.abc import Callable, Sequence
from itertools import compress
from math import inf

from kinedge.skeletons.frames import Frame, PersonId, compute_visibility_mask
from kinedge.skeletons.presence import PresenceTracker
from kinedge.skeletons.resampling import ResampledPose, to_microseconds

_CHECK_INTERVAL_SECONDS = 0.4  # so that one absence does not exceed the presence timeout
_MIN_DURATION_SECONDS = 2.0  # someone who walks into view is partly seen for less than this
_MAX_POSE_AGE_US = 500_000


class OcclusionMonitor:
    """A person is occluded if the resampler rejects their poses, or if neither arm is seen.

    `get_last_pose` returns a person's latest resampled pose of `joints`, if they are present.
    """

    def __init__(
        self, joints: Sequence[str], get_last_pose: Callable[[PersonId], ResampledPose | None]
    ) -> None:
        self.occluded_people: tuple[PersonId, ...] = ()
        self._get_last_pose = get_last_pose
        self._is_arm_joint = [name.endswith(("_elbow", "_wrist")) for name in joints]
        self._presence = PresenceTracker()
        self._occluded_since: dict[PersonId, float] = {}
        self._checked_at = -inf

    def push(self, frame: Frame) -> None:
        """Update `occluded_people`, after the resampler has taken `frame`."""
        if 0 <= frame.t - self._checked_at < _CHECK_INTERVAL_SECONDS:
            return
        self._checked_at, time_us = frame.t, to_microseconds(frame.t)
        for person in self._presence.advance_clock(time_us):
            self._occluded_since.pop(person, None)
        for person, pose in frame.people.items():
            if self._is_recognizable(person, time_us):
                self._occluded_since.pop(person, None)
            elif compute_visibility_mask(pose).any():
                self._presence.mark_seen(person, time_us)
                self._occluded_since.setdefault(person, frame.t)
        self.occluded_people = tuple(
            person
            for person, since in self._occluded_since.items()
            if frame.t - since >= _MIN_DURATION_SECONDS
        )

    def reset(self) -> None:
        """Forget everyone, at the end of a stream."""
        self._presence.reset()
        self._occluded_since.clear()
        self.occluded_people = ()

    def _is_recognizable(self, person: PersonId, time_us: int) -> bool:
        pose = self._get_last_pose(person)
        if pose is None or time_us - pose.time > _MAX_POSE_AGE_US:
            return False
        return any(compress(pose.visibility_mask.tolist(), self._is_arm_joint))
