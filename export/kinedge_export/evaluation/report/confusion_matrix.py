"""Counts of true against predicted labels."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from kinedge.labels import BACKGROUND_LABEL, make_natural_sort_key
from kinedge_export.evaluation.activity_scoring import merge_confusions
from kinedge_export.evaluation.evaluate import RecordingResult
from kinedge_export.evaluation.scoring import match_confusions


@dataclass(frozen=True)
class ConfusionMatrix:
    counts: Mapping[tuple[str, str], int]
    """By true label and predicted label."""

    @cached_property
    def labels(self) -> list[str]:
        labels = {label for pair in self.counts for label in pair}
        return sorted(
            labels, key=lambda label: (label == BACKGROUND_LABEL, make_natural_sort_key(label))
        )

    def get_row(self, true_label: str) -> list[int]:
        """Return the counts of `true_label`, in the order of `labels`."""
        return [self.counts.get((true_label, label), 0) for label in self.labels]


def build_clip_matrix(clips: list[RecordingResult]) -> ConfusionMatrix:
    """Count the true label and the nearest class of each of `clips`."""
    return ConfusionMatrix(
        Counter((clip.true_label, clip.prediction.label) for clip in clips if clip.prediction)
    )


def build_activity_matrix(results: list[RecordingResult]) -> ConfusionMatrix:
    """The counts are whole seconds."""
    confusion = merge_confusions(result.activity_confusion for result in results)
    return ConfusionMatrix({pair: round(seconds) for pair, seconds in confusion.items()})


def build_stream_matrix(streams: list[RecordingResult]) -> ConfusionMatrix:
    """The background row holds false positives, and the background column false negatives."""
    counts = Counter[tuple[str, str]]()
    for stream in streams:
        errors = match_confusions(stream.matches)
        pairs = stream.matches.true_positives + errors.true_positives
        counts.update((span.label, event.label) for event, span in pairs)
        counts.update((span.label, BACKGROUND_LABEL) for span in errors.false_negatives)
        counts.update((BACKGROUND_LABEL, event.label) for event in errors.false_positives)
    return ConfusionMatrix(counts)
