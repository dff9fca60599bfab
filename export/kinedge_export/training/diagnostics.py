"""What `train` reports at the end: an estimate, the false-event rate, and what would help."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
from scipy.spatial.distance import cdist

from kinedge.labels import BACKGROUND_LABEL
from kinedge.skeletons.resampling import DEFAULT_RATE_HZ
from kinedge_export.augmentation.config import SimilarityConfig
from kinedge_export.augmentation.examples import Example, convert_sequence, is_one_armed
from kinedge_export.augmentation.motion_sequence import BodyPart, mirror_vectors
from kinedge_export.datasets.annotations import LabeledRecording
from kinedge_export.datasets.sequences import PoseSequence
from kinedge_export.evaluation.evaluate import Evaluation, RecordingType
from kinedge_export.evaluation.scoring import match_confusions, merge_match_results
from kinedge_export.evaluation.summary import summarize
from kinedge_export.training.train import TrainingResult

_RECOMMENDED_EXAMPLE_COUNT = 10
_MAX_LISTED_COUNT = 5
_MAX_COMPARED_EXAMPLES = 3000
_LOW_RECALL = 0.7
_FREQUENT_EVENTS_PER_HOUR = 5.0
_OUTLIER_DISTANCE_RATIO = 0.55  # the nearest example of another label, over that of its own
_STATIC_OUTLINE_NORM = 0.6  # an outline this small is tracker noise
_STATIC_EXAMPLE_RATIO = 0.2  # of the label's median motion
_MIRROR_DISTANCE_RATIO = 0.6  # of an outline's norm, within which another label is its mirror image

type _LocatedExample = tuple[PoseSequence, Example]


def describe_estimate(result: TrainingResult) -> list[str]:
    """Return lines on the first model's results on the held-out recordings."""
    validation, split = result.validation, result.split
    if validation is None:
        return ["There is no estimate: too few recordings to hold any out."]
    if split.subjects:
        source = f"subject{'s' * (len(split.subjects) > 1)} {', '.join(sorted(split.subjects))}"
    else:
        source = f"{len(split.samples)} of the recordings (optimistic for other people)"
    lines = [f"Estimate, from a first model that had not seen {source}:"]
    if clips := validation.filter_by_type(RecordingType.CLIP):
        count = sum(clip.is_correct for clip in clips)
        lines.append(
            f"  {count} of {len(clips)} clips got the right label ({count / len(clips):.0%})."
        )
    matches = merge_match_results(each.matches for each in validation.results)
    if matches.span_count:
        minutes = sum(each.active_seconds for each in validation.results) / 60
        lines.append(
            f"  Played live, {len(matches.true_positives)} of {matches.span_count} actions gave "
            f"their event, with {len(matches.false_positives)} false in {minutes:.1f} min."
        )
    if activities := summarize(validation).activities:
        lines.append(f"  The right activity was reported {activities.accuracy:.0%} of the time.")
    return lines


def describe_calibration(result: TrainingResult) -> list[str]:
    """Return a line on the false-event rate, unless the model has no actions."""
    calibration = result.calibration
    if not calibration.thresholds:
        return []
    count = sum(calibration.false_event_counts.values())
    return [
        f"False events: {count / calibration.hours:.1f} an hour ({count} in "
        f"{calibration.hours:.1f} h) on the unseen background that set the thresholds. "
        "It is constant motion with tracker faults; a quiet room gives fewer."
    ]


def compose_advice(result: TrainingResult, samples: Sequence[LabeledRecording]) -> list[str]:
    """Return what would improve the model. `samples` are all the recordings that it was given."""
    manifest, examples = result.model.manifest, _collect_action_examples(result)
    lines = list(_report_frequent_labels(result))
    if result.validation:
        lines += [*_report_confusions(result.validation), *_report_misses(result.validation)]
    counts = manifest.training.examples
    if sparse := [label for label, count in counts.items() if count < _RECOMMENDED_EXAMPLE_COUNT]:
        lines.append(
            f"Record more of {_format_labels(sparse)}: "
            f"{_RECOMMENDED_EXAMPLE_COUNT} examples or more are best."
        )
    lines += list(_report_outliers(examples, manifest.labels))[:_MAX_LISTED_COUNT]
    lines += _suggest_either_side(examples, manifest.labels, manifest.training.either_side)
    if len(manifest.subjects) < 2:
        lines.append("If others will use it, record some of them too, each as a subject.")
    if all(
        span.whole and span.label != BACKGROUND_LABEL for sample in samples for span in sample.spans
    ):
        lines.append(
            f"For still fewer false events, record a few minutes of everyday motion as "
            f"`{BACKGROUND_LABEL}`."
        )
    return lines


def _report_frequent_labels(result: TrainingResult) -> Iterator[str]:
    calibration = result.calibration
    counts = Counter(calibration.false_event_counts) + Counter(calibration.instance_counts)
    for label, count in counts.most_common(_MAX_LISTED_COUNT):
        if (rate := count / calibration.hours) >= _FREQUENT_EVENTS_PER_HOUR:
            yield (
                f"Daily life sets off {label}: {rate:.0f} times an hour in the background, "
                "counting motion that matches its examples. If it is a command, choose a more "
                "distinctive gesture, or require an arming gesture."
            )


def _report_confusions(validation: Evaluation) -> Iterator[str]:
    pairs = Counter[tuple[str, str]]()
    for each in validation.results:
        if each.prediction and not each.is_correct:
            pairs[each.true_label, each.prediction.label] += 1
        elif each.recording_type is RecordingType.STREAM:
            confusions = match_confusions(each.matches).true_positives
            pairs.update((span.label, event.label) for event, span in confusions)
    for (expected, predicted), count in pairs.most_common(_MAX_LISTED_COUNT):
        if count > 1:
            yield (
                f"{expected} was classified as {predicted} {count} times. "
                "Record more of both, or make them less alike."
            )


def _report_misses(validation: Evaluation) -> Iterator[str]:
    by_label = merge_match_results(each.matches for each in validation.results).group_by_label()
    if labels := [
        label
        for label, matches in by_label.items()
        if len(matches.false_negatives) > 1 and matches.recall < _LOW_RECALL
    ]:
        yield f"Often missed: {_format_labels(labels)}. Record more examples, from more people."


def _collect_action_examples(result: TrainingResult) -> list[_LocatedExample]:
    labels, activities = result.model.manifest.labels, result.model.manifest.lasting
    examples = []
    for sequence in result.sequences:
        motion = convert_sequence(sequence, labels, activities, SimilarityConfig())
        examples += [
            (sequence, Example(motion, segment))
            for segment in motion.segments
            if labels[segment.class_index] not in activities
        ]
    return examples[:: 1 + len(examples) // _MAX_COMPARED_EXAMPLES]


def _report_outliers(examples: Sequence[_LocatedExample], labels: Sequence[str]) -> Iterator[str]:
    """Yield examples that hardly move, or that are much nearer to another label than to theirs."""
    if not examples:
        return
    names = np.array([labels[example.segment.class_index] for _, example in examples])
    outlines = np.array([example.compute_outline().ravel() for _, example in examples])
    norms, distances = np.linalg.norm(outlines, axis=1), cdist(outlines, outlines)
    np.fill_diagonal(distances, np.inf)
    for label in np.unique(names).tolist():
        if np.median(norms[names == label]) < _STATIC_OUTLINE_NORM:
            yield f"{label} hardly moves. If it is a state, such as sitting, name it in --lasting."
    for (sequence, example), label, norm, row in zip(
        examples, names, norms, distances, strict=True
    ):
        has_label, location = names == label, str(sequence.path)
        if len(sequence.annotations) > 1:
            location += f" at {example.segment.end / DEFAULT_RATE_HZ:.0f} s"
        if norm < _STATIC_EXAMPLE_RATIO * np.median(norms[has_label]):
            yield f"Check {location}: it hardly moves, for {label}."
        elif has_label.sum() > 2 and row.min() < _OUTLIER_DISTANCE_RATIO * row[has_label].min():
            yield f"Check {location}: it is labeled {label}, but is like {names[row.argmin()]}."


def _suggest_either_side(
    examples: Sequence[_LocatedExample], labels: Sequence[str], either_side: Sequence[str]
) -> Iterator[str]:
    """Yield a line on one-armed labels, unless their side is what defines them."""
    groups: dict[str, list[Example]] = {}
    for _, example in examples:
        groups.setdefault(labels[example.segment.class_index], []).append(example)
    outlines = {
        label: np.mean([example.compute_outline() for example in group], axis=0)
        for label, group in groups.items()
    }
    candidates = []
    for label, group in groups.items():
        parts = [example.segment.active_parts for example in group]
        is_arm_gesture = np.mean(
            [is_one_armed(part) and BodyPart.LEGS not in part for part in parts]
        )
        mirrored = mirror_vectors(outlines[label])
        has_mirror_label = any(
            np.linalg.norm(outline - mirrored) < _MIRROR_DISTANCE_RATIO * np.linalg.norm(mirrored)
            for other, outline in outlines.items()
            if other != label
        )
        names_side = any(side in label.casefold() for side in ("left", "right", "clockwise"))
        if is_arm_gesture > 0.5 and not (has_mirror_label or names_side or label in either_side):
            candidates.append(label)
    if candidates:
        yield (
            "If people may use the other arm too, train with "
            f"--either-side {','.join(sorted(candidates)[: 2 * _MAX_LISTED_COUNT])}"
        )


def _format_labels(labels: Sequence[str]) -> str:
    omitted_count = len(labels) - 2 * _MAX_LISTED_COUNT
    listed = ", ".join(sorted(labels)[: 2 * _MAX_LISTED_COUNT])
    return listed + f" and {omitted_count} more" * (omitted_count > 0)
