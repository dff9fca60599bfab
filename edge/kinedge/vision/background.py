"""Remembers how the scene looks without people, to reject poses that are fitted to furniture.

When a person leaves, their ROI stays behind, and the landmark model may keep reporting a pose in
it. A person who lies down gets the same low confidence, but differs from the background.
"""

import math

import numpy as np

from kinedge.skeletons.frames import Floats
from kinedge.vision.change_detection import Thumbnail, compute_change_mask
from kinedge.vision.geometry import Box

_UPDATE_INTERVAL_SECONDS = 0.2
_MIN_FOREGROUND_FRACTION = 0.3
"""Of a pose's joints."""


class BackgroundModel:
    """The last thumbnail value of each cell that no person covered."""

    def __init__(self) -> None:
        self._cells = np.zeros((0, 0, 3), np.uint8)
        self._known_mask = np.zeros((0, 0), bool)
        self._last_update = -math.inf

    def learn_background(self, thumbnail: Thumbnail, person_boxes: list[Box], t: float) -> None:
        """Store the cells outside `person_boxes` of the image taken at `t` seconds."""
        if 0 <= t - self._last_update < _UPDATE_INTERVAL_SECONDS:
            return
        self._last_update = t
        if thumbnail.shape != self._known_mask.shape:
            self._cells, self._known_mask = thumbnail.cells.copy(), np.zeros(thumbnail.shape, bool)
        is_background = ~thumbnail.rasterize_boxes(person_boxes)
        np.copyto(self._cells, thumbnail.cells, where=is_background[..., None])
        self._known_mask |= is_background

    def forget_boxes(self, thumbnail: Thumbnail, boxes: list[Box]) -> None:
        """Discard the background in `boxes`, where a person may have been before being detected."""
        if thumbnail.shape == self._known_mask.shape:
            self._known_mask &= ~thumbnail.rasterize_boxes(boxes)

    def is_background(self, thumbnail: Thumbnail, pixels: Floats) -> bool:
        """Return whether the image looks like the known background at most of `pixels` (n, 2)."""
        if thumbnail.shape != self._known_mask.shape:
            return False
        cells = np.floor(pixels * thumbnail.scale).astype(np.intp)
        columns, rows = cells[((cells >= 0) & (cells < thumbnail.shape[::-1])).all(axis=1)].T
        is_foreground = compute_change_mask(thumbnail.cells, self._cells) | ~self._known_mask
        return bool(is_foreground[rows, columns].sum() <= _MIN_FOREGROUND_FRACTION * len(rows))
