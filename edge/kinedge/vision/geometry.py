"""The pinhole camera model, and depth lookup by color pixel."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kinedge.skeletons.frames import Floats

type DepthImage = NDArray[np.integer] | NDArray[np.floating]
"""Shape (height, width). Integers are millimeters, floats meters; 0 or NaN is no reading."""

_DEFAULT_DIAGONAL_FOV = math.radians(74)
"""Typical of webcams and phones: 62° across a 4:3 image, and 67° across a 16:9 one."""


class Box(NamedTuple):
    """An axis-aligned rectangle, in pixels."""

    left: float
    top: float
    right: float
    bottom: float


class Intrinsics(NamedTuple):
    """Focal lengths and principal point of the unmirrored color image, in its pixels."""

    fx: float
    fy: float
    cx: float
    cy: float

    @classmethod
    def from_fov(
        cls, width: int, height: int, horizontal: float, vertical: float | None = None
    ) -> Intrinsics:
        """Build from fields of view in radians. Without `vertical`, pixels are square."""
        fx = width / (2 * math.tan(horizontal / 2))
        fy = height / (2 * math.tan(vertical / 2)) if vertical else fx
        return cls(fx, fy, (width - 1) / 2, (height - 1) / 2)

    @classmethod
    def from_image_size(cls, width: int, height: int) -> Intrinsics:
        """Build the intrinsics assumed for a camera whose field of view is unknown."""
        focal_length = math.hypot(width, height) / (2 * math.tan(_DEFAULT_DIAGONAL_FOV / 2))
        return cls(focal_length, focal_length, (width - 1) / 2, (height - 1) / 2)

    def to_meters(self, pixels: Floats, z: Floats | float) -> Floats:
        """Back-project `pixels` (..., 2) at depth `z` to points (..., 3) in a recording's axes."""
        points = np.empty((*pixels.shape[:-1], 3), np.float32)
        points[..., 0] = (self.cx - pixels[..., 0]) * z / self.fx
        points[..., 1] = (self.cy - pixels[..., 1]) * z / self.fy
        points[..., 2] = z
        return points

    def to_pixels(self, points: Floats) -> Floats:
        """Project `points` (..., 3), in meters, to pixels (..., 2)."""
        slopes = points[..., :2] / points[..., 2:]
        focal_lengths, principal_point = np.array(self, np.float32).reshape(2, 2)
        pixels: Floats = principal_point - slopes * focal_lengths
        return pixels


def has_same_aspect_ratio(shape: tuple[int, ...], other_shape: tuple[int, ...]) -> bool:
    """Return whether two image shapes differ only in scale."""
    return math.isclose(shape[0] * other_shape[1], shape[1] * other_shape[0], rel_tol=0.02)


class DepthMap:
    """A depth image addressed by color pixel. Only the sampled readings are converted."""

    def __init__(self, readings: DepthImage, color_width: int) -> None:
        self._readings = readings
        self._meters_per_unit = np.float32(1.0 if readings.dtype.kind == "f" else 0.001)
        self._scale = np.float32(readings.shape[1] / color_width)

    def sample_meters(self, pixels: Floats) -> Floats:
        """Return the depth at color `pixels` (..., 2): 0 for no reading, or outside the image."""
        inside = self.contains(pixels)
        cells = ((pixels + 0.5) * self._scale).astype(np.intp)
        readings = self._readings[cells[..., 1] * inside, cells[..., 0] * inside]
        return self._to_meters(readings, inside)

    def contains(self, pixels: Floats) -> NDArray[np.bool_]:
        """Return which color `pixels` (..., 2) are inside the image."""
        cells = (pixels + 0.5) * self._scale
        within = (cells >= 0) & (cells < self._readings.shape[::-1])
        return within[..., 0] & within[..., 1]

    def resample_meters(self, width: int) -> Floats:
        """Return the whole image at `width` columns, with 0 for no reading."""
        height = max(1, round(width * self._readings.shape[0] / self._readings.shape[1]))
        rows, columns = (
            ((np.arange(count) + 0.5) * size / count).astype(np.intp)
            for count, size in zip((height, width), self._readings.shape, strict=True)
        )
        return self._to_meters(self._readings.take(rows, axis=0).take(columns, axis=1), True)

    def _to_meters(self, readings: DepthImage, is_valid: NDArray[np.bool_] | bool) -> Floats:
        meters = readings.astype(np.float32) * self._meters_per_unit
        return np.where(is_valid & np.isfinite(meters), meters, np.float32(0))
