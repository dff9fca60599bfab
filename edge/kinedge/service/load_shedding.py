"""The latency budget: measuring latency, and deciding when to shed work and when to restore it."""

from collections import deque
from collections.abc import Iterable, Sequence
from itertools import count
from math import ceil

from kinedge.messaging.messages import Percentiles

PREVIEW_STEP = "a fifth of the frames for skeleton/ and the live view"

_PREVIEW_FRAME_INTERVAL = 5
_WINDOW_SECONDS = 10
_MAX_SAMPLES_PER_SECOND = 1000
_TOLERATED_LATE_FRACTION = 0.01
_TOLERATED_LATE_FRAMES = 2
_MIN_BACKOFF_SECONDS = 5
_MAX_BACKOFF_SECONDS = 160


def compute_percentiles(samples: Iterable[float]) -> Percentiles:
    """Return the nearest-rank percentiles of one or more `samples`, rounded to two decimals."""
    ordered = sorted(samples)
    indices = (ceil(percent * len(ordered) / 100) - 1 for percent in (50, 95, 99))
    return Percentiles(*(round(ordered[index], 2) for index in indices))


class LoadShedder:
    """Keeps latency within `budget_ms`. It has no clock: call `update_level` once a second."""

    def __init__(self, budget_ms: float) -> None:
        self.budget_ms = budget_ms
        self.active_steps: tuple[str, ...] = ()
        """The load-shedding steps in effect, mildest first."""
        self.latency_ms: Percentiles | None = None
        """Over the window, or None if it had no frame."""
        self._current_samples: deque[float] = deque(maxlen=_MAX_SAMPLES_PER_SECOND)
        self._window: deque[list[float]] = deque(maxlen=_WINDOW_SECONDS)
        self._stable_seconds = 0
        self._backoff_seconds = _MIN_BACKOFF_SECONDS
        self._is_recovering = False
        self._frame_indices = count()

    @property
    def is_over_budget(self) -> bool:
        """Whether the 99th percentile of the window's latencies exceeds `budget_ms`."""
        return self.latency_ms is not None and self.latency_ms.p99 > self.budget_ms

    @property
    def source_level(self) -> int:
        """How many of the active steps are the source's."""
        return len(self.active_steps) - (PREVIEW_STEP in self.active_steps)

    def should_skip_preview(self) -> bool:
        """Call once a frame. While `PREVIEW_STEP` is active, it is True for four frames in five."""
        is_due = next(self._frame_indices) % _PREVIEW_FRAME_INTERVAL == 0
        return not is_due and PREVIEW_STEP in self.active_steps

    def record_latency(self, latency_ms: float) -> None:
        """Add one frame's `latency_ms` to the current second."""
        self._current_samples.append(latency_ms)

    def update_level(self, has_preview: bool, source_steps: Sequence[str]) -> None:
        """End the current second, and activate or deactivate at most one step.

        Args:
            has_preview: Whether `PREVIEW_STEP` is available, as the first step.
            source_steps: The source's degradation levels, mildest first.
        """
        last_second = list(self._current_samples)
        self._current_samples.clear()
        self._window.append(last_second)
        samples = [sample for second in self._window for sample in second]
        self.latency_ms = compute_percentiles(samples) if samples else None
        late_count = sum(sample > self.budget_ms for sample in samples)
        tolerated_count = max(_TOLERATED_LATE_FRAMES, _TOLERATED_LATE_FRACTION * len(samples))
        level = len(self.active_steps)
        if late_count > tolerated_count and max(last_second, default=0) > self.budget_ms:
            level = self._raise_level(level)
        else:
            level = self._try_lower_level(level)
        steps = (PREVIEW_STEP, *source_steps) if has_preview else tuple(source_steps)
        self.active_steps = steps[:level]

    def _raise_level(self, level: int) -> int:
        # Exponential backoff: double the recovery delay after a failed recovery.
        if self._is_recovering:
            self._backoff_seconds = min(2 * self._backoff_seconds, _MAX_BACKOFF_SECONDS)
        self._stable_seconds, self._is_recovering = 0, False
        return level + 1

    def _try_lower_level(self, level: int) -> int:
        self._stable_seconds += 1
        if self._is_recovering and self._stable_seconds >= _MIN_BACKOFF_SECONDS:
            self._backoff_seconds, self._is_recovering = _MIN_BACKOFF_SECONDS, False
        if level and self._stable_seconds >= self._backoff_seconds:
            self._stable_seconds, self._is_recovering = 0, True
            return level - 1
        return level
