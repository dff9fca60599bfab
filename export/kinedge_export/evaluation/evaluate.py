"""Runs a model over labeled recordings, through the device's own recognizer."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from enum import Enum, auto

from kinedge.errors import KinedgeError
from kinedge.labels import BACKGROUND_LABEL
from kinedge.model.file import Model
from kinedge.recognition.clip_classifier import PreparedClip, classify_clips, prepare_clip
from kinedge.recognition.events import ClipPrediction
from kinedge.recognition.recognizer import Recognizer
from kinedge.recognition.replay import replay_scores, score_recording
from kinedge.recognition.sensitivity import DEFAULT_SENSITIVITY
from kinedge.skeletons.frames import Frame
from kinedge_export.datasets.annotations import LabeledRecording
from kinedge_export.evaluation.activity_scoring import (
    ActivityConfusion,
    compare_activities,
    replay_activities,
)
from kinedge_export.evaluation.scoring import MatchResult, match_events

_EMPTY_CLIP_PREDICTION = ClipPrediction(BACKGROUND_LABEL, 0.0, known=False)


class RecordingType(Enum):
    CLIP = auto()
    """One label for the whole file."""
    STREAM = auto()
    """Labels with start and end times."""
    BACKGROUND = auto()
    """No label but `none`."""


@dataclass(frozen=True)
class RecordingResult:
    """The model's decisions on one recording, matched with its labels."""

    sample: LabeledRecording
    recording_type: RecordingType
    prediction: ClipPrediction | None
    """The nearest class of a clip. None for other recording types."""
    matches: MatchResult
    """At the evaluation's sensitivity."""
    sweep: Mapping[float, MatchResult]
    """The matches by sensitivity, in ascending order."""
    active_seconds: float
    """The time in which the spotter could fire, summed over people."""
    activity_confusion: ActivityConfusion = field(default_factory=dict)

    @property
    def true_label(self) -> str:
        """The ground truth of a clip."""
        return self.sample.spans[0].label

    @property
    def is_correct(self) -> bool:
        return self.prediction is not None and self.prediction.label == self.true_label


@dataclass(frozen=True)
class Evaluation:
    """The result of `evaluate_model`."""

    model: Model
    sensitivity: float
    unscored: frozenset[str]
    results: list[RecordingResult]

    def filter_by_type(self, recording_type: RecordingType) -> list[RecordingResult]:
        """Return the results of the recordings of `recording_type`."""
        return [result for result in self.results if result.recording_type is recording_type]


def evaluate_model(
    model: Model,
    samples: Iterable[LabeledRecording],
    sensitivity: float = DEFAULT_SENSITIVITY,
    unscored: Collection[str] = (),
    sweep: Collection[float] = (),
) -> Evaluation:
    """Score `model` on each of `samples`. `summarize` computes the metrics from the result.

    Args:
        model: The model under test.
        samples: Labeled recordings, as `load_dataset` returns them.
        sensitivity: From 0 to 1, as on the device.
        unscored: Labels whose clips, spans and events are excluded.
        sweep: Further sensitivities at which to match events.

    Raises:
        KinedgeError: If `unscored` has an unknown label, or excludes every recording.
    """
    recognizer = Recognizer(model, sensitivity=sensitivity)
    known_labels = set(model.manifest.labels)
    results: list[RecordingResult] = []
    clips: dict[int, PreparedClip] = {}  # by index into `results`
    for sample in samples:
        labels = {span.label for span in sample.spans}
        known_labels |= labels
        recording_type = _get_recording_type(sample)
        if recording_type is not RecordingType.STREAM and not labels.isdisjoint(unscored):
            continue
        if recording_type is RecordingType.CLIP:
            with suppress(KinedgeError):  # A clip with no tracked person counts as an error.
                clips[len(results)] = prepare_clip(_select_labeled_person(sample), model.manifest)
        results.append(_evaluate_sample(recognizer, sample, sensitivity, unscored, sweep))
    if unknown_labels := sorted(set(unscored) - known_labels):
        raise KinedgeError(
            f"--unscored: neither the model nor the data has a label {unknown_labels[0]!r}. "
            f"Choose from {', '.join(sorted(known_labels))}."
        )
    if not results:
        raise KinedgeError(
            f"No recording is left to score with --unscored {','.join(unscored)!r}. "
            "Name fewer labels, or add recordings."
        )
    # In batches, this takes a fraction of the time of one `Recognizer.classify` for each clip.
    predictions = classify_clips(
        clips.values(), model.manifest, recognizer.runtime, recognizer.thresholds
    )
    for index, prediction in zip(clips, predictions, strict=True):
        results[index] = replace(results[index], prediction=prediction)
    return Evaluation(model, sensitivity, frozenset(unscored), results)


def _evaluate_sample(
    recognizer: Recognizer,
    sample: LabeledRecording,
    sensitivity: float,
    unscored: Collection[str],
    sweep: Collection[float],
) -> RecordingResult:
    manifest = recognizer.model.manifest
    recording_type = _get_recording_type(sample)
    excluded_labels = {*unscored, *manifest.lasting}
    scores = score_recording(recognizer, sample.recording)
    matches = {
        level: match_events(replay_scores(scores, manifest, level), sample.spans, excluded_labels)
        for level in sorted({sensitivity, *sweep})
    }
    prediction = _EMPTY_CLIP_PREDICTION if recording_type is RecordingType.CLIP else None
    activity_confusion: ActivityConfusion = {}
    if activity_labels := set(manifest.lasting).difference(unscored):
        reported = replay_activities(scores, manifest, sensitivity)
        activity_confusion = compare_activities(
            (span for span in reported if span.label in activity_labels),
            (span for span in sample.spans if span.label in activity_labels),
        )
    return RecordingResult(
        sample,
        recording_type,
        prediction,
        matches[sensitivity],
        matches,
        scores.seconds,
        activity_confusion,
    )


def _get_recording_type(sample: LabeledRecording) -> RecordingType:
    if all(span.label == BACKGROUND_LABEL for span in sample.spans):
        return RecordingType.BACKGROUND
    if len(sample.spans) == 1 and sample.spans[0].whole:
        return RecordingType.CLIP
    return RecordingType.STREAM


def _select_labeled_person(clip: LabeledRecording) -> Iterator[Frame]:
    labeled_person = clip.spans[0].person
    for frame in clip.recording:
        if labeled_person is not None:
            frame.people = {
                person: pose for person, pose in frame.people.items() if person == labeled_person
            }
        yield frame
