"""Fills an embedding bank from augmented streams, favoring background that causes false events."""

from collections.abc import Callable
from dataclasses import replace
from math import ceil

import numpy as np

from kinedge.skeletons.frames import Floats
from kinedge_export.array_api import Array, as_float32
from kinedge_export.augmentation.batch_generator import BatchGenerator
from kinedge_export.augmentation.targets import IGNORE_INDEX
from kinedge_export.models.embedding_bank import (
    EmbeddingBank,
    concatenate_banks,
    get_rows_per_label,
)
from kinedge_export.models.prototype_head import HeadConfig, PrototypeHead, fit_prototypes

type Embedder = Callable[[Floats, Floats], Array]
"""Maps joints and their visibility mask to embeddings (streams, steps, width)."""

_STREAM_COUNT, _STEP_COUNT = 24, 160
_BATCH_COUNT = 40
_EXTRA_BATCH_COUNT = 15  # plus one per label, while the labels have too few rows
_EASY_NEGATIVE_WEIGHT = 0.04  # of background with no score, where a certain false event has 1


def embed_batches(embed: Embedder, generator: BatchGenerator, batch_count: int) -> EmbeddingBank:
    """Return the embedding at each step that has exactly one correct class."""
    banks = []
    for _ in range(batch_count):
        batch = generator.generate_batch(_STREAM_COUNT, _STEP_COUNT)
        has_target = batch.targets != IGNORE_INDEX
        embeddings = as_float32(embed(batch.joints, batch.visibility_mask))
        banks.append(EmbeddingBank.from_rows(embeddings[has_target], batch.targets[has_target]))
    return concatenate_banks(*banks)


def build_bank(
    embed: Embedder,
    generator: BatchGenerator,
    config: HeadConfig,
    rng: np.random.Generator,
    effort: float = 1.0,
) -> EmbeddingBank:
    """Return a bounded bank whose background is mostly what a draft head would fire on.

    `effort`, from 0 to 1, scales the amount of motion that is searched.
    """
    background = generator.pool.labels.background_class
    banks = [embed_batches(embed, generator, ceil(effort * _BATCH_COUNT))]
    counts = np.bincount(banks[0].classes, minlength=background + 1)[:background]
    for _ in range(_EXTRA_BATCH_COUNT + background):
        if counts.min() > 0 and np.median(counts) >= effort * get_rows_per_label(background):
            break
        extra = embed_batches(embed, generator, 1)
        banks.append(extra[extra.classes != background])
        counts += np.bincount(banks[-1].classes, minlength=background)
    rows = concatenate_banks(*banks)
    draft = fit_draft_head(rows.subsample_rows(background, rng), background, config, rng)
    scores = draft.score_rows(rows.embeddings).sum(axis=-1)
    weights = np.where(rows.classes == background, _EASY_NEGATIVE_WEIGHT + scores, 1)
    return rows.subsample_rows(background, rng, weights)


def fit_draft_head(
    bank: EmbeddingBank, label_count: int, config: HeadConfig, rng: np.random.Generator
) -> PrototypeHead:
    """Return a quickly fitted head, which is only used to find hard negatives."""
    config = replace(config, ldmlt_cycles=0, refinement_step_count=0)
    return fit_prototypes(bank, label_count, config, rng)
