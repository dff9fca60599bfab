"""The LSTM layer (Hochreiter and Schmidhuber), and the `lstm` recipe's forward pass."""

import jax
import numpy as np

from kinedge.skeletons.joints import CORE_JOINTS
from kinedge_export.array_api import Array, as_float32, clip_values, concat_features, get_namespace
from kinedge_export.models.backbone import Weights, apply_dense_layer, init_dense_layer
from kinedge_export.models.streaming_state import StreamingState

_MAX_CELL_VALUE = 10.0  # a cell could otherwise grow for as long as a person is tracked
_MAX_LOGIT = 40.0  # keeps the softmax within float32


def init_lstm_layer(input_size: int, unit_count: int, rng: np.random.Generator) -> Weights:
    """Return weights whose columns hold the input, forget and output gates, then the candidate."""
    layer = init_dense_layer(input_size, 4 * unit_count, rng)
    layer["bias"][unit_count : 2 * unit_count] = 1
    orthogonal, _ = np.linalg.qr(rng.normal(size=(4 * unit_count, unit_count)))
    return {**layer, "recurrent": orthogonal.T.astype(np.float32)}


def run_lstm_step(layer: Weights, values: Array, hidden: Array, cell: Array) -> tuple[Array, Array]:
    """Return the next hidden state and cell state."""
    return _apply_gates(apply_dense_layer(layer, values) + hidden @ layer["recurrent"], cell)


def run_lstm_sequence(layer: Weights, values: Array) -> Array:
    """Return each hidden state for JAX `values` (steps, examples, inputs), from a zero state."""

    def run_step(state: tuple[Array, Array], inputs: Array) -> tuple[tuple[Array, Array], Array]:
        state = _apply_gates(inputs + state[0] @ layer["recurrent"], state[1])
        return state, state[0]

    zeros: Array = np.zeros((values.shape[1], len(layer["recurrent"])), np.float32)
    return jax.lax.scan(run_step, (zeros, zeros), apply_dense_layer(layer, values))[1]


def center_features(features: Array) -> Array:
    """Return the descriptors without the visibility mask, with angles scaled to −π to π."""
    return (features[..., : -len(CORE_JOINTS)] - 0.5) * (2 * np.pi)


def encode_features(weights: Weights, features: Array, state: StreamingState) -> Array:
    """Return the last layer's hidden states for `features` (people, steps, features)."""
    xp, values = get_namespace(features), center_features(features)
    unit_count = len(weights["layers"][0]["recurrent"])
    zeros = values[:, :1] @ np.zeros((values.shape[-1], 2 * unit_count), np.float32)
    for layer in weights["layers"]:
        previous = state.read_rows(zeros)
        hidden, cell, outputs = previous[..., :unit_count], previous[..., unit_count:], []
        for step in range(values.shape[1]):
            hidden, cell = run_lstm_step(layer, values[:, step : step + 1], hidden, cell)
            outputs.append(hidden)
        state.write_rows(concat_features([hidden, cell]))
        values = xp.concat(outputs, axis=1)
    return values


def compute_softmax_scores(readout: Weights, hidden: Array) -> Array:
    """Return the softmax over the classes, without the last one, which is the background."""
    logits = clip_values(apply_dense_layer(readout, hidden), -_MAX_LOGIT, _MAX_LOGIT)
    odds = get_namespace(hidden).exp(logits)
    return odds[..., :-1] / (odds @ as_float32([[1]] * odds.shape[-1]))


def _apply_gates(preactivations: Array, cell: Array) -> tuple[Array, Array]:
    xp, size = get_namespace(preactivations), cell.shape[-1]
    gates = xp.tanh(preactivations[..., : 3 * size] * 0.5) * 0.5 + 0.5  # the logistic function
    input_gate, forget_gate, output_gate = (
        gates[..., index * size : (index + 1) * size] for index in range(3)
    )
    cell = forget_gate * cell + input_gate * xp.tanh(preactivations[..., 3 * size :])
    cell = clip_values(cell, -_MAX_CELL_VALUE, _MAX_CELL_VALUE)
    return output_gate * xp.tanh(cell), cell
