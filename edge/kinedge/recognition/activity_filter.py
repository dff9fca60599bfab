"""Turns one person's activity scores into a state, with smoothing and hysteresis."""

from collections.abc import Mapping, Sequence

from kinedge.model.manifest import SpotterConfig


class ActivityFilter:
    """`thresholds` is keyed by the activities' label indices. Times are in seconds."""

    def __init__(
        self, thresholds: Mapping[int, float], config: SpotterConfig, rate_hz: int, start: float
    ) -> None:
        self.label_index: int | None = None
        """The current activity, or None if there is none."""
        self.since = start
        self.smoothed_scores = dict.fromkeys(thresholds, 0.0)
        self._thresholds = thresholds
        self._config = config
        self._gain = 1 / (1 + config.activity_smoothing_seconds * rate_hz)
        self._confirmed_at = start

    @property
    def score(self) -> float:
        """The current activity's smoothed score or, if there is none, the remainder of all."""
        if self.label_index is None:
            return 1 - sum(self.smoothed_scores.values())
        return self.smoothed_scores[self.label_index]

    def push(self, time: float, scores: Sequence[float]) -> None:
        """Update the state with one step's `scores`, which cover all labels."""
        smoothed, current = self.smoothed_scores, self.label_index
        for index, score in smoothed.items():
            smoothed[index] = score + self._gain * (scores[index] - score)
        best = max(smoothed, key=smoothed.__getitem__)
        candidate = best if smoothed[best] >= self._thresholds[best] else None
        if current is not None:
            release_threshold = self._config.activity_release_ratio * self._thresholds[current]
            if smoothed[current] >= release_threshold and candidate in (None, current):
                self._confirmed_at = time
            delay_seconds = self._config.activity_release_seconds / (1 if candidate is None else 2)
            if time - self._confirmed_at < delay_seconds:
                return
        if candidate != current:
            self.label_index, self.since, self._confirmed_at = candidate, time, time
