"""From labeled recordings to a calibrated, exported model."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from importlib.metadata import version
from typing import NamedTuple

import numpy as np

from kinedge.errors import KinedgeError
from kinedge.labels import BACKGROUND_LABEL
from kinedge.model.file import Model
from kinedge.model.manifest import GraphSignature, Manifest, SpotterConfig, TrainingMetadata
from kinedge.skeletons.resampling import DEFAULT_RATE_HZ
from kinedge_export.augmentation.background_source import extract_motions, split_background
from kinedge_export.augmentation.batch_generator import BatchGenerator
from kinedge_export.augmentation.motion_prior import load_motion_prior
from kinedge_export.augmentation.sample_pool import LabelSet, build_sample_pool
from kinedge_export.datasets.annotations import LabeledRecording
from kinedge_export.datasets.sequences import MIN_STEP_COUNT, PoseSequence, extract_sequences
from kinedge_export.descriptors.selection import Selection
from kinedge_export.evaluation.evaluate import Evaluation, evaluate_model
from kinedge_export.training.calibration import (
    Calibration,
    calibrate_thresholds,
    score_background,
    score_mirror_images,
)
from kinedge_export.training.config import TrainingConfig
from kinedge_export.training.export import MAX_LABEL_COUNT, compute_median_durations, export_model
from kinedge_export.training.recipes import RECIPES, RecipeContext, TrainingStage
from kinedge_export.training.validation_split import ValidationSplit, split_validation

type ProgressCallback = Callable[[str, float], None]
"""Receives the name of the current stage, and the completed fraction of all the work."""

_SPOTTER_CONFIG = SpotterConfig(protected_score=0.88)
_MIN_EFFORT = 0.2


@dataclass(frozen=True)
class TrainingOptions:
    """What a user chooses."""

    recipe: str = "default"
    lasting: tuple[str, ...] = ()
    """The labels that are activities."""
    either_side: tuple[str, ...] = ()
    seed: int = 0
    selection: Selection = field(default_factory=Selection)
    batch_count: int | None = None
    """By default it grows with the number of examples."""
    background: Sequence[LabeledRecording] = ()
    """Recorded motion to train against, besides the motion prior. Its labels are ignored."""
    config: TrainingConfig = field(default_factory=TrainingConfig)


class TrainingResult(NamedTuple):
    """The model, and what `diagnostics` reports on."""

    model: Model
    calibration: Calibration
    sequences: list[PoseSequence]
    split: ValidationSplit
    validation: Evaluation | None
    """The first model's results on the held-out recordings."""


def train(
    samples: Sequence[LabeledRecording],
    options: TrainingOptions,
    on_progress: ProgressCallback = lambda *_: None,
) -> TrainingResult:
    """Train without some of `samples` and evaluate on those, then continue with all of them."""
    on_progress("Preparing", 0)
    sequences = [each for sample in samples for each in extract_sequences(sample, options.lasting)]
    counts = Counter(each.label for sequence in sequences for each in sequence.annotations)
    _check_inputs(options, samples, counts)
    if len({sequence.subject for sequence in sequences if sequence.annotations}) < 2:
        options = replace(options, config=options.config.adapt_to_single_subject())
    split = split_validation(samples, sequences, options.seed)
    batch_count = options.batch_count or _choose_batch_count(counts, options.config)
    first_count = round(options.config.validation_stage_fraction * batch_count)
    stages = (first_count, batch_count - first_count) if split.samples else (batch_count,)
    run, validation = _TrainingRun(options, sequences, counts, stages, on_progress), None
    if split.samples:
        held_out = {sample.path for sample in split.samples}
        model, _ = run.train_stage(
            "Learning", [each for each in sequences if each.path not in held_out]
        )
        validation = evaluate_model(model, split.samples)
    model, calibration = run.train_stage("Learning from all recordings", sequences)
    return TrainingResult(model, calibration, sequences, split, validation)


class _TrainingRun:
    def __init__(
        self,
        options: TrainingOptions,
        sequences: Sequence[PoseSequence],
        example_counts: Counter[str],
        stage_batch_counts: tuple[int, ...],
        on_progress: ProgressCallback,
    ) -> None:
        self._options, self._sequences, self._example_counts = options, sequences, example_counts
        self._labels = LabelSet(tuple(sorted(example_counts)), options.lasting, options.either_side)
        self._rng = np.random.default_rng(options.seed)
        unlabeled = [replace(sample, spans=()) for sample in options.background]
        recorded = [each for sample in unlabeled for each in extract_sequences(sample)]
        self._training_background, self._calibration_background = split_background(
            load_motion_prior(), extract_motions(recorded) if options.background else []
        )
        context = RecipeContext(
            options.selection, len(example_counts), stage_batch_counts, options.config, self._rng
        )
        self._recipe = RECIPES[options.recipe](context)
        self._stage_batch_counts, self._stage_index = stage_batch_counts, 0
        self._on_progress = on_progress

    def train_stage(
        self, name: str, sequences: Sequence[PoseSequence]
    ) -> tuple[Model, Calibration]:
        """Run the next stage on `sequences`, and return its exported and calibrated model."""
        config, rng, counts = self._options.config, self._rng, self._stage_batch_counts
        batch_count, completed = counts[self._stage_index], sum(counts[: self._stage_index])
        self._stage_index += 1

        def report_progress(fraction: float) -> None:
            self._on_progress(name, (completed + fraction * batch_count) / sum(counts))

        report_progress(0)
        effort = float(np.clip(batch_count / config.full_effort_batch_count, _MIN_EFFORT, 1))
        augmentation = config.augmentation.scale_negatives(effort)
        pool = build_sample_pool(
            sequences, self._labels, self._training_background, augmentation, rng
        )
        generator = BatchGenerator(pool, augmentation, rng)
        parts = self._recipe.train_stage(
            TrainingStage(generator, batch_count, effort, report_progress)
        )
        model = export_model(parts, partial(self._create_manifest, parts.descriptors), generator)

        self._on_progress("Calibrating", (completed + batch_count) / sum(counts))
        hours = effort * config.calibration.background_hours
        streams = score_background(
            model, pool, self._calibration_background, hours, augmentation, rng
        )
        calibration = calibrate_thresholds(
            streams,
            model.manifest,
            self._labels.names,
            config.calibration,
            score_mirror_images(model, pool),
        )
        return calibration.apply_thresholds(model), calibration

    def _create_manifest(self, descriptors: tuple[str, ...], signature: GraphSignature) -> Manifest:
        options, labels = self._options, self._labels.names
        return Manifest(
            labels=labels,
            lasting=options.lasting,
            rate=DEFAULT_RATE_HZ,
            thresholds=dict.fromkeys(labels, options.config.calibration.activity_threshold),
            durations=compute_median_durations(self._sequences),
            spotter=_SPOTTER_CONFIG,
            corrects_faults=True,
            subjects=tuple(sorted({each.subject for each in self._sequences if each.subject})),
            training=TrainingMetadata(
                recipe=options.recipe,
                seed=options.seed,
                kinedge=version("kinedge"),
                examples=dict(self._example_counts),
                either_side=options.either_side,
                descriptors=descriptors,
            ),
            graphs={"step": signature},
        )


def _choose_batch_count(example_counts: Counter[str], config: TrainingConfig) -> int:
    count = min(example_counts.total(), config.max_counted_examples_per_label * len(example_counts))
    return max(config.min_batch_count, round(config.batches_per_root_example * count**0.5))


def _check_inputs(
    options: TrainingOptions, samples: Sequence[LabeledRecording], example_counts: Counter[str]
) -> None:
    if options.recipe not in RECIPES:
        raise KinedgeError(
            f"--recipe: there is no recipe {options.recipe!r}. Choose {', '.join(RECIPES)}."
        )
    for sample in samples:
        for span in sample.spans:
            if span.label != BACKGROUND_LABEL and span.label not in example_counts:
                raise KinedgeError(
                    f"{sample.path}: nobody is seen for {MIN_STEP_COUNT} steps of "
                    f"{span.label!r}, here or in any other recording. Record it again, "
                    "with both shoulders and the arms in view."
                )
    if not 0 < len(example_counts) <= MAX_LABEL_COUNT:
        raise KinedgeError(
            f"The data has {len(example_counts)} labels besides `{BACKGROUND_LABEL}`. "
            f"Give it 1 to {MAX_LABEL_COUNT}."
        )
    for option, labels in (("--lasting", options.lasting), ("--either-side", options.either_side)):
        if unknown_labels := sorted(set(labels) - set(example_counts)):
            raise KinedgeError(
                f"{option}: the data has no label {unknown_labels[0]!r}. "
                f"Choose from {', '.join(sorted(example_counts))}."
            )
