"""Locating and retiming the motion in a pose sequence."""

import numpy as np
from numpy.typing import NDArray

from kinedge.skeletons.frames import Floats, compute_visibility_mask

_STRIDE_SECONDS = 0.2  # over this interval, motion exceeds a tracker's jitter
_NOISE_FLOOR_FRACTION = 0.25  # of the 90th percentile of speed
_BOUND_QUANTILES = np.array([0.02, 0.97])  # of the cumulative displacement


def find_motion_bounds(poses: Floats, rate: float) -> tuple[int, int]:
    """Return the first and last index of the motion.

    Args:
        poses: Evenly sampled poses, shaped (steps, joints, 3).
        rate: Their sample rate in Hz.
    """
    stride = max(1, round(_STRIDE_SECONDS * rate))
    if len(poses) <= stride + 1:
        return 0, max(len(poses) - 1, 0)
    is_visible = compute_visibility_mask(poses)
    positions = np.where(is_visible[..., None], poses, 0)
    distances = np.linalg.norm(positions[stride:] - positions[:-stride], axis=-1)
    speed = np.sqrt(
        np.square(distances * (is_visible[stride:] & is_visible[:-stride])).sum(axis=-1)
    )
    # np.quantile would import 11 MB of numpy.ma.
    peak_speed = np.sort(speed)[len(speed) * 9 // 10]
    displacement = np.maximum(speed - _NOISE_FLOOR_FRACTION * peak_speed, 0).cumsum()
    if displacement[-1] == 0:
        return 0, len(poses) - 1
    first, last = np.searchsorted(displacement, displacement[-1] * _BOUND_QUANTILES).tolist()
    return first, last + stride - stride // 3


def interpolate_steps(values: Floats, steps: NDArray[np.floating]) -> Floats:
    """Interpolate `values` at the fractional indices `steps`, clamped to its first axis."""
    steps = np.minimum(np.maximum(steps, 0), len(values) - 1)
    lower_index = steps.astype(np.intp)
    fraction = (steps - lower_index).astype(np.float32).reshape(-1, *[1] * (values.ndim - 1))
    lower = values[lower_index]
    blended: Floats = lower + fraction * (values.take(lower_index + 1, axis=0, mode="clip") - lower)
    return blended
