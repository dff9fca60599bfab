"""Online detection of the start and the end of a gesture."""

from collections.abc import Sequence

import numpy as np

from kinedge.skeletons.frames import Floats
from kinedge.skeletons.resampling import DEFAULT_RATE_HZ

_MIN_TOLERANCE_METERS, _MAX_TOLERANCE_METERS = 0.08, 0.2
_REST_RADIUS_METERS = 0.2
_RETURN_PAUSE_STEPS = round(0.8 * DEFAULT_RATE_HZ)
# Longer, because a pose may be held, and a small movement may precede the gesture.
_DEFAULT_PAUSE_STEPS = round(2.0 * DEFAULT_RATE_HZ)


class MotionSegmenter:
    """Detects motion against a tolerance for each joint, derived from its jitter in `rest_poses`.

    All poses are shaped (joints, 3), in meters, and sampled at `DEFAULT_RATE_HZ`.
    """

    def __init__(self, rest_poses: Sequence[Floats]) -> None:
        self.has_started = self.has_ended = self._has_left_rest = False
        self._window = list(rest_poses[-2:])
        self._filtered_poses: list[Floats] = []
        self._rest_pose = rest_poses[-1]
        jitter = np.nan_to_num(2 * _measure_range(rest_poses))
        self._tolerances = np.clip(jitter, _MIN_TOLERANCE_METERS, _MAX_TOLERANCE_METERS)

    def push_pose(self, pose: Floats) -> None:
        """Update `has_started` and `has_ended` with the next pose."""
        self._window = [*self._window[-2:], pose]
        filtered_pose = np.median(self._window, axis=0)  # removes single-step spikes
        self._filtered_poses.append(filtered_pose)
        self._rest_pose = np.where(np.isnan(self._rest_pose), filtered_pose, self._rest_pose)
        distances = np.linalg.norm(filtered_pose - self._rest_pose, axis=1)
        self.has_started |= bool((distances > self._tolerances).any())
        is_at_rest = not (distances > _REST_RADIUS_METERS).any()
        self._has_left_rest |= not is_at_rest
        has_returned = self._has_left_rest and is_at_rest
        pause_steps = _RETURN_PAUSE_STEPS if has_returned else _DEFAULT_PAUSE_STEPS
        if self.has_started and len(self._filtered_poses) >= pause_steps:
            ranges = _measure_range(self._filtered_poses[-pause_steps:])
            self.has_ended = not (ranges > self._tolerances).any()


def _measure_range(poses: Sequence[Floats]) -> Floats:
    """Return the diagonal of each joint's bounding box over `poses`."""
    ranges: Floats = np.linalg.norm(np.fmax.reduce(poses) - np.fmin.reduce(poses), axis=1)
    return ranges
