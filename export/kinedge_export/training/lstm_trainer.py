"""Trains Wesonga and Park's network: egocentric limb angles, two LSTM layers and a softmax.

Theirs processes each window from a zero state. This one keeps its state from step to step, so
that its cost per step is constant, and it has a target at every step of a window.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import jax
import numpy as np
import optax
from numpy.typing import NDArray

from kinedge.skeletons.frames import Floats
from kinedge.skeletons.joints import CORE_JOINTS
from kinedge_export.array_api import Array, as_float32
from kinedge_export.augmentation.batch_generator import Batch
from kinedge_export.descriptors.selection import DESCRIPTORS, Selection
from kinedge_export.models import lstm
from kinedge_export.models.backbone import Backbone, Weights, compute_features, init_dense_layer
from kinedge_export.models.streaming_state import StreamingState
from kinedge_export.training.config import LstmConfig
from kinedge_export.training.optimizer import Optimizer, compute_cross_entropy

_DECAY_FRACTION = 0.5  # of each stage, over which the learning rate falls to zero


class LstmTrainer:
    """Uses the egocentric angles alone, unless `selection` names descriptors of its own."""

    def __init__(
        self, selection: Selection, class_count: int, config: LstmConfig, rng: np.random.Generator
    ) -> None:
        if selection.descriptors == DESCRIPTORS:
            selection = replace(selection, descriptors=("egocentric",))
        self._selection, self._config, self._rng = selection, config, rng
        pose = np.ones((1, 1, len(CORE_JOINTS), 3), np.float32)
        input_sizes = self._compute_inputs(pose, pose[..., 0]).shape[-1], config.unit_count
        weights = {
            "layers": [lstm.init_lstm_layer(size, config.unit_count, rng) for size in input_sizes],
            "readout": init_dense_layer(config.unit_count, class_count, rng),
        }
        adam = optax.chain(optax.clip_by_global_norm(1.0), optax.adam(config.learning_rate))
        self._optimizer = Optimizer(self._compute_loss, weights, adam)
        self._replay: deque[tuple[Floats, NDArray[np.bool_]]] = deque(
            maxlen=config.replay_batch_count * config.stream_count
        )

    def train_batch(self, batch: Batch, stage_progress: float) -> None:
        """Add `batch` to the replay buffer and take a few steps. `stage_progress` is 0 to 1."""
        inputs = self._compute_inputs(batch.joints, batch.visibility_mask)
        self._replay.extend(zip(inputs, batch.allowed_classes, strict=True))
        scale = min(1.0, (1 - stage_progress) / _DECAY_FRACTION)
        for _ in range(self._config.updates_per_batch):
            indices = self._rng.integers(len(self._replay), size=self._config.stream_count)
            columns = zip(*(self._replay[index] for index in indices), strict=True)
            self._optimizer.update_weights([np.stack(column, axis=1) for column in columns], scale)

    def get_backbone(self) -> Backbone:
        """Return the LSTM layers as trained so far."""
        return Backbone(self._selection, lstm.encode_features, self._optimizer.get_weights())

    def get_head(self) -> Callable[[Array], Array]:
        """Return the softmax as trained so far."""
        return partial(lstm.compute_softmax_scores, self._optimizer.get_weights()["readout"])

    def _compute_inputs(self, joints: Floats, visibility_mask: Floats) -> Floats:
        features = compute_features(self._selection, joints, visibility_mask, StreamingState())
        return as_float32(lstm.center_features(features))

    def _compute_loss(self, weights: Weights, batch: list[jax.Array]) -> jax.Array:
        values: Array = batch[0]
        for layer in weights["layers"]:
            values = lstm.run_lstm_sequence(layer, values)
        logits = values @ weights["readout"]["matrix"] + weights["readout"]["bias"]
        loss = compute_cross_entropy(jax.numpy.asarray(logits), batch[1], self._config.label_weight)
        matrices = [leaf for leaf in jax.tree.leaves(weights) if leaf.ndim == 2]
        penalty: jax.Array = optax.tree.norm(matrices, squared=True)
        return loss.mean() + self._config.l2_weight * penalty / 2
