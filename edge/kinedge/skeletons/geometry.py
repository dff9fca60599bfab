"""Rigid transforms of joint positions."""

import numpy as np
from numpy.typing import NDArray


def rotate_about_y[T: np.floating](
    points: NDArray[T], angle_radians: NDArray[np.floating] | float
) -> NDArray[T]:
    """Rotate `points` about the vertical axis. A positive angle rotates +x towards +z.

    Args:
        points: Positions shaped (..., joints, 3).
        angle_radians: A scalar, or one angle for each pose, shaped (...). The result has
            NumPy's common dtype of both arguments, where a Python float counts as float64.
    """
    cos, sin = np.cos(angle_radians)[..., None], np.sin(angle_radians)[..., None]
    x, y, z = points[..., 0], points[..., 1], points[..., 2]
    return np.stack([x * cos - z * sin, y, x * sin + z * cos], axis=-1)
