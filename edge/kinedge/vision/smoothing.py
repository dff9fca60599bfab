"""Removes jitter from joint positions without adding lag."""

import numpy as np

from kinedge.skeletons.frames import POSE_SHAPE, Pose

_JITTER_METERS = 0.04
"""An innovation much larger than this is motion, and passes unfiltered."""
_MIN_GAIN = 0.3


class AlphaBetaFilter:
    """An alpha-beta filter for each joint, whose gain rises with the innovation.

    It predicts by velocity, so steady motion has no lag, and its output always stays within
    (1 - _MIN_GAIN) × _JITTER_METERS / 2 = 14 mm of the measurement.
    """

    def __init__(self) -> None:
        self._pose: Pose = np.full(POSE_SHAPE, np.nan, np.float32)
        self._velocity = np.zeros(POSE_SHAPE, np.float32)

    def filter_pose(self, measured: Pose, elapsed_seconds: float) -> Pose:
        """Return the smoothed pose. A joint that was NaN restarts at its measurement."""
        innovation = measured - self._pose - self._velocity * elapsed_seconds
        reset_mask = np.isnan(innovation)
        innovation[reset_mask] = 0
        squared_norm = (innovation * innovation).sum(axis=1, keepdims=True)
        damping = (1 - _MIN_GAIN) * _JITTER_METERS**2 / (squared_norm + _JITTER_METERS**2)
        gain = 1 - damping
        self._velocity += innovation * (gain * gain / (2 - gain) / elapsed_seconds)
        self._velocity[reset_mask] = 0
        self._pose = measured - damping * innovation
        return self.predict_pose(0.0)

    def predict_pose(self, elapsed_seconds: float) -> Pose:
        """Return the last smoothed pose, extrapolated by `elapsed_seconds`."""
        return self._pose + self._velocity * np.float32(elapsed_seconds)
