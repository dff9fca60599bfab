"""The training targets of a stream: which classes are correct at each step.

An action's class is required just after its end, which gives one short peak per repetition.
Requiring it at every step of the action would merge repetitions.
"""

from collections.abc import Collection
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from kinedge_export.augmentation.motion_sequence import (
    ANY_CLASS,
    MotionSequence,
    Segment,
    to_steps,
)

IGNORE_INDEX = -1
"""In place of a class index, at steps where more than one class is correct."""

_REQUIRED_STEPS = to_steps(0.27)  # after an action's end
_EARLY_STEPS, _LATE_STEPS = to_steps(0.27), to_steps(0.6)  # the class is tolerated this far out
_MOMENT_DELAY_STEPS = to_steps(0.2)  # a labeled moment is in mid-action, and clearer just after
_ACTIVITY_DELAY_STEPS = to_steps(0.67)  # an activity may take this long to be detected, or to end


def find_response_window(segment: Segment) -> slice:
    """Return the steps at which the class of an action's `segment` is tolerated."""
    end = _get_end_step(segment)
    return slice(max(end - _EARLY_STEPS, 0), end + _LATE_STEPS)


def compute_allowed_classes(
    stream: MotionSequence,
    class_count: int,
    activity_classes: Collection[int],
    activity_matches: NDArray[np.bool_] | None = None,
) -> NDArray[np.bool_]:
    """Return the correct classes, shaped (steps, `class_count`). The last class is background.

    `activity_matches`, of the same shape, holds the activities that each step resembles.
    """
    background = class_count - 1
    allowed = stream.tolerated[:, None] == np.arange(class_count)
    allowed[stream.tolerated == ANY_CLASS] = True
    allowed[:, background] = True
    if activity_matches is not None:
        allowed |= activity_matches
    segments = [segment for segment in stream.segments if segment.class_index != background]
    required: list[tuple[slice, int]] = []
    for segment in segments:
        start, end = round(segment.start), _get_end_step(segment)
        if segment.class_index in activity_classes:
            allowed[start : end + _ACTIVITY_DELAY_STEPS, segment.class_index] = True
            steps = slice(start + _ACTIVITY_DELAY_STEPS, end)
        else:
            allowed[find_response_window(segment), segment.class_index] = True
            steps = slice(end, end + _REQUIRED_STEPS)
        if not segment.is_optional:
            required.append((steps, segment.class_index))
    actions = [segment for segment in segments if segment.class_index not in activity_classes]
    for first, second in pairwise(map(_get_end_step, actions)):
        if second - first < _EARLY_STEPS + _LATE_STEPS + 4:  # the two windows leave no gap
            middle = (first + _REQUIRED_STEPS + second) // 2
            required.insert(0, (slice(max(middle - 1, 0), middle + 2), background))
    for steps, class_index in required:
        allowed[steps] = np.arange(class_count) == class_index
    return np.asarray(allowed)


def compute_targets(allowed: NDArray[np.bool_]) -> NDArray[np.int32]:
    """Return the only class in `allowed` at each step, or `IGNORE_INDEX`."""
    is_unique = np.count_nonzero(allowed, axis=-1) == 1
    return np.where(is_unique, allowed.argmax(axis=-1), IGNORE_INDEX).astype(np.int32)


def compute_progress_targets(
    stream: MotionSequence, targets: NDArray[np.int32], background_class: int
) -> NDArray[np.int32]:
    """Return the auxiliary task's targets: each action's class throughout its second half."""
    progress = targets.copy()
    for segment in stream.segments:
        start, end = round(segment.start), _get_end_step(segment)
        progress[start : end + _REQUIRED_STEPS] = IGNORE_INDEX
        if segment.class_index != background_class and not segment.is_optional:
            progress[(start + end) // 2 : end + _REQUIRED_STEPS] = segment.class_index
    return progress


def _get_end_step(segment: Segment) -> int:
    return round(segment.end) + _MOMENT_DELAY_STEPS * segment.is_moment
