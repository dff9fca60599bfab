"""Finds every local maximum of one person's action scores, however low, for near misses."""

from dataclasses import dataclass

from kinedge.recognition.peak_picker import Peak, SparseScores

_PROMINENCE_RATIO = 2.0  # a peak is this many times the scores before and after it
_MAX_PLATEAU_SECONDS = 2.0


@dataclass(slots=True)
class _Excursion:
    """One label's score, from its rise until it is negligible or rises again."""

    peak_score: float
    peak_step: int
    has_fired: bool = False
    valley_score: float | None = None
    """The lowest score since the peak was complete, or None before that."""


class PeakTracker:
    """Reports each peak once, unless `mark_fired` was called for it."""

    def __init__(self, rate_hz: int) -> None:
        self._excursions: dict[int, _Excursion] = {}
        self._max_plateau_steps = _MAX_PLATEAU_SECONDS * rate_hz

    def update(self, step: int, scores: SparseScores) -> None:
        """Take the `scores` of `step`."""
        for index, score in scores.items():
            excursion = self._excursions.get(index)
            if excursion is None:
                self._excursions[index] = _Excursion(score, step)
            elif excursion.valley_score is None:
                if score > excursion.peak_score:
                    excursion.peak_score, excursion.peak_step = score, step
            elif score > min(_PROMINENCE_RATIO * excursion.valley_score, excursion.peak_score):
                self._excursions[index] = _Excursion(score, step)
            elif score < excursion.valley_score:
                excursion.valley_score = score

    def mark_fired(self, label_index: int) -> None:
        """Exclude the current peak of `label_index`, which gave an event."""
        if excursion := self._excursions.get(label_index):
            excursion.has_fired = True

    def pop_complete_peaks(self, step: int, scores: SparseScores) -> list[Peak]:
        """Return the peaks from which `scores` have fallen, or that are too old to rise."""
        peaks = []
        for index, excursion in list(self._excursions.items()):
            score = scores.get(index, 0.0)
            if excursion.valley_score is None and (
                _PROMINENCE_RATIO * score < excursion.peak_score
                or step - excursion.peak_step > self._max_plateau_steps
            ):
                excursion.valley_score = score
                if not excursion.has_fired:
                    peaks.append(Peak(index, excursion.peak_score, excursion.peak_step))
            if not score:
                del self._excursions[index]
        return peaks
