"""The errors of an evaluation, each with the poses that caused it."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, zip_longest

import numpy as np

from kinedge.labels import BACKGROUND_LABEL
from kinedge.recognition.events import Event
from kinedge.skeletons.frames import Floats, PersonId
from kinedge.skeletons.joints import CORE_JOINTS
from kinedge.skeletons.motion import find_motion_bounds
from kinedge.skeletons.recording import Recording
from kinedge.skeletons.resampling import split_track_segments
from kinedge_export.datasets.annotations import LabeledRecording, Span
from kinedge_export.evaluation.evaluate import Evaluation, RecordingResult
from kinedge_export.evaluation.report.skeleton_svg import SkeletonSvg, draw_skeletons
from kinedge_export.evaluation.scoring import match_confusions, match_events

_POSES_PER_STRIP = 6
_POINT_LABEL_MARGIN_SECONDS = 1.0  # shown on each side of a span of zero length


@dataclass(frozen=True)
class ErrorCase:
    """One error, from `start` to `end` seconds of `sample`."""

    sample: LabeledRecording
    true_label: str
    predicted_label: str
    score: float | None
    start: float
    end: float
    person: PersonId | None
    is_below_threshold: bool = False
    """The predicted label is only the nearest class, so the device would stay silent."""

    @property
    def label_pair(self) -> tuple[str, str]:
        return self.true_label, self.predicted_label

    def draw_strips(self, rate: int) -> list[list[SkeletonSvg]]:
        """Return a front and a side view at the model's `rate` (Hz), or [] if nobody was seen."""
        poses = self._extract_poses(rate)
        if poses is None:
            return []
        first, last = find_motion_bounds(poses, rate)
        keyframes = poses[np.linspace(first, last, _POSES_PER_STRIP).round().astype(int)]
        return [draw_skeletons(keyframes, side_view=side_view) for side_view in (False, True)]

    def _extract_poses(self, rate: int) -> Floats | None:
        """Return the model's input for the longest track segment, with NaN for unseen joints."""
        recording = self.sample.recording
        rows = slice(*recording.times.searchsorted([self.start - 1e-3, self.end + 1e-3]))
        excerpt = Recording(recording.times[rows], recording.people[rows], recording.poses[rows])
        segments = [
            steps
            for person, steps in split_track_segments(excerpt, rate, CORE_JOINTS)
            if self.person in (None, person)
        ]
        if not segments:
            return None
        steps = max(segments, key=len)
        return np.array([np.where(s.visibility_mask[:, None], s.joints, np.nan) for s in steps])


@dataclass(frozen=True)
class ConfusedPair:
    count: int
    span_count: int
    """The number of clips and spans with the true label."""
    example: ErrorCase
    """The most confident error of this pair."""


def find_confused_pairs(evaluation: Evaluation) -> list[ConfusedPair]:
    """Return the off-diagonal cells of the confusion matrices, the most frequent first."""
    results = evaluation.results
    span_counts = Counter(span.label for result in results for span in result.sample.spans)
    counts = Counter[tuple[str, str]]()
    cases: list[ErrorCase] = []
    for result in results:
        event_cases = [
            _describe_event(result.sample, event, span.label)
            for event, span in match_confusions(result.matches).true_positives
        ]
        clip_cases = list(_describe_misclassification(result))
        counts.update(
            case.label_pair for case in (clip_cases if result.prediction else event_cases)
        )
        cases += clip_cases + event_cases
    cases.sort(key=lambda case: (not case.is_below_threshold, case.score))
    examples = {case.label_pair: case for case in cases}
    pairs = [
        ConfusedPair(count, span_counts[true_label], examples[true_label, predicted_label])
        for (true_label, predicted_label), count in counts.items()
    ]
    return sorted(pairs, key=lambda pair: (pair.count, pair.example.score), reverse=True)


def find_false_positives(evaluation: Evaluation) -> list[ErrorCase]:
    """Return every false event, in recordings of any type, with the highest scores first."""
    cases = []
    for result in evaluation.results:
        sample, events = result.sample, result.matches.false_positives
        context = match_events(events, sample.spans, ignore_labels=True)
        cases += [_describe_event(sample, e, span.label) for e, span in context.true_positives]
        cases += [_describe_event(sample, e, BACKGROUND_LABEL) for e in context.false_positives]
    return _interleave_label_pairs(sorted(cases, key=lambda case: -(case.score or 0)))


def find_false_negatives(evaluation: Evaluation) -> list[ErrorCase]:
    """Return every labeled action that gave no event of its label."""
    return _interleave_label_pairs(
        _describe_miss(result.sample, span)
        for result in evaluation.results
        for span in result.matches.false_negatives
    )


def _interleave_label_pairs(cases: Iterable[ErrorCase]) -> list[ErrorCase]:
    """Put one case of each label pair before a second of any, the most frequent pair first."""
    by_pair: dict[tuple[str, str], list[ErrorCase]] = {}
    for case in cases:
        by_pair.setdefault(case.label_pair, []).append(case)
    groups = sorted(by_pair.values(), key=len, reverse=True)
    return [case for case in chain.from_iterable(zip_longest(*groups)) if case]


def _describe_misclassification(result: RecordingResult) -> Iterator[ErrorCase]:
    prediction = result.prediction
    if prediction and prediction.label not in (result.true_label, BACKGROUND_LABEL):
        [span] = result.sample.spans
        yield ErrorCase(
            result.sample,
            span.label,
            prediction.label,
            prediction.score,
            span.start,
            span.end,
            span.person,
            is_below_threshold=not prediction.known,
        )


def _describe_event(sample: LabeledRecording, event: Event, true_label: str) -> ErrorCase:
    return ErrorCase(
        sample, true_label, event.label, event.score, event.start, event.t, event.person
    )


def _describe_miss(sample: LabeledRecording, span: Span) -> ErrorCase:
    margin = _POINT_LABEL_MARGIN_SECONDS if span.start == span.end else 0
    start, end = span.start - margin, span.end + margin
    return ErrorCase(sample, span.label, BACKGROUND_LABEL, None, start, end, span.person)
