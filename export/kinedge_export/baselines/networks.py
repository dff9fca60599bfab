"""Warchoł and Kapuściński's two neural classifiers: an FCN and a bidirectional LSTM."""

from collections.abc import Callable, Iterator

import jax
import jax.numpy as jnp
import numpy as np
import optax

from kinedge.skeletons.motion import interpolate_steps
from kinedge_export.array_api import FloatArray, as_float32
from kinedge_export.baselines.features import ClipFeatures, Labels
from kinedge_export.models.backbone import Weights, init_dense_layer
from kinedge_export.models.lstm import init_lstm_layer, run_lstm_sequence
from kinedge_export.training.optimizer import Optimizer

type _Batch = tuple[FloatArray, Labels]

FCN_EPOCHS, BILSTM_EPOCHS = 2000, 500
_FRAME_COUNT = 32  # the paper does not say how clips get a common length
_LEARNING_RATE = 0.001
_FCN_BATCH_SIZE, _BILSTM_BATCH_SIZE = 16, 45
_FCN_FILTERS = ((128, 8), (256, 5), (128, 3))  # count and width (Wang, Yan and Oates 2017)
# Any decrease of the loss counts as an improvement, but optax requires a positive tolerance.
_FCN_SCHEDULE = optax.contrib.reduce_on_plateau(factor=0.5, patience=50, rtol=1e-12, min_scale=0.1)
_BILSTM_UNIT_COUNT = 150  # in each direction


def classify_with_fcn(
    train_set: ClipFeatures, test_set: ClipFeatures, epochs: int, on_epoch: Callable[[], None]
) -> Labels:
    """Train an FCN, and predict `test_set` with the weights of the lowest training loss."""
    rng = np.random.default_rng(0)
    examples = _resample_clips(train_set)
    layers, channel_count = [], examples.shape[-1]
    for filter_count, width in _FCN_FILTERS:
        layer = init_dense_layer(width * channel_count, filter_count, rng)
        layers.append({**layer, "gain": np.ones(filter_count, np.float32)})
        channel_count = filter_count
    readout = init_dense_layer(channel_count, int(train_set.labels.max()) + 1, rng)
    best_weights: Weights = {"layers": layers, "readout": readout}
    optimizer = Optimizer(_make_loss(_compute_fcn_logits), best_weights, optax.adam(_LEARNING_RATE))
    schedule, update_schedule = _FCN_SCHEDULE.init(best_weights), jax.jit(_FCN_SCHEDULE.update)
    for _ in range(epochs):
        batches = _iterate_batches(examples, train_set.labels, _FCN_BATCH_SIZE, rng)
        scale = float(schedule.scale)
        loss = np.mean([optimizer.update_weights(batch, scale) for batch in batches])
        if loss < schedule.best_value:
            best_weights = optimizer.get_weights()
        schedule = update_schedule(None, schedule, value=loss)[1]
        on_epoch()
    all_clips = np.concatenate([examples, _resample_clips(test_set)])
    logits = jax.jit(_compute_fcn_logits, static_argnums=2)(best_weights, all_clips, len(examples))
    return np.asarray(np.argmax(logits[len(examples) :], axis=1))


def classify_with_bilstm(
    train_set: ClipFeatures, test_set: ClipFeatures, epochs: int, on_epoch: Callable[[], None]
) -> Labels:
    """Train a bidirectional LSTM, and predict `test_set` with its final weights."""
    rng = np.random.default_rng(0)
    examples = _resample_clips(train_set)
    weights = {
        "forward": init_lstm_layer(examples.shape[-1], _BILSTM_UNIT_COUNT, rng),
        "backward": init_lstm_layer(examples.shape[-1], _BILSTM_UNIT_COUNT, rng),
        "readout": init_dense_layer(2 * _BILSTM_UNIT_COUNT, int(train_set.labels.max()) + 1, rng),
    }
    transformation = optax.chain(optax.clip_by_global_norm(1.0), optax.adam(_LEARNING_RATE))
    optimizer = Optimizer(_make_loss(_compute_bilstm_logits), weights, transformation)
    for _ in range(epochs):
        for batch in _iterate_batches(examples, train_set.labels, _BILSTM_BATCH_SIZE, rng):
            optimizer.update_weights(batch).block_until_ready()
        on_epoch()
    logits = jax.jit(_compute_bilstm_logits)(optimizer.get_weights(), _resample_clips(test_set))
    return np.asarray(np.argmax(logits, axis=1))


def _compute_fcn_logits(
    weights: Weights, values: jax.Array, reference_count: int | None = None
) -> jax.Array:
    """Batch normalization uses the statistics of the first `reference_count` clips, or of all."""
    for layer, (_, width) in zip(weights["layers"], _FCN_FILTERS, strict=True):
        # One matrix product, which XLA runs faster on a CPU than its own convolution.
        padded = jnp.pad(values, ((0, 0), ((width - 1) // 2, width // 2), (0, 0)))
        taps = jnp.concat([padded[:, tap : tap + _FRAME_COUNT] for tap in range(width)], axis=-1)
        rows = taps.reshape(-1, taps.shape[-1]) @ layer["matrix"]
        reference = rows[: reference_count and reference_count * _FRAME_COUNT]
        rows = (rows - reference.mean(axis=0)) * jax.lax.rsqrt(reference.var(axis=0) + 1e-3)
        activations = jax.nn.relu(rows * layer["gain"] + layer["bias"])
        values = activations.reshape(len(values), _FRAME_COUNT, -1)
    return _apply_readout(weights, values.mean(axis=1))


def _compute_bilstm_logits(weights: Weights, values: jax.Array) -> jax.Array:
    steps = values.swapaxes(0, 1)
    forward = run_lstm_sequence(weights["forward"], steps)[-1]
    backward = run_lstm_sequence(weights["backward"], steps[::-1])[-1]
    return _apply_readout(
        weights, jnp.concat([jnp.asarray(forward), jnp.asarray(backward)], axis=-1)
    )


def _apply_readout(weights: Weights, values: jax.Array) -> jax.Array:
    return jnp.asarray(values @ weights["readout"]["matrix"] + weights["readout"]["bias"])


def _make_loss(
    compute_logits: Callable[[Weights, jax.Array], jax.Array],
) -> Callable[[Weights, tuple[jax.Array, jax.Array]], jax.Array]:
    return lambda weights, batch: optax.softmax_cross_entropy_with_integer_labels(
        compute_logits(weights, batch[0]), batch[1]
    ).mean()


def _resample_clips(clips: ClipFeatures) -> FloatArray:
    return np.array(
        [
            interpolate_steps(
                as_float32(frames), np.linspace(0, len(frames) - 1, _FRAME_COUNT, dtype=np.float32)
            )
            for frames in clips.frames
        ]
    )


def _iterate_batches(
    examples: FloatArray, labels: Labels, batch_size: int, rng: np.random.Generator
) -> Iterator[_Batch]:
    """Yield one shuffled epoch, without its last partial batch."""
    batch_size = min(batch_size, len(labels))
    order = rng.permutation(len(labels))[: len(labels) // batch_size * batch_size]
    for rows in order.reshape(-1, batch_size):
        yield examples[rows], labels[rows]
