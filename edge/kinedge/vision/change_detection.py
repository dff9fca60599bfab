"""Cheap tests of whether part of an image has changed, on thumbnails."""

from collections.abc import Iterable
from functools import cached_property
from typing import cast

import numpy as np
from numpy.typing import NDArray

from kinedge.vision.blazepose import ColorImage
from kinedge.vision.geometry import Box
from kinedge.vision.opencv import cv2

_MIN_CHANGE_LEVELS = 14
"""Of 255, in any channel of a thumbnail: above sensor noise and compression artifacts."""
_THUMBNAIL_SHORT_SIDE = 60


def shrink_image(color: ColorImage, size: tuple[int, int]) -> ColorImage:
    """Shrink `color` to `size` (width, height). Each cell averages up to 16 pixels."""
    sampled = cv2.resize(color, (2 * size[0], 2 * size[1]), interpolation=cv2.INTER_LINEAR)
    return cast("ColorImage", cv2.resize(sampled, size, interpolation=cv2.INTER_AREA))


def compute_change_mask(cells: ColorImage, reference: ColorImage) -> NDArray[np.bool_]:
    """Return which of `cells` differ from `reference`."""
    is_static = cv2.inRange(cv2.absdiff(cells, reference), (0, 0, 0), (_MIN_CHANGE_LEVELS,) * 3)
    return np.equal(is_static, 0)


class Thumbnail:
    """A whole image at low resolution, computed on first use."""

    def __init__(self, color: ColorImage) -> None:
        self._color = color
        height, width = color.shape[:2]
        self.image_size = width, height
        self.scale = _THUMBNAIL_SHORT_SIDE / min(height, width)
        """Cells per pixel."""
        self.shape = round(height * self.scale), round(width * self.scale)

    @cached_property
    def cells(self) -> ColorImage:
        return shrink_image(self._color, self.shape[::-1])

    def rasterize_boxes(self, boxes: Iterable[Box]) -> NDArray[np.bool_]:
        """Return which cells lie in any of `boxes`."""
        mask = np.zeros(self.shape, bool)
        for box in boxes:
            left, top, right, bottom = (max(0, round(edge * self.scale)) for edge in box)
            mask[top:bottom, left:right] = True
        return mask
