"""Corrections: motions whose true label a user has given, which overrule the model's."""

from collections.abc import Sequence
from typing import NamedTuple

from kinedge.recognition.motion_matching import MotionIndex, MotionQuery, MotionTemplate

_TIE_DISTANCE = 0.05


class Correction(NamedTuple):
    """A marked motion, and the label that it should have."""

    template: MotionTemplate
    true_label: str
    """`none` if the motion should give no event."""
    is_missed: bool
    """Whether the motion should fire even if its score is below the threshold."""


class CorrectionMatch(NamedTuple):
    correction: Correction
    distance: float
    is_confirmed: bool
    """Whether the motion also matches another correction with the same true label."""


class CorrectionSet:
    """An immutable set of corrections, given oldest first."""

    def __init__(self, corrections: Sequence[Correction] = ()) -> None:
        self._corrections = tuple(corrections)
        self._index = MotionIndex([correction.template for correction in corrections])
        self.has_missed_motions = any(correction.is_missed for correction in corrections)

    def __len__(self) -> int:
        return len(self._corrections)

    def find_match(self, query: MotionQuery, max_distance: float) -> CorrectionMatch | None:
        """Return the nearest correction within `max_distance` of `query`, if any.

        Of corrections that are about equally near, the newest wins.
        """
        distances = self._index.find_nearest(query, max_distance)
        if not distances:
            return None
        tie_limit = min(distances.values()) + _TIE_DISTANCE
        winner = max(index for index, distance in distances.items() if distance <= tie_limit)
        correction = self._corrections[winner]
        true_labels = [self._corrections[index].true_label for index in distances]
        is_confirmed = true_labels.count(correction.true_label) > 1
        return CorrectionMatch(correction, distances[winner], is_confirmed)


NO_CORRECTIONS = CorrectionSet()
