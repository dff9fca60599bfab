"""Adds to a model from a few recordings: the backbone stays, and the head is fitted again."""

from collections.abc import Sequence
from dataclasses import replace

import msgspec
import numpy as np

from kinedge.errors import KinedgeError
from kinedge.labels import BACKGROUND_LABEL
from kinedge.model.file import Model
from kinedge.model.manifest import GraphSignature, Manifest
from kinedge.recognition.sensitivity import scale_odds
from kinedge.runtimes.factory import open_runtime
from kinedge.skeletons.frames import Floats
from kinedge_export.array_api import Array, as_float32
from kinedge_export.augmentation.batch_generator import BatchGenerator
from kinedge_export.augmentation.config import AugmentationConfig
from kinedge_export.augmentation.motion_prior import load_motion_prior
from kinedge_export.augmentation.sample_pool import LabelSet, build_sample_pool
from kinedge_export.datasets.annotations import LabeledRecording
from kinedge_export.datasets.sequences import PoseSequence, extract_sequences
from kinedge_export.graphs.assembly import extract_backbone
from kinedge_export.graphs.parity import run_graph
from kinedge_export.models.embedding_bank import EmbeddingBank, concatenate_banks, decode_bank
from kinedge_export.models.prototype_head import fit_prototypes
from kinedge_export.training.config import TeachConfig, TrainingConfig
from kinedge_export.training.export import (
    MAX_LABEL_COUNT,
    ModelParts,
    compute_median_durations,
    export_model,
)
from kinedge_export.training.hard_negative_mining import embed_batches, fit_draft_head

MAX_TEACH_COUNT = 200
"""How often one model can be taught. No taught row is ever removed from its bank."""


def teach(
    model: Model,
    label: str,
    samples: Sequence[LabeledRecording],
    *,
    lasting: bool = False,
    either_side: bool = False,
    config: TrainingConfig = TrainingConfig(),  # noqa: B008 (it is frozen)
) -> Model:
    """Return `model` with `samples` as examples of `label`: a new one, a known one, or `none`."""
    bank = _load_bank(model)
    _check_label(model.manifest, label)
    activities = {*model.manifest.lasting, *[label] * (lasting and label != BACKGROUND_LABEL)}
    sequences = [each for sample in samples for each in _extract_sequences(sample, activities)]
    manifest = _extend_manifest(
        model.manifest, label, sequences, activities, either_side, config.teach
    )
    labels = LabelSet(manifest.labels, manifest.lasting, manifest.training.either_side)
    rng = np.random.default_rng(int(bank.taught_groups.max()))
    augmentation = _configure_augmentation(label, config)
    pool = build_sample_pool(sequences, labels, load_motion_prior(), augmentation, rng)
    generator = BatchGenerator(pool, augmentation, rng)
    runtime = open_runtime("litert", model.files)

    def embed(joints: Floats, visibility_mask: Floats) -> Array:
        return run_graph(runtime, model.manifest, joints, visibility_mask)[1]

    was_background = bank.classes == len(model.manifest.labels)
    bank = replace(bank, classes=np.where(was_background, labels.background_class, bank.classes))
    new_rows = embed_batches(embed, generator, config.teach.batch_count)
    bank = _extend_bank(bank, new_rows, labels.background_class, config, rng)
    head = fit_prototypes(bank, len(labels.names), config.head, rng)
    is_added = np.isin([*labels.names, BACKGROUND_LABEL], manifest.training.added)
    head = replace(head, class_weights=as_float32(np.where(is_added, config.teach.added_weight, 1)))

    def create_manifest(signature: GraphSignature) -> Manifest:
        return msgspec.structs.replace(manifest, graphs={"step": signature})

    parts = ModelParts(extract_backbone(model.files["step.onnx"]), embed, head, bank)
    return export_model(parts, create_manifest, generator)


def _load_bank(model: Model) -> EmbeddingBank:
    bank = decode_bank(model.files)
    if bank is None:
        raise KinedgeError(
            f"{model.name}: a model of the recipe {model.manifest.training.recipe!r} has no "
            "prototypes, so it can't be taught. Train it again with the new recordings."
        )
    if bank.taught_groups.max() >= MAX_TEACH_COUNT:
        raise KinedgeError(
            f"{model.name}: it has been taught {MAX_TEACH_COUNT} times, which is the limit. "
            "Train it again with all the recordings."
        )
    return bank


def _configure_augmentation(label: str, config: TrainingConfig) -> AugmentationConfig:
    augmentation = config.augmentation.scale_negatives(config.teach.negative_fraction)
    if label != BACKGROUND_LABEL:
        return augmentation
    # Generated motion can't be masked without examples, so it may be an instance of a label.
    return replace(augmentation, scenes=replace(augmentation.scenes, background_weight=0))


def _extend_bank(
    bank: EmbeddingBank,
    new_rows: EmbeddingBank,
    background_class: int,
    config: TrainingConfig,
    rng: np.random.Generator,
) -> EmbeddingBank:
    """Add the new examples, and the new background that fires, as one taught group."""
    new_rows = replace(
        new_rows, taught_groups=new_rows.taught_groups + bank.taught_groups.max() + 1
    )
    examples = new_rows[new_rows.classes != background_class]
    examples = examples[rng.permutation(len(examples))[: config.teach.row_count]]
    bank = concatenate_banks(bank, examples)
    background = new_rows[new_rows.classes == background_class]
    scores = fit_draft_head(bank, background_class, config.head, rng).score_rows(
        background.embeddings
    )
    # The recordings of one label can't tell whether another label's score is wrong.
    errors = scores[:, examples.classes[0]] if len(examples) else scores.sum(axis=-1)
    order = np.argsort(rng.exponential(size=len(errors)) / (errors + 1e-4))
    return concatenate_banks(bank, background[order[: config.teach.row_count]])


def _extract_sequences(sample: LabeledRecording, activities: set[str]) -> list[PoseSequence]:
    sequences = extract_sequences(sample, activities)
    if not sequences:
        raise KinedgeError(
            f"{sample.path}: nobody is seen in it. Record it again, with both shoulders in view."
        )
    return sequences


def _check_label(manifest: Manifest, label: str) -> None:
    for known_label in manifest.labels:
        if known_label != label and known_label.casefold() == label.casefold():
            raise KinedgeError(f"The model spells {label!r} as {known_label!r}. Use that spelling.")
    if len({*manifest.labels, label} - {BACKGROUND_LABEL}) > MAX_LABEL_COUNT:
        raise KinedgeError(f"The model already has {MAX_LABEL_COUNT} labels, which is the limit.")


def _extend_manifest(
    manifest: Manifest,
    label: str,
    sequences: Sequence[PoseSequence],
    activities: set[str],
    either_side: bool,
    config: TeachConfig,
) -> Manifest:
    update, training = msgspec.structs.replace, manifest.training
    training = update(training, taught=tuple(dict.fromkeys([*training.taught, label])))
    if label == BACKGROUND_LABEL:
        return update(manifest, training=training)
    labels = tuple(dict.fromkeys([*manifest.labels, label]))
    count = training.examples.get(label, 0) + sum(len(each.annotations) for each in sequences)
    training = update(
        training,
        added=training.added if label in manifest.labels else (*training.added, label),
        examples=training.examples | {label: count},
        either_side=tuple(sorted({*training.either_side, *[label] * either_side})),
    )
    outputs = manifest.step.outputs | {"scores": (-1, 1, len(labels))}
    threshold = round(scale_odds(config.added_threshold, config.added_weight), 3)
    return update(
        manifest,
        labels=labels,
        lasting=tuple(sorted(activities)),
        thresholds={label: threshold} | manifest.thresholds,
        durations=compute_median_durations(sequences) | manifest.durations,
        training=training,
        graphs={"step": update(manifest.step, outputs=outputs)},
    )
