"""Skips the landmark model while a person's part of the image does not change."""

from typing import NamedTuple

import numpy as np

from kinedge.vision.blazepose import ColorImage, Landmarker, Landmarks, RotatedRoi
from kinedge.vision.change_detection import compute_change_mask, shrink_image

_MAX_AGE_SECONDS = 1.0
_MAX_ROI_DISTANCE = 0.05
_THUMBNAIL_SIDE = 80
"""A cell is then about 3 cm on an adult, at any distance."""
_MIN_CHANGED_CELLS = 4


class _Entry(NamedTuple):
    t: float
    roi: RotatedRoi
    thumbnail: ColorImage
    landmarks: Landmarks | None


class LandmarkCache:
    """Compares with the image of the last inference, so slow motion adds up to a change."""

    def __init__(self, landmarker: Landmarker) -> None:
        self.landmarker = landmarker
        self._entries: list[_Entry] = []

    def estimate_landmarks(self, color: ColorImage, roi: RotatedRoi, t: float) -> Landmarks | None:
        """Return the landmarks in `roi` at time `t`, in seconds, or None if nobody is there."""
        self._entries = [e for e in self._entries if 0 <= t - e.t < 2 * _MAX_AGE_SECONDS]
        unchanged = self._pop_unchanged_entry(color, roi)
        if unchanged and t - unchanged.t < _MAX_AGE_SECONDS:
            self._entries.append(unchanged)
            return unchanged.landmarks
        landmarks = self.landmarker.estimate_landmarks(color, roi)
        if unchanged and landmarks is None:
            # The network is unsure of people who lie down, but nobody leaves without a change.
            entry = unchanged._replace(t=t)
        else:
            entry = _Entry(t, roi, _crop_thumbnail(color, roi), landmarks)
        self._entries.append(entry)
        return entry.landmarks

    def _pop_unchanged_entry(self, color: ColorImage, roi: RotatedRoi) -> _Entry | None:
        for index, entry in enumerate(self._entries):
            if entry.roi.compute_distance(roi) < _MAX_ROI_DISTANCE:
                del self._entries[index]
                changes = compute_change_mask(_crop_thumbnail(color, entry.roi), entry.thumbnail)
                return entry if np.count_nonzero(changes) < _MIN_CHANGED_CELLS else None
        return None


def _crop_thumbnail(color: ColorImage, roi: RotatedRoi) -> ColorImage:
    crop = roi.crop_image(color, 2 * _THUMBNAIL_SIDE)
    return shrink_image(crop, (_THUMBNAIL_SIDE, _THUMBNAIL_SIDE))
