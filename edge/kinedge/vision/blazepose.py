"""BlazePose's two networks: the person detector and the single-person landmark model."""

import math
from typing import NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from kinedge.runtimes.litert import open_interpreter
from kinedge.skeletons.frames import Floats
from kinedge.vision.geometry import Box
from kinedge.vision.opencv import cv2

type ColorImage = NDArray[np.uint8]
"""Shape (height, width, 3), RGB."""

LANDMARK_COUNT = 39
"""33 body landmarks, the two that define the next ROI, and four unused ones."""
MIN_CONFIDENCE = 0.52
"""Chairs and hanging clothes that pass for people score up to 0.48; upright people, over 0.6."""
_HEAD_AND_LIMBS = [0, *range(11, 17), *range(23, 29)]
_ROI_CENTER, _ROI_TOP = 33, 34
_DETECTOR_SIDE_PIXELS = 224
_CROP_SIDE_PIXELS = 256
_SAME_FACE_IOU = 0.3
_REFINEMENT_WINDOW = np.mgrid[-3:4, -3:4].reshape(2, -1).T.copy()


class RotatedRoi(NamedTuple):
    """A square around one person, in pixels, rotated by `angle` radians to make them upright."""

    x: float
    y: float
    side: float
    angle: float

    @classmethod
    def from_keypoints(cls, hips: Floats, above_head: Floats) -> RotatedRoi:
        """Build the ROI that is centered on `hips`, with a margin beyond `above_head`."""
        (x, y), (dx, dy) = hips.tolist(), (above_head - hips).tolist()
        return cls(x, y, max(2.5 * math.hypot(dx, dy), 1.0), math.atan2(dx, -dy))

    @property
    def box(self) -> Box:
        """The square without its rotation."""
        half = self.side / 2
        return Box(self.x - half, self.y - half, self.x + half, self.y + half)

    def compute_distance(self, other: RotatedRoi) -> float:
        """Return how much `other` differs, as a fraction of this ROI's side."""
        rotation = abs(math.remainder(self.angle - other.angle, math.tau))
        return math.dist(self[:3], other[:3]) / self.side + rotation / 4

    def compute_crop_transform(self, crop_side: int) -> Floats:
        """Return the (2, 3) affine map to image pixels from a crop of `crop_side` pixels."""
        scale, half = self.side / crop_side, crop_side / 2
        cos, sin = scale * math.cos(self.angle), scale * math.sin(self.angle)
        rows = [[cos, -sin, self.x - half * (cos - sin)], [sin, cos, self.y - half * (sin + cos)]]
        return np.array(rows, np.float32)

    def crop_image(
        self, color: ColorImage, crop_side: int, border_mode: int = cv2.BORDER_CONSTANT
    ) -> ColorImage:
        """Return this ROI of `color`, upright, as a square of `crop_side` pixels."""
        transform, size = self.compute_crop_transform(crop_side), (crop_side, crop_side)
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        crop = cv2.warpAffine(color, transform, size, flags=flags, borderMode=border_mode)
        return cast("ColorImage", crop)


class Detection(NamedTuple):
    """One detected person. `hips` and `shoulders` are midpoints, in pixels."""

    roi: RotatedRoi
    hips: Floats
    shoulders: Floats


class Landmarks(NamedTuple):
    """The landmark model's result for one person, in the whole image's pixels."""

    pixels: Floats
    """Shape (LANDMARK_COUNT, 2)."""
    visibility_mask: NDArray[np.bool_]
    world: Floats
    """Shape (LANDMARK_COUNT, 3): the network's estimate in meters from the hips, in the image's
    axes (x right, y down, z away from the camera)."""
    confidence: float
    """From 0 to 1: the lower of the network's presence score, which furniture often passes, and
    the mean of the five highest heatmap peaks of the head and limbs."""

    @property
    def next_roi(self) -> RotatedRoi:
        """The ROI for the next image."""
        return RotatedRoi.from_keypoints(self.pixels[_ROI_CENTER], self.pixels[_ROI_TOP])


class _Network:
    def __init__(self, graph: bytes) -> None:
        self._interpreter = open_interpreter(graph)
        self._input = self._interpreter.tensor(self._interpreter.get_input_details()[0]["index"])
        self._outputs = {
            output["name"]: self._interpreter.tensor(output["index"])
            for output in self._interpreter.get_output_details()
        }

    def _get_output(self, name: str) -> Floats:
        """Return a view of the tensor, which must be released before the next inference."""
        return cast("Floats", self._outputs[name]()[0])


class Detector(_Network):
    """The person detector, from its TFLite `graph`."""

    def detect_people(self, color: ColorImage, tile: RotatedRoi) -> list[Detection]:
        """Return the people in the square `tile` of `color`, the most confident first."""
        square = tile.crop_image(color, _DETECTOR_SIDE_PIXELS)
        self._input()[0] = square * np.float32(2 / 255) - 1
        self._interpreter.invoke()

        logits = self._get_output("Identity_1")[:, 0]
        is_person = logits > 0
        boxes = self._get_output("Identity")[is_person].reshape(-1, 6, 2)
        boxes[:, [0, 2, 3, 4, 5]] += _ANCHORS[is_person, None]  # row 1 is the face's size
        transform = tile.compute_crop_transform(_DETECTOR_SIDE_PIXELS)
        merged = _merge_boxes(boxes, logits[is_person])
        keypoints = [box[2:] @ transform[:, :2].T + transform[:, 2] for box in merged]
        return [
            Detection(RotatedRoi.from_keypoints(hips, above_head), hips, shoulders)
            for hips, above_head, shoulders, _ in keypoints
        ]


class Landmarker(_Network):
    """The single-person landmark model, from its TFLite `graph`."""

    def estimate_landmarks(self, color: ColorImage, roi: RotatedRoi) -> Landmarks | None:
        """Return the landmarks of the person in `roi`, or None if nobody is there."""
        transform = roi.compute_crop_transform(_CROP_SIDE_PIXELS)
        crop = roi.crop_image(color, _CROP_SIDE_PIXELS, cv2.BORDER_REPLICATE)
        np.multiply(crop, np.float32(1 / 255), out=self._input()[0])
        self._interpreter.invoke()
        landmarks = self._get_output("Identity").reshape(-1, 5)
        crop_pixels, peaks = refine_landmarks(landmarks[:, :2], self._get_output("Identity_3"))
        peak = float(np.sort(peaks[_HEAD_AND_LIMBS])[-5:].mean())
        presence = float(self._get_output("Identity_1")[0])
        if max(peak, presence) < MIN_CONFIDENCE:
            return None
        world = self._get_output("Identity_4").reshape(-1, 3).copy()
        world[:, :2] = world[:, :2] @ transform[:, :2].T * (_CROP_SIDE_PIXELS / roi.side)
        pixels = crop_pixels @ transform[:, :2].T + transform[:, 2]
        return Landmarks(pixels, landmarks[:, 3] > 0, world, min(peak, presence))


def refine_landmarks(crop_pixels: Floats, heatmaps: Floats) -> tuple[Floats, Floats]:
    """Move each landmark to the centroid of its heatmap in a 7×7 window, if the peak is confident.

    `crop_pixels` has shape (landmarks, 2); `heatmaps` holds logits, shaped (side, side, landmarks).
    Returns the refined pixels, and the peak probability in each window.
    """
    side, _, landmark_count = heatmaps.shape
    cell_pixels = _CROP_SIDE_PIXELS // side
    cells = (crop_pixels // cell_pixels).astype(np.intp)[:, None] + _REFINEMENT_WINDOW
    columns, rows = cells[..., 0], cells[..., 1]
    inside = (np.minimum(columns, rows) >= 0) & (np.maximum(columns, rows) < side)
    indices = (rows * side + columns) * landmark_count + np.arange(landmark_count)[:, None]
    weights = (1 + np.tanh(heatmaps.take(indices, mode="clip") / 2)) / 2 * inside
    totals = weights.sum(axis=1, keepdims=True) + 1e-9
    centroids = (weights[:, None] @ cells.astype(np.float32))[:, 0] / totals
    peaks = weights.max(axis=1)
    # As in MediaPipe, a landmark outside the crop stays there, even if its window reaches inside.
    is_refined = (peaks >= 0.5) & inside[:, len(_REFINEMENT_WINDOW) // 2]
    return np.where(is_refined[:, None], centroids * cell_pixels, crop_pixels), peaks


def _merge_boxes(boxes: Floats, logits: Floats) -> list[Floats]:
    """Weighted non-maximum suppression: one mean for each cluster of overlapping faces."""
    weights = 1 / (1 + np.exp(-logits))
    centers, sizes = boxes[:, 0], boxes[:, 1]
    low, high, areas = centers - sizes / 2, centers + sizes / 2, sizes.prod(axis=1)
    remaining = np.ones(len(boxes), bool)
    means = []
    for best in np.argsort(-logits):
        if remaining[best]:
            overlap = (np.minimum(high, high[best]) - np.maximum(low, low[best])).clip(0).prod(1)
            cluster = remaining & (overlap > _SAME_FACE_IOU * (areas + areas[best] - overlap))
            cluster[best] = True
            means.append(np.average(boxes[cluster], axis=0, weights=weights[cluster]))
            remaining &= ~cluster
    return means


def _build_anchors(grid_size: int, anchors_per_cell: int) -> Floats:
    steps = (np.arange(grid_size, dtype=np.float32) + 0.5) * (_DETECTOR_SIDE_PIXELS / grid_size)
    centers = np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)
    return centers.repeat(anchors_per_cell, axis=0)


_ANCHORS = np.concatenate([_build_anchors(28, 2), _build_anchors(14, 2), _build_anchors(7, 6)])
