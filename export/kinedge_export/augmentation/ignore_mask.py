"""Finds where generated motion is an instance of a label, so that it isn't penalized."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter1d, uniform_filter1d
from scipy.spatial.distance import cdist

from kinedge.skeletons.frames import Floats
from kinedge_export.array_api import FloatArray, as_float32
from kinedge_export.augmentation.config import SimilarityConfig
from kinedge_export.augmentation.examples import Example, compute_bone_variances
from kinedge_export.augmentation.motion_sequence import (
    ALL_BONES,
    ANY_CLASS,
    DISPLACEMENT,
    NO_CLASS,
    PART_BONES,
    BodyPart,
    MotionSequence,
    to_steps,
)

_TEMPLATE_POINT_COUNT = 14
_QUERY_POINT_COUNT = 28
_WARP_PENALTY = 0.05  # for a template point that advances by 0 or 3 query points, not by 1 or 2
_CHUNK_SIZE = 128  # sequences at a time; keeps the cost matrices in the processor's cache
_MASK_SECONDS = 1.0  # a match is tolerated over this long, centered on its end
_ACTIVITY_WINDOW_SECONDS = 1.0
_SPEED_LAG_STEPS = 3
_SPEED_GAIN = 4.0
_RELATIVE_SPEED_MARGIN = 0.6


class SimilarityMask:
    """Matches motion against action `templates`, by class index, with subsequence DTW.

    Each bone counts in proportion to its variance in the template, so idle limbs don't matter.
    """

    def __init__(self, templates: Mapping[int, Sequence[Example]], config: SimilarityConfig):
        examples = [example for group in templates.values() for example in group]
        self._class_indices = np.array([example.segment.class_index for example in examples])
        points = np.array([_sample_template(example) for example in examples], np.float32)
        variances = np.array([compute_bone_variances(template) for template in points]) + 1e-6
        weights = variances / variances.sum(axis=1, keepdims=True)
        amplitudes = np.sqrt((weights * variances).sum(axis=1))
        self._margins = config.base_margin + config.amplitude_margin * amplitudes
        self._weights = as_float32(weights.repeat(3, axis=1))
        self._points = points.reshape(len(points), _TEMPLATE_POINT_COUNT, -1).swapaxes(0, 1)

    def mask_matches(self, motions: Sequence[MotionSequence], margin_scale: float = 1.0) -> None:
        """Set `tolerated`, in place, around each step at which a match within the margin ends."""
        for first in range(0, len(motions), _CHUNK_SIZE):
            chunk = motions[first : first + _CHUNK_SIZE]
            ratios = self._compute_distances(chunk) / (margin_scale * self._margins)
            for index in np.flatnonzero(ratios.min(axis=(0, 2)) < 1).tolist():
                self._mask_sequence(chunk[index], ratios[:, index])

    def _compute_distances(self, motions: Sequence[MotionSequence]) -> Floats:
        """Return the RMS distances of the best matches, shaped (end point, motion, template)."""
        fractions = np.linspace(0, 1, _QUERY_POINT_COUNT)
        samples = [
            motion.vectors[np.rint(fractions * (len(motion) - 1)).astype(int), ALL_BONES]
            for motion in motions
        ]
        queries = np.stack(samples, axis=1).reshape(_QUERY_POINT_COUNT * len(motions), -1)
        queries = np.column_stack([queries, np.square(queries), np.ones(len(queries), np.float32)])
        total = np.zeros((_QUERY_POINT_COUNT, len(motions), len(self._weights)), np.float32)
        for points in self._points:
            weighted = points * self._weights
            terms = np.column_stack([-2 * weighted, self._weights, (weighted * points).sum(axis=1)])
            best = total + np.float32(_WARP_PENALTY)
            np.minimum(best[3:], best[:-3].copy(), out=best[3:])
            np.minimum(best[2:], total[:-2], out=best[2:])
            np.minimum(best[1:], total[:-1], out=best[1:])
            total = best + (queries @ terms.T).reshape(total.shape)
        return as_float32(np.sqrt(np.maximum(total, 0) / _TEMPLATE_POINT_COUNT))

    def _mask_sequence(self, motion: MotionSequence, ratios: FloatArray) -> None:
        points = np.rint(np.linspace(0, _QUERY_POINT_COUNT - 1, len(motion))).astype(int)
        matches = maximum_filter1d((ratios < 1)[points], to_steps(_MASK_SECONDS), axis=0)
        lowest = np.where(matches, self._class_indices, np.iinfo(np.int16).max).min(axis=1)
        highest = np.where(matches, self._class_indices, NO_CLASS).max(axis=1)
        motion.tolerated[:] = np.where(lowest < highest, ANY_CLASS, highest)


class ActivitySimilarityMask:
    """The same for activity `templates`, which have no phase: only mean pose and speed count.

    Someone at rest between two scenes may well be `standing`, so this applies to whole streams.
    """

    def __init__(self, templates: Mapping[int, Sequence[Example]], config: SimilarityConfig):
        examples = [example for group in templates.values() for example in group]
        self._groups = []
        for class_index, parts in sorted({_get_group_key(example) for example in examples}):
            summaries = [
                _summarize_motion(example.crop_action().vectors, parts)
                for example in examples
                if _get_group_key(example) == (class_index, parts)
            ]
            points = np.array([rows[len(rows) * n // 5] for rows in summaries for n in (2, 3, 4)])
            speeds = np.linalg.norm(points[..., -1], axis=1)
            margins = np.maximum(config.activity_margin, _RELATIVE_SPEED_MARGIN * speeds)
            self._groups.append((class_index, parts, points.reshape(len(points), -1), margins))

    def find_matches(self, vectors: Floats, class_count: int) -> NDArray[np.bool_]:
        """Return which activities `vectors` resembles, shaped (steps, `class_count`)."""
        matches = np.zeros((len(vectors), class_count), bool)
        summaries: dict[BodyPart, Floats] = {}
        for class_index, parts, points, margins in self._groups:
            if parts not in summaries:
                summaries[parts] = _summarize_motion(vectors, parts).reshape(len(vectors), -1)
            is_match = (cdist(summaries[parts][::4], points) < margins).any(axis=1)
            matches[:, class_index] |= is_match.repeat(4)[: len(vectors)]
        return matches


def _get_group_key(example: Example) -> tuple[int, BodyPart]:
    return example.segment.class_index, example.segment.active_parts


def _sample_template(example: Example) -> Floats:
    steps = np.linspace(example.segment.start, example.segment.end, _TEMPLATE_POINT_COUNT)
    return example.motion.resample(steps).vectors[:, ALL_BONES]


def _summarize_motion(vectors: Floats, parts: BodyPart) -> Floats:
    """Return the recent mean direction and speed of each bone of `parts`: (steps, bones, 4)."""
    pelvis = vectors[:, DISPLACEMENT, None].cumsum(axis=0)
    directions = np.concatenate([vectors[:, PART_BONES[part]] for part in parts], axis=1)
    path = np.concatenate([0.5 * directions, pelvis], axis=1)
    earlier = np.maximum(np.arange(len(vectors)) - _SPEED_LAG_STEPS, 0)
    speeds = _SPEED_GAIN * np.linalg.norm(path - path[earlier], axis=-1, keepdims=True)
    path[:, -1] = 0  # where someone stands is irrelevant
    size = to_steps(_ACTIVITY_WINDOW_SECONDS)
    summary = np.concatenate([path, speeds], axis=-1)
    return as_float32(uniform_filter1d(summary, size, axis=0, mode="nearest", origin=size // 2))
