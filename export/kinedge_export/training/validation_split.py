"""Chooses the recordings that a first model must not see, so that it can be evaluated on them."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kinedge.labels import BACKGROUND_LABEL
from kinedge_export.datasets.annotations import LabeledRecording
from kinedge_export.datasets.sequences import PoseSequence

_SUBJECT_FRACTION = 0.25
# The largest fraction of any label's examples that may be held out.
_MAX_FRACTION_BY_SUBJECT, _MAX_FRACTION_BY_RECORDING = 0.6, 0.34


class ValidationSplit(NamedTuple):
    """What is held out."""

    samples: list[LabeledRecording]
    subjects: list[str]
    """Empty when single recordings are held out, because no subject can be."""


def split_validation(
    samples: Sequence[LabeledRecording], sequences: Sequence[PoseSequence], seed: int
) -> ValidationSplit:
    """Return about a quarter of the subjects, or else a third of each label's recordings."""
    rng = np.random.default_rng(seed)
    counts_by_path = {sample.path: Counter[str]() for sample in samples}
    for sequence in sequences:
        counts_by_path[sequence.path].update(
            annotation.label for annotation in sequence.annotations
        )
    total_counts, held_out_counts = sum(counts_by_path.values(), Counter[str]()), Counter[str]()

    def try_hold_out(group: Sequence[LabeledRecording], max_fraction: float) -> bool:
        counts = sum((counts_by_path[sample.path] for sample in group), Counter[str]())
        for label, count in counts.items():
            if held_out_counts[label] + count > max_fraction * total_counts[label]:
                return False
        held_out_counts.update(counts)
        return bool(counts)

    candidates = sorted(
        {sample.subject for sample in samples if sample.subject and counts_by_path[sample.path]}
    )
    subject_count = max(1, round(_SUBJECT_FRACTION * len(candidates)))
    subjects: list[str] = []
    for subject in (candidates[index] for index in rng.permutation(len(candidates))):
        group = [sample for sample in samples if sample.subject == subject]
        if len(subjects) < subject_count and try_hold_out(group, _MAX_FRACTION_BY_SUBJECT):
            subjects.append(subject)
    if subjects:
        return ValidationSplit(
            [sample for sample in samples if sample.subject in subjects], subjects
        )
    shuffled = [samples[index] for index in rng.permutation(len(samples))]
    labeled = [sample for sample in shuffled if try_hold_out([sample], _MAX_FRACTION_BY_RECORDING)]
    background = [
        sample
        for sample in shuffled
        if all(span.label == BACKGROUND_LABEL for span in sample.spans)
    ]
    return ValidationSplit(labeled + background[1::4], [])


def is_subject_multiple(sample: LabeledRecording, divisor: int) -> bool:
    """Return whether the subject of `sample` is a number that is divisible by `divisor`."""
    subject = sample.subject or ""
    return subject.isdecimal() and int(subject) % divisor == 0
