"""The detection error trade-off (DET) curve: miss rate against false alarms, by sensitivity."""

import math
from dataclasses import dataclass

from kinedge_export.evaluation.evaluate import Evaluation, RecordingType
from kinedge_export.evaluation.scoring import FalseAlarmRate, merge_match_results

# A room is idle for far longer than test recordings are, so a false event outweighs a miss.
_FALSE_EVENT_COST = 2
_MIN_ANNOTATION_DISTANCE = 0.08  # as a fraction of the axes


@dataclass(frozen=True)
class OperatingPoint:
    """The errors at one sensitivity."""

    sensitivity: float
    miss_rate: float | None
    """The fraction of actions, in clips and streams, that gave no event."""
    stream_f1: float | None
    false_event_count: int
    """In recordings of all types."""
    false_alarms: FalseAlarmRate
    cost: float
    """The weighted number of errors, in misses."""


@dataclass(frozen=True)
class DetCurve:
    points: list[OperatingPoint]
    has_background: bool
    """False alarms are counted on background recordings if there are any, and else on all."""
    miss_percent_ticks: list[float]
    alarm_ticks: list[float]

    def recommend_point(self, current_sensitivity: float) -> OperatingPoint | None:
        """Return the point of least cost that is nearest to `current_sensitivity`.

        Returns None without labeled actions, where silence would always be the cheapest.
        """
        return min(
            (point for point in self.points if point.miss_rate is not None),
            key=lambda point: (point.cost, abs(point.sensitivity - current_sensitivity)),
            default=None,
        )

    def select_annotations(self, current_sensitivity: float) -> set[float]:
        """Return `current_sensitivity` and the others whose text would not overlap on the chart."""
        positions: dict[float, tuple[float, float]] = {}
        for point in sorted(self.points, key=lambda p: p.sensitivity != current_sensitivity):
            position = (
                point.false_alarms.per_hour / self.alarm_ticks[-1],
                100 * (point.miss_rate or 0) / self.miss_percent_ticks[-1],
            )
            distances = (math.dist(position, other) for other in positions.values())
            if min(distances, default=math.inf) > _MIN_ANNOTATION_DISTANCE:
                positions[point.sensitivity] = position
        return set(positions)


def build_det_curve(evaluation: Evaluation) -> DetCurve:
    """Return a point for each sensitivity of the evaluation's sweep."""
    points = [_compute_point(evaluation, level) for level in evaluation.results[0].sweep]
    return DetCurve(
        points,
        has_background=bool(evaluation.filter_by_type(RecordingType.BACKGROUND)),
        miss_percent_ticks=_compute_ticks(max(100 * (point.miss_rate or 0) for point in points)),
        alarm_ticks=_compute_ticks(max(point.false_alarms.per_hour for point in points)),
    )


def _compute_point(evaluation: Evaluation, sensitivity: float) -> OperatingPoint:
    streams = evaluation.filter_by_type(RecordingType.STREAM)
    alarm_results = evaluation.filter_by_type(RecordingType.BACKGROUND) or evaluation.results
    matches = merge_match_results(result.sweep[sensitivity] for result in evaluation.results)
    stream_matches = merge_match_results(stream.sweep[sensitivity] for stream in streams)
    return OperatingPoint(
        sensitivity,
        miss_rate=1 - matches.recall if matches.span_count else None,
        stream_f1=stream_matches.f1 if streams else None,
        false_event_count=len(matches.false_positives),
        cost=len(matches.false_negatives) + _FALSE_EVENT_COST * len(matches.false_positives),
        false_alarms=FalseAlarmRate(
            sum(len(result.sweep[sensitivity].false_positives) for result in alarm_results),
            sum(result.active_seconds for result in alarm_results),
        ),
    )


def _compute_ticks(max_value: float) -> list[float]:
    """Return round numbers from 0 to `max_value` or just past it."""
    max_value = max(max_value, 4)
    magnitude = 10 ** math.floor(math.log10(max_value / 4))
    step = next(magnitude * n for n in (1, 2, 5, 10) if magnitude * n * 5 >= max_value)
    return [step * index for index in range(math.ceil(max_value / step) + 1)]
