"""Trains the TCN encoder to detect that an action has just been completed."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from kinedge.skeletons.frames import Floats
from kinedge_export.array_api import concat_features
from kinedge_export.augmentation.batch_generator import Batch
from kinedge_export.augmentation.targets import IGNORE_INDEX
from kinedge_export.descriptors.selection import Selection
from kinedge_export.models import tcn
from kinedge_export.models.backbone import Backbone, Weights, compute_features
from kinedge_export.models.streaming_state import StreamingState
from kinedge_export.training.config import EncoderConfig
from kinedge_export.training.optimizer import Optimizer, compute_cross_entropy

_RECONSTRUCTED_BONES = np.array([1, 4, 5, 6, 7, 8, 10])  # the trunk, the arms and the thighs
_PROGRESS_LABEL_WEIGHT = 1.5
_POSE_OUTPUT_SCALE = 0.7  # about the range of a direction around its mean
_DECAY_FRACTION = 0.75  # of each stage, over which the learning rate falls to zero


class _Inputs(NamedTuple):
    joints: Any
    visibility_mask: Any
    allowed_classes: Any
    progress_targets: Any
    directions: Any
    dropout_mask: Any


class EncoderTrainer:
    """Trains from `initial_weights`, for stages of `stage_batch_counts` batches."""

    def __init__(
        self,
        selection: Selection,
        initial_weights: Weights,
        class_count: int,
        stage_batch_counts: Sequence[int],
        config: EncoderConfig,
        rng: np.random.Generator,
    ) -> None:
        self._selection, self._config, self._rng = selection, config, rng
        weights = dict(initial_weights)
        self._normalization = weights.pop("normalization")
        pose_size = 3 * len(_RECONSTRUCTED_BONES) * len(config.reconstruction_lag_steps)
        weights["readout"] = np.zeros((tcn.WIDTH + 1, 2 * class_count + pose_size), np.float32)
        transformation = _create_transformation(stage_batch_counts, config)
        self._optimizer = Optimizer(self._compute_losses, weights, transformation)
        self._pending: tuple[Batch, jax.Array] | None = None

    def train_batch(self, batch: Batch) -> None:
        """Start one update, and pass the losses of the previous one to its negatives."""
        dropout, stride = self._config.feature_dropout, self._config.output_stride_steps
        is_kept = (
            self._rng.random((len(batch.joints), 1, len(self._normalization["mean"]))) > dropout
        )
        inputs = _Inputs(
            batch.joints,
            batch.visibility_mask,
            batch.allowed_classes[:, ::stride],
            batch.progress_targets[:, ::stride],
            batch.directions[:, :, _RECONSTRUCTED_BONES],
            is_kept.astype(np.float32) / (1 - dropout),
        )
        previous, self._pending = self._pending, (batch, self._optimizer.update_weights(inputs))
        if previous:
            previous_batch, losses = previous
            previous_batch.record_losses(np.asarray(losses)[0].repeat(stride, axis=1))

    def get_backbone(self) -> Backbone:
        """Return the encoder as trained so far."""
        weights = {**self._optimizer.get_weights(), "normalization": self._normalization}
        return Backbone(self._selection, tcn.encode_features, weights)

    def _compute_losses(self, weights: Weights, inputs: _Inputs) -> jax.Array:
        """Return the detection loss and the auxiliary loss, shaped (2, streams, strided steps)."""
        config, state, mean = self._config, StreamingState(), self._normalization["mean"]
        features = compute_features(self._selection, inputs.joints, inputs.visibility_mask, state)
        hidden = tcn.encode_features(
            {**weights, "normalization": self._normalization},
            (features - mean) * inputs.dropout_mask + mean,
            state,
            config.output_stride_steps,
        )
        class_count = inputs.allowed_classes.shape[-1]
        outputs = hidden @ weights["readout"][1:] + weights["readout"][0]
        logits, progress_logits, poses = jnp.split(outputs, [class_count, 2 * class_count], axis=-1)

        progress = inputs.progress_targets[..., None]
        allowed_progress = (progress == jnp.arange(class_count)) | (progress == IGNORE_INDEX)
        progress_loss = compute_cross_entropy(
            progress_logits, allowed_progress, _PROGRESS_LABEL_WEIGHT
        )
        directions = inputs.directions.reshape(*inputs.directions.shape[:2], -1)
        history = state.delay_values(
            directions - directions.mean(axis=(0, 1)), config.reconstruction_lag_steps
        )
        expected = concat_features([past[:, :: config.output_stride_steps] for past in history])
        auxiliary_loss = (
            config.progress_loss_weight * progress_loss
            + config.reconstruction_loss_weight
            * jnp.square(_POSE_OUTPUT_SCALE * poses - jnp.asarray(expected)).mean(axis=-1)
        )
        detection_loss = compute_cross_entropy(logits, inputs.allowed_classes, config.label_weight)
        return jnp.stack([detection_loss, auxiliary_loss])


def _create_transformation(
    stage_batch_counts: Sequence[int], config: EncoderConfig
) -> optax.GradientTransformation:
    schedule = optax.join_schedules(
        [_create_stage_schedule(count, config) for count in stage_batch_counts],
        np.cumsum(stage_batch_counts[:-1]).tolist(),
    )

    def get_group(path: Any, _: Floats) -> str:
        return "muon" if path[-1].key == "matrix" else "adam"

    # Muon needs about half the batches that Adam does, but suits hidden matrices only.
    return optax.partition(
        {
            "muon": optax.contrib.muon(schedule, beta=0.9, weight_decay=config.weight_decay),
            "adam": optax.adam(lambda step: schedule(step) / 4, b2=0.98),
        },
        partial(jax.tree.map_with_path, get_group),
    )


def _create_stage_schedule(batch_count: int, config: EncoderConfig) -> optax.Schedule:
    """Return a warm-up and a decay to zero, so that each stage ends on a usable network."""
    decay_count = max(round(_DECAY_FRACTION * batch_count), 1)
    warmup = optax.linear_schedule(0, 1, config.warmup_batches)
    decay = optax.linear_schedule(config.learning_rate, 0, decay_count, batch_count - decay_count)
    return lambda step: warmup(step + 1) * decay(step)
