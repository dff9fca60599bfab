"""Turns one person's smoothed action scores into decisions: one for each rise of a score."""

from collections.abc import Mapping
from math import inf
from typing import NamedTuple

from kinedge.model.manifest import SpotterConfig

type SparseScores = Mapping[int, float]
"""Smoothed action scores by label index. Labels with a negligible score may be absent."""


class Peak(NamedTuple):
    label_index: int
    score: float
    step: int
    """The index of the person's step at which the score peaked."""


class PeakPicker:
    """`thresholds` is keyed by the actions' label indices."""

    def __init__(
        self, thresholds: Mapping[int, float], config: SpotterConfig, rate_hz: int
    ) -> None:
        self.pending_peak: Peak | None = None
        """A score that has crossed its threshold and may still rise or be overtaken."""
        self.last_peak: Peak | None = None
        """The latest peak that fired."""
        self._thresholds = thresholds
        self._config = config
        self._rate_hz = rate_hz
        self._refractory_labels: set[int] = set()
        self._crossing_step = -inf
        self._suppression_end_step = -inf
        self._suppression_score = 0.0

    @property
    def is_idle(self) -> bool:
        """Whether no peak is pending and every label may fire again."""
        return not (self.pending_peak or self._refractory_labels)

    def push(self, step: int, scores: SparseScores) -> Peak | None:
        """Take the `scores` of `step`, and return the peak that they decide, if any."""
        config = self._config
        candidate = self._find_candidate(step, scores)
        elapsed_seconds = (step - self._crossing_step) / self._rate_hz
        if self.pending_peak is None:
            if candidate and elapsed_seconds >= config.min_interval_seconds:
                self.pending_peak, self._crossing_step = candidate, step
            return None
        if candidate and candidate.score > self.pending_peak.score:
            self.pending_peak = candidate
        is_confident = self.pending_peak.score >= config.confident_score
        wait_seconds = (
            config.confident_peak_wait_seconds if is_confident else config.peak_wait_seconds
        )
        return self.flush() if elapsed_seconds >= wait_seconds else None

    def flush(self) -> Peak | None:
        """Decide the pending peak now, if there is one."""
        peak, self.pending_peak = self.pending_peak, None
        if peak:
            self.start_cooldown(peak, self._config.suppression_ratio * peak.score)
        return peak

    def start_cooldown(self, peak: Peak, suppression_score: float) -> None:
        """Record that `peak` fired, so that the next event must exceed `suppression_score`.

        The end of one action often resembles another.
        """
        self.last_peak = peak
        self._refractory_labels.add(peak.label_index)
        self._suppression_end_step = peak.step + self._config.suppression_seconds * self._rate_hz
        self._suppression_score = suppression_score

    def is_in_cooldown(self, step: int) -> bool:
        """Return whether `step` precedes the end of the latest event's suppression window."""
        return step < self._suppression_end_step

    def _find_candidate(self, step: int, scores: SparseScores) -> Peak | None:
        """Return the highest score that may fire, and release labels whose score has fallen."""
        thresholds, refractory = self._thresholds, self._refractory_labels
        if refractory:
            self._refractory_labels = {
                index
                for index in refractory
                if scores.get(index, 0.0) >= self._config.release_ratio * thresholds[index]
            }
        best = None
        min_score = self._suppression_score if step < self._suppression_end_step else 0.0
        for index, score in scores.items():
            if score >= thresholds[index] and score > min_score and index not in refractory:
                best, min_score = Peak(index, score, step), score
        return best
