"""Matching of predicted events to labeled spans."""

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import accumulate

from kinedge.labels import BACKGROUND_LABEL
from kinedge.recognition.events import Event
from kinedge_export.datasets.annotations import Span

EARLY_TOLERANCE_SECONDS = 0.5
"""An event can match a span from this long before the span's start."""
LATE_TOLERANCE_SECONDS = 1.5
"""An event can match a span until this long after the span's end."""
_EPSILON_SECONDS = 1e-9


@dataclass(frozen=True)
class MatchResult:
    """The outcome for each event and each span. A ratio with a zero denominator is 0."""

    true_positives: tuple[tuple[Event, Span], ...] = ()
    false_positives: tuple[Event, ...] = ()
    false_negatives: tuple[Span, ...] = ()

    @property
    def event_count(self) -> int:
        return len(self.true_positives) + len(self.false_positives)

    @property
    def span_count(self) -> int:
        return len(self.true_positives) + len(self.false_negatives)

    @property
    def error_count(self) -> int:
        return len(self.false_positives) + len(self.false_negatives)

    @property
    def precision(self) -> float:
        return len(self.true_positives) / max(self.event_count, 1)

    @property
    def recall(self) -> float:
        return len(self.true_positives) / max(self.span_count, 1)

    @property
    def f1(self) -> float:
        return 2 * len(self.true_positives) / max(self.event_count + self.span_count, 1)

    @property
    def delays(self) -> list[float]:
        """Seconds from the end of each matched span to its event."""
        return [event.t - span.end for event, span in self.true_positives]

    def filter_by_label(self, label: str) -> MatchResult:
        """Return the events and spans of `label`."""
        return MatchResult(
            tuple((event, span) for event, span in self.true_positives if event.label == label),
            tuple(event for event in self.false_positives if event.label == label),
            tuple(span for span in self.false_negatives if span.label == label),
        )

    def group_by_label(self) -> dict[str, MatchResult]:
        """Return a result for each label that has an event or a span, sorted by label."""
        labels = {
            *(span.label for _, span in self.true_positives),
            *(event.label for event in self.false_positives),
            *(span.label for span in self.false_negatives),
        }
        return {label: self.filter_by_label(label) for label in sorted(labels)}


@dataclass(frozen=True)
class FalseAlarmRate:
    count: int
    active_seconds: float
    """The time in which the spotter could fire."""

    @property
    def hours(self) -> float:
        return self.active_seconds / 3600

    @property
    def per_hour(self) -> float:
        return self.count / self.hours if self.active_seconds else 0.0


def match_events(
    events: Iterable[Event],
    spans: Iterable[Span],
    unscored: Collection[str] = (),
    *,
    ignore_labels: bool = False,
) -> MatchResult:
    """Match one recording's events greedily, in time order, to the span with the nearest end.

    Args:
        events: Predicted events, in any order.
        spans: The ground truth, on the same clock. Background spans are ignored.
        unscored: Labels whose events and spans are excluded.
        ignore_labels: Match on time and person only.
    """
    sorted_spans = sorted(
        (span for span in spans if span.label != BACKGROUND_LABEL and span.label not in unscored),
        key=lambda span: span.end,
    )
    ends = [span.end for span in sorted_spans]
    # Starts are unsorted, but their suffix minima are sorted and so bound the search.
    min_starts = [*accumulate((span.start for span in reversed(sorted_spans)), min)][::-1]
    unmatched_spans = dict(enumerate(sorted_spans))
    true_positives, false_positives = [], []
    for event in sorted(events, key=lambda event: event.t):
        if event.label in unscored:
            continue
        nearby_indices = range(
            bisect_left(ends, event.t - LATE_TOLERANCE_SECONDS - _EPSILON_SECONDS),
            bisect_right(min_starts, event.t + EARLY_TOLERANCE_SECONDS + _EPSILON_SECONDS),
        )
        candidates = [
            (abs(span.end - event.t), index)
            for index in nearby_indices
            if (span := unmatched_spans.get(index))
            and event.t >= span.start - EARLY_TOLERANCE_SECONDS - _EPSILON_SECONDS
            and span.person in (None, event.person)
            and (ignore_labels or event.label == span.label)
        ]
        if candidates:
            _, nearest_index = min(candidates)
            true_positives.append((event, unmatched_spans.pop(nearest_index)))
        else:
            false_positives.append(event)
    return MatchResult(
        tuple(true_positives), tuple(false_positives), tuple(unmatched_spans.values())
    )


def match_confusions(matches: MatchResult) -> MatchResult:
    """Pair the false positives of one recording with the false negatives at the same time.

    Each of the result's `true_positives` is one confusion: an event and the span that it mislabels.
    """
    return match_events(matches.false_positives, matches.false_negatives, ignore_labels=True)


def merge_match_results(results: Iterable[MatchResult]) -> MatchResult:
    """Concatenate the `results` of several recordings, for micro-averaged metrics."""
    results = list(results)
    return MatchResult(
        tuple(pair for result in results for pair in result.true_positives),
        tuple(event for result in results for event in result.false_positives),
        tuple(span for result in results for span in result.false_negatives),
    )
