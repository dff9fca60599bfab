"""Decides when the person detector runs, and on which tile of the image."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kinedge.vision.blazepose import ColorImage, RotatedRoi
from kinedge.vision.change_detection import Thumbnail, compute_change_mask
from kinedge.vision.geometry import Box

DETECTOR_INTERVAL_SECONDS = 0.2
_IDLE_INTERVAL_SECONDS, _IDLE_INTERVAL_WHILE_TRACKING_SECONDS = 2.0, 5.0
"""A person who was missed may keep still, so a static image is searched too."""
_BACKOFF_RUN_COUNT, _BACKOFF_FACTOR = 15, 3
"""Continuous change, as of a television, multiplies the interval after this many runs."""
_MIN_CHANGED_CELLS = 8
_MAX_UNTILED_ASPECT_RATIO = 1.4
_MAX_TILE_STRIDE = 0.6
"""As a fraction of a tile's side: the overlap is wider than an upright person."""
_MAX_TILE_COUNT = 8


def compute_tiles(width: int, height: int) -> list[RotatedRoi]:
    """Return the squares to search: the whole image, then overlapping tiles if it is elongated.

    The detector's input is a small square, in which a person in a wide image can be too small.
    """
    short_side, long_side = sorted((width, height))
    whole = RotatedRoi(width / 2, height / 2, long_side, 0.0)
    if long_side <= _MAX_UNTILED_ASPECT_RATIO * short_side:
        return [whole]
    tile_count = min(
        math.ceil((long_side / short_side - 1) / _MAX_TILE_STRIDE) + 1, _MAX_TILE_COUNT
    )
    offsets = np.linspace(short_side / 2, long_side - short_side / 2, tile_count).tolist()
    axis = "x" if width > height else "y"
    return [whole, *(whole._replace(side=short_side, **{axis: offset}) for offset in offsets)]


@dataclass
class _TileState:
    roi: RotatedRoi
    last_run: float
    reference: ColorImage
    """The thumbnail at `last_run`."""
    watch_mask: NDArray[np.bool_]
    """The tile's cells that no tracked person has covered since `last_run`."""


class DetectorScheduler:
    """Tracks each tile's changes since the detector last searched it."""

    def __init__(self) -> None:
        self.interval_seconds = DETECTOR_INTERVAL_SECONDS
        """The minimum time between two runs."""
        self._image_size = 0, 0
        self._tiles: list[_TileState] = []
        self._last_check = -math.inf
        self._consecutive_run_count = 0

    def select_tiles(
        self, thumbnail: Thumbnail, t: float, tracked_boxes: list[Box], lost_boxes: list[Box]
    ) -> list[RotatedRoi]:
        """Return the tiles of the image to search at time `t`, in seconds: usually none.

        The first image is searched in full. After that one tile is searched each interval at most:
        one that overlaps `lost_boxes`, has changed outside `tracked_boxes`, or has long been idle.
        """
        is_backing_off = self._consecutive_run_count >= _BACKOFF_RUN_COUNT and not lost_boxes
        interval_seconds = self.interval_seconds * (_BACKOFF_FACTOR if is_backing_off else 1)
        is_restart = thumbnail.image_size != self._image_size or t < self._last_check
        # The tolerance keeps rounding from postponing a run by a whole frame.
        if not is_restart and t - self._last_check < interval_seconds - 1e-3:
            return []
        self._last_check, self._image_size = t, thumbnail.image_size
        untracked_mask = ~thumbnail.rasterize_boxes(tracked_boxes)

        def start_tile(roi: RotatedRoi) -> _TileState:
            watch_mask = thumbnail.rasterize_boxes([roi.box]) & untracked_mask
            return _TileState(roi, t, thumbnail.cells, watch_mask)

        if is_restart:
            self._tiles = [start_tile(roi) for roi in compute_tiles(*self._image_size)]
            return [tile.roi for tile in self._tiles]
        for tile in self._tiles:
            tile.watch_mask &= untracked_mask
        lost_mask = thumbnail.rasterize_boxes(lost_boxes)
        index = self._find_due_tile(thumbnail.cells, t, lost_mask, bool(tracked_boxes))
        if index is None:
            self._consecutive_run_count = 0
            return []
        self._consecutive_run_count += 1
        self._tiles.append(start_tile(self._tiles.pop(index).roi))
        return [self._tiles[-1].roi]

    def _find_due_tile(
        self, cells: ColorImage, t: float, lost_mask: NDArray[np.bool_], is_tracking: bool
    ) -> int | None:
        """Return an index into the tiles, which are ordered by their last run."""
        for index, tile in enumerate(self._tiles):
            changes = compute_change_mask(cells, tile.reference) & tile.watch_mask
            if np.count_nonzero(changes | lost_mask) >= _MIN_CHANGED_CELLS:
                return index
        idle_seconds = t - self._tiles[-1].last_run
        if is_tracking:
            return 0 if idle_seconds >= _IDLE_INTERVAL_WHILE_TRACKING_SECONDS else None
        return 0 if idle_seconds >= _IDLE_INTERVAL_SECONDS else None
