"""The metrics of an evaluation. `evaluate --json` prints a `Summary`, under the same names."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence

import numpy as np
from msgspec import Struct
from msgspec.structs import asdict

from kinedge.labels import BACKGROUND_LABEL, make_natural_sort_key
from kinedge_export.evaluation.activity_scoring import ActivityConfusion, merge_confusions
from kinedge_export.evaluation.evaluate import Evaluation, RecordingResult, RecordingType
from kinedge_export.evaluation.scoring import FalseAlarmRate, MatchResult, merge_match_results


class ClipMetrics(Struct, frozen=True):
    count: int
    right: int
    accuracy: float
    spotted: float | None
    """The fraction that gave an event of their label when replayed. None for activities."""


class ClipReport(ClipMetrics, frozen=True):
    confusion: dict[str, dict[str, int]]
    """Counts by true label, then by predicted label."""
    labels: dict[str, ClipMetrics]
    subjects: dict[str, ClipMetrics]


class StreamMetrics(Struct, frozen=True):
    hits: int
    missed: int
    false: int
    """The numbers of true positives, false negatives and false positives."""
    precision: float
    recall: float
    f1: float
    delay_median: float | None
    delay_p95: float | None


class StreamReport(StreamMetrics, frozen=True):
    recordings: int
    hours: float
    labels: dict[str, StreamMetrics]
    subjects: dict[str, StreamMetrics]


class AlarmMetrics(Struct, frozen=True):
    count: int
    hours: float
    per_hour: float


class AlarmReport(AlarmMetrics, frozen=True):
    recordings: int
    labels: dict[str, AlarmMetrics]
    subjects: dict[str, AlarmMetrics]


class ActivityMetrics(Struct, frozen=True):
    seconds: float
    """The labeled time."""
    accuracy: float | None
    """The fraction of the labeled time in which the daemon reports the label."""
    false_seconds: float
    """The time for which an activity is reported while another, or none, is labeled."""


class ActivityReport(ActivityMetrics, frozen=True):
    confusion: dict[str, dict[str, float]]
    """Seconds by true label, then by reported label."""
    labels: dict[str, ActivityMetrics]
    subjects: dict[str, ActivityMetrics]


class Summary(Struct, frozen=True):
    model: str
    sensitivity: float
    subjects: list[str]
    unscored: list[str]
    optimistic: bool
    notes: list[str]
    clips: ClipReport | None
    streams: StreamReport | None
    false_alarms: AlarmReport | None
    activities: ActivityReport | None


def summarize(evaluation: Evaluation) -> Summary:
    """Compute the metrics of `evaluation`: overall, by label and by subject."""
    clips = evaluation.filter_by_type(RecordingType.CLIP)
    streams = evaluation.filter_by_type(RecordingType.STREAM)
    background = evaluation.filter_by_type(RecordingType.BACKGROUND)
    leakage_notes = _describe_subject_leakage(evaluation)
    return Summary(
        model=evaluation.model.name,
        sensitivity=evaluation.sensitivity,
        subjects=list(_group_by_subject(evaluation.results)),
        unscored=sorted(evaluation.unscored),
        optimistic=bool(leakage_notes),
        notes=leakage_notes + _describe_label_mismatches(evaluation),
        clips=_summarize_clips(clips) if clips else None,
        streams=_summarize_streams(streams) if streams else None,
        false_alarms=_summarize_alarms(background) if background else None,
        activities=_summarize_activities(evaluation.results),
    )


def _summarize_clips(clips: list[RecordingResult]) -> ClipReport:
    by_label = _group_results(clips, lambda clip: clip.true_label)
    return ClipReport(
        **asdict(_compute_clip_metrics(clips)),
        confusion={label: _count_predictions(group) for label, group in by_label.items()},
        labels={label: _compute_clip_metrics(group) for label, group in by_label.items()},
        subjects={
            subject: _compute_clip_metrics(group)
            for subject, group in _group_by_subject(clips).items()
        },
    )


def _count_predictions(clips: list[RecordingResult]) -> dict[str, int]:
    return dict(Counter(clip.prediction.label for clip in clips if clip.prediction).most_common())


def _compute_clip_metrics(clips: list[RecordingResult]) -> ClipMetrics:
    correct_count = sum(clip.is_correct for clip in clips)
    matches = _merge_matches(clips)
    return ClipMetrics(
        count=len(clips),
        right=correct_count,
        accuracy=round(correct_count / len(clips), 4),
        spotted=round(matches.recall, 4) if matches.span_count else None,
    )


def _summarize_streams(streams: list[RecordingResult]) -> StreamReport:
    matches = _merge_matches(streams)
    return StreamReport(
        **asdict(_compute_stream_metrics(matches)),
        recordings=len(streams),
        hours=round(sum(stream.active_seconds for stream in streams) / 3600, 4),
        labels={
            label: _compute_stream_metrics(label_matches)
            for label, label_matches in matches.group_by_label().items()
        },
        subjects={
            subject: _compute_stream_metrics(_merge_matches(group))
            for subject, group in _group_by_subject(streams).items()
        },
    )


def _compute_stream_metrics(matches: MatchResult) -> StreamMetrics:
    delays = matches.delays
    median, p95 = np.quantile(delays, [0.5, 0.95]).round(3).tolist() if delays else (None, None)
    return StreamMetrics(
        hits=len(matches.true_positives),
        missed=len(matches.false_negatives),
        false=len(matches.false_positives),
        precision=round(matches.precision, 4),
        recall=round(matches.recall, 4),
        f1=round(matches.f1, 4),
        delay_median=median,
        delay_p95=p95,
    )


def _summarize_alarms(background: list[RecordingResult]) -> AlarmReport:
    matches = _merge_matches(background)
    return AlarmReport(
        **asdict(_compute_alarm_metrics(matches, background)),
        recordings=len(background),
        labels={
            label: _compute_alarm_metrics(label_matches, background)
            for label, label_matches in matches.group_by_label().items()
        },
        subjects={
            subject: _compute_alarm_metrics(_merge_matches(group), group)
            for subject, group in _group_by_subject(background).items()
        },
    )


def _compute_alarm_metrics(matches: MatchResult, results: list[RecordingResult]) -> AlarmMetrics:
    active_seconds = sum(result.active_seconds for result in results)
    rate = FalseAlarmRate(len(matches.false_positives), active_seconds)
    return AlarmMetrics(rate.count, round(rate.hours, 4), round(rate.per_hour, 1))


def _summarize_activities(results: list[RecordingResult]) -> ActivityReport | None:
    confusion = merge_confusions(result.activity_confusion for result in results)
    totals = _compute_activity_metrics(confusion)
    if totals.accuracy is None:
        return None
    rows: dict[str, dict[str, float]] = {}
    for (true_label, reported_label), seconds in sorted(confusion.items()):
        rows.setdefault(true_label, {})[reported_label] = round(seconds, 2)
    labels = {label for pair in confusion for label in pair} - {BACKGROUND_LABEL}
    return ActivityReport(
        **asdict(totals),
        confusion=rows,
        labels={label: _compute_activity_metrics(confusion, label) for label in sorted(labels)},
        subjects={
            subject: _compute_activity_metrics(
                merge_confusions(r.activity_confusion for r in group)
            )
            for subject, group in _group_by_subject(results).items()
        },
    )


def _compute_activity_metrics(
    confusion: ActivityConfusion, label: str | None = None
) -> ActivityMetrics:
    """Return the metrics of `label`, or of all activities if it is None."""
    labeled_seconds = correct_seconds = false_seconds = 0.0
    for (true_label, reported_label), seconds in confusion.items():
        if true_label != BACKGROUND_LABEL and label in (None, true_label):
            labeled_seconds += seconds
            correct_seconds += seconds * (reported_label == true_label)
        if reported_label not in (BACKGROUND_LABEL, true_label) and label in (None, reported_label):
            false_seconds += seconds
    accuracy = round(correct_seconds / labeled_seconds, 4) if labeled_seconds else None
    return ActivityMetrics(round(labeled_seconds, 2), accuracy, round(false_seconds, 2))


def _merge_matches(results: Iterable[RecordingResult]) -> MatchResult:
    return merge_match_results(result.matches for result in results)


def _group_by_subject(results: Sequence[RecordingResult]) -> dict[str, list[RecordingResult]]:
    return _group_results(results, lambda result: result.sample.subject)


def _group_results(
    results: Sequence[RecordingResult], get_key: Callable[[RecordingResult], str | None]
) -> dict[str, list[RecordingResult]]:
    groups: dict[str, list[RecordingResult]] = {}
    for result in results:
        if key := get_key(result):
            groups.setdefault(key, []).append(result)
    return {key: groups[key] for key in sorted(groups, key=make_natural_sort_key)}


def _describe_subject_leakage(evaluation: Evaluation) -> list[str]:
    training_subjects, results = evaluation.model.manifest.subjects, evaluation.results
    reasons = []
    if shared := [name for name in _group_by_subject(results) if name in training_subjects]:
        reasons.append(
            f"the model was trained on subjects of the same names ({', '.join(shared)}). "
            "If they are the same people, test on others with --subjects."
        )
    if not training_subjects:
        reasons.append("the model's training data named no subjects, so they may be these people.")
    if unknown_count := sum(result.sample.subject is None for result in results):
        reasons.append(
            f"the subject is unknown for {unknown_count} of {len(results)} recordings, "
            "so the model may have been trained on them."
        )
    return [f"The result is optimistic: {reason}" for reason in reasons]


def _describe_label_mismatches(evaluation: Evaluation) -> list[str]:
    manifest = evaluation.model.manifest
    labels = {span.label for result in evaluation.results for span in result.sample.spans}
    notes = []
    if unknown := sorted(labels - {BACKGROUND_LABEL, *manifest.labels, *evaluation.unscored}):
        notes.append(
            f"The model lacks these labels, which count against it: {', '.join(unknown)}. "
            "Teach them, or leave them out with --unscored."
        )
    clip_labels = {clip.true_label for clip in evaluation.filter_by_type(RecordingType.CLIP)}
    if activity_labels := sorted(clip_labels.intersection(manifest.lasting)):
        notes.append(
            "Judge these labels by the activity figures, since a device reports them over time "
            f"and not by clip: {', '.join(activity_labels)}."
        )
    return notes
