"""The temporal convolutional network: dilated causal convolutions, at constant cost per step."""

import numpy as np

from kinedge.skeletons.frames import Floats
from kinedge_export.array_api import Array, concat_features, get_namespace
from kinedge_export.models.backbone import Weights, apply_dense_layer
from kinedge_export.models.streaming_state import StreamingState

WIDTH = 80
DILATIONS = (1, 2, 4, 8, 16)
_KERNEL_SIZE = 3
_RELU_MEAN = 0.4  # of a standard normal input; subtracting it centers the residual stream
_SCALE_REGULARIZATION = 0.2  # of the median deviation; limits the gain of near-constant features
_NORM_EPSILON = 1e-3


def init_weights(features: Floats, rng: np.random.Generator) -> Weights:
    """Return random weights, with input statistics from `features`, shaped (steps, features)."""

    def init_layer(input_size: int) -> Weights:
        matrix = rng.normal(0, input_size**-0.5, (input_size, WIDTH)).astype(np.float32)
        return {"matrix": matrix, "bias": np.zeros(WIDTH, np.float32)}

    deviation = features.std(axis=0)
    scale = 1 / (deviation + _SCALE_REGULARIZATION * np.median(deviation))
    return {
        "normalization": {"mean": features.mean(axis=0), "scale": scale},
        "entry": init_layer(features.shape[1]),
        "blocks": [init_layer(_KERNEL_SIZE * WIDTH) for _ in DILATIONS],
    }


def encode_features(
    weights: Weights, features: Array, state: StreamingState, output_stride: int = 1
) -> Array:
    """Return embeddings (people, steps, `WIDTH`) of `features` (people, steps, features).

    With an `output_stride` of 2 or 4, only every second or fourth step is returned. Dilated
    layers never read the steps between, so training skips most of their work.
    """
    xp, normalization = get_namespace(features), weights["normalization"]
    standardized = (features - normalization["mean"]) * normalization["scale"]
    hidden, stride = _normalize_rms(apply_dense_layer(weights["entry"], standardized)), 1
    for block, dilation in zip(weights["blocks"], DILATIONS, strict=True):
        taps = state.delay_values(hidden, [tap * dilation // stride for tap in range(_KERNEL_SIZE)])
        if stride < output_stride:
            taps, stride = [tap[:, ::2] for tap in taps], 2 * stride
        activation = xp.maximum(apply_dense_layer(block, concat_features(taps)), 0.0)
        hidden = _normalize_rms(taps[0] + activation - _RELU_MEAN)
    return hidden


def _normalize_rms(values: Array) -> Array:
    xp = get_namespace(values)
    return values * (1 / xp.sqrt(xp.mean(values * values, axis=-1, keepdims=True) + _NORM_EPSILON))
