"""The ways to get from augmented streams to a backbone and a head."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Protocol

import jax
import numpy as np

from kinedge.skeletons.frames import Floats
from kinedge_export.array_api import as_float32
from kinedge_export.augmentation.batch_generator import BatchGenerator
from kinedge_export.augmentation.motion_sequence import to_steps
from kinedge_export.descriptors.selection import Selection
from kinedge_export.graphs.assembly import trace_backbone
from kinedge_export.models import shapelet_encoder, tcn
from kinedge_export.models.backbone import Backbone, compute_features
from kinedge_export.models.checkpoint import load_checkpoint
from kinedge_export.models.prototype_head import HeadConfig, fit_prototypes
from kinedge_export.models.streaming_state import StreamingState
from kinedge_export.training.config import TrainingConfig
from kinedge_export.training.encoder_trainer import EncoderTrainer
from kinedge_export.training.export import ModelParts
from kinedge_export.training.hard_negative_mining import build_bank
from kinedge_export.training.lstm_trainer import LstmTrainer

_SAMPLE_STREAM_COUNT, _SAMPLE_STEP_COUNT = 48, 160


@dataclass(frozen=True)
class RecipeContext:
    """What stays the same over the stages of one run."""

    selection: Selection
    label_count: int
    stage_batch_counts: tuple[int, ...]
    config: TrainingConfig
    rng: np.random.Generator


@dataclass(frozen=True)
class TrainingStage:
    """The data and length of one stage."""

    generator: BatchGenerator
    batch_count: int
    effort: float
    """From 0 to 1. It scales the work that doesn't depend on `batch_count`."""
    on_progress: Callable[[float], None]

    def track_batches(self) -> Iterator[float]:
        """Yield, and report, the completed fraction of the stage before each batch."""
        for index in range(self.batch_count):
            self.on_progress(index / self.batch_count)
            yield index / self.batch_count


class Recipe(Protocol):
    """Each call of `train_stage` continues from the previous one."""

    def train_stage(self, stage: TrainingStage) -> ModelParts:
        """Train for `stage.batch_count` batches, and return the result."""


class TcnRecipe:
    """The causal encoder, then LDMLT and prototypes."""

    def __init__(self, context: RecipeContext) -> None:
        self._context = context
        self._trainer: EncoderTrainer | None = None

    def train_stage(self, stage: TrainingStage) -> ModelParts:
        self._trainer = self._trainer or self._create_trainer(stage.generator)
        config = self._context.config.encoder
        for _ in stage.track_batches():
            self._trainer.train_batch(
                stage.generator.generate_batch(config.stream_count, to_steps(config.stream_seconds))
            )
        return _fit_head(
            self._trainer.get_backbone(), stage, self._context.config.head, self._context.rng
        )

    def _create_trainer(self, generator: BatchGenerator) -> EncoderTrainer:
        context, config = self._context, self._context.config.encoder
        if context.selection == Selection():
            weights = load_checkpoint()
            config = replace(config, learning_rate=config.fine_tuning_rate)
        else:  # the pretrained encoder reads the default descriptors
            weights = tcn.init_weights(sample_features(context.selection, generator), context.rng)
        return EncoderTrainer(
            context.selection,
            weights,
            context.label_count + 1,
            context.stage_batch_counts,
            config,
            context.rng,
        )


class ShapeletRecipe:
    """Pooled matches of descriptor segments, then LDMLT and prototypes."""

    def __init__(self, context: RecipeContext) -> None:
        self._context = context

    def train_stage(self, stage: TrainingStage) -> ModelParts:
        context, config = self._context, self._context.config.shapelets
        augmentation = config.augmentation
        # Shapelets should describe the labels, so they are fitted without negatives.
        scenes = replace(augmentation.scenes, background_weight=0, hard_negative_weight=0)
        generator = BatchGenerator(
            stage.generator.pool, replace(augmentation, scenes=scenes), context.rng
        )
        weights = shapelet_encoder.fit_weights(sample_features(context.selection, generator))
        backbone = Backbone(context.selection, shapelet_encoder.encode_features, weights)
        generator = BatchGenerator(stage.generator.pool, augmentation, context.rng)
        parts = _fit_head(backbone, replace(stage, generator=generator), config.head, context.rng)
        stage.on_progress(1.0)
        return parts


class LstmRecipe:
    """Wesonga and Park's LSTM and its softmax."""

    def __init__(self, context: RecipeContext) -> None:
        self._config = context.config.lstm
        self._trainer = LstmTrainer(
            context.selection, context.label_count + 1, self._config, context.rng
        )

    def train_stage(self, stage: TrainingStage) -> ModelParts:
        shape = self._config.stream_count, to_steps(self._config.stream_seconds)
        for progress in stage.track_batches():
            self._trainer.train_batch(stage.generator.generate_batch(*shape), progress)
        backbone = self._trainer.get_backbone()
        graph = trace_backbone(backbone.run_step, backbone.compute_state_size())
        return ModelParts(
            graph,
            backbone.embed_streams,
            self._trainer.get_head(),
            None,
            backbone.selection.descriptors,
        )


RECIPES: dict[str, Callable[[RecipeContext], Recipe]] = {
    "default": TcnRecipe,
    "plain": ShapeletRecipe,
    "lstm": LstmRecipe,
}


def sample_features(selection: Selection, generator: BatchGenerator) -> Floats:
    """Return the descriptors of some generated streams, shaped (steps, features)."""
    batch = generator.generate_batch(_SAMPLE_STREAM_COUNT, _SAMPLE_STEP_COUNT)
    features = compute_features(selection, batch.joints, batch.visibility_mask, StreamingState())
    return as_float32(features).reshape(-1, features.shape[-1])


def _fit_head(
    backbone: Backbone, stage: TrainingStage, config: HeadConfig, rng: np.random.Generator
) -> ModelParts:
    bank = build_bank(jax.jit(backbone.embed_streams), stage.generator, config, rng, stage.effort)
    head = fit_prototypes(bank, len(stage.generator.pool.labels.names), config, rng)
    graph = trace_backbone(backbone.run_step, backbone.compute_state_size())
    return ModelParts(graph, backbone.embed_streams, head, bank, backbone.selection.descriptors)
