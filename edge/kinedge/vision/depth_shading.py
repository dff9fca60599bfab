"""Renders a depth image like a lit surface, so that the networks find people in a dark room."""

from typing import cast

import numpy as np

from kinedge.vision.blazepose import ColorImage
from kinedge.vision.geometry import DepthMap
from kinedge.vision.opencv import cv2

MIN_SHADED_CONFIDENCE = 0.76
"""Shaded furniture scores up to 0.7, as a shape alone resembles a person easily."""
_DARK_LEVEL, _LIT_LEVEL = 30, 40
"""Mean brightness, of 255. The gap keeps dusk from switching back and forth."""
_GRID_WIDTH = 320
_BACKGROUND_METERS = 6.0
_NOISE_PER_SQUARE_METER = 0.0005
"""The slope, in meters a cell, that sensor noise causes at 1 m. It grows with distance squared."""
_UNIT_SLOPE_METERS = 0.01
_AMBIENT_LEVEL = 60


def measure_brightness(color: ColorImage) -> float:
    """Return the mean value of a sample of the pixels of `color`, from 0 to 255."""
    return float(color[::16, ::16].mean())


def is_too_dark(color: ColorImage, *, was_dark: bool) -> bool:
    """Return whether `color` is too dark to track in, with hysteresis from `was_dark`."""
    return measure_brightness(color) < (_LIT_LEVEL if was_dark else _DARK_LEVEL)


def shade_depth(depth: DepthMap, width: int, height: int) -> ColorImage:
    """Return an image of `width` × `height` in which steeper surfaces are darker."""
    meters = depth.resample_meters(_GRID_WIDTH)
    meters[(meters <= 0) | (meters > _BACKGROUND_METERS)] = _BACKGROUND_METERS
    smoothed = cv2.GaussianBlur(cv2.medianBlur(meters, 3), (5, 5), 0)
    slopes = cv2.magnitude(*(cv2.Sobel(smoothed, -1, x, 1 - x, scale=1 / 8) for x in (0, 1)))
    slopes = (slopes - _NOISE_PER_SQUARE_METER * smoothed**2).clip(min=0) / _UNIT_SLOPE_METERS
    gray = (_AMBIENT_LEVEL + (255 - _AMBIENT_LEVEL) / np.sqrt(1 + slopes**2)).astype(np.uint8)
    return cast("ColorImage", cv2.cvtColor(cv2.resize(gray, (width, height)), cv2.COLOR_GRAY2RGB))
