"""The `plain` recipe's embedding: the best recent match to each of a set of shapelets.

A shapelet is half a second of descriptors. Max pooling over time tolerates an early or late match,
as DTW's alignment does, at constant cost per step and with no network.
"""

import numpy as np
from scipy.cluster.vq import kmeans, vq

from kinedge.skeletons.frames import Floats
from kinedge_export.array_api import Array, as_float32, concat_features, get_namespace
from kinedge_export.models.backbone import Weights
from kinedge_export.models.streaming_state import StreamingState

_COMPONENT_COUNT = 24
_DIFFERENCE_STEPS = 4  # the components capture the most change over this many steps
_SEGMENT_LAGS = (0, 2, 4, 6, 8)
_POSTURE_WEIGHT = 0.3  # people differ more in posture than in how they move
_SHAPELET_COUNT = 256
_SAMPLE_COUNT = 4000
_POOLING_LAGS = (1, 2, 4, 8)  # successive maxima at these lags pool over 16 steps
_WINDOW_LAGS = (0, 12)
_RECENT_COMPONENT_COUNT, _RECENT_LAGS, _RECENT_WEIGHT = 12, (0, 4, 8), 0.3


def fit_weights(features: Floats) -> Weights:
    """Return components and shapelets for consecutive `features`, shaped (steps, features)."""
    weights = _fit_components(features)
    components = _project_features(weights, features[None], StreamingState())
    segments = np.asarray(_extract_segments(components, StreamingState()))[0]
    # Most steps are at rest, so segments with motion are sampled more often.
    energy = np.square(segments[:, weights["components"].shape[1] :], dtype=float).sum(axis=1)
    sampling_weights = np.minimum(energy, np.quantile(energy, 0.8))
    sample = np.random.default_rng(0).choice(
        segments, _SAMPLE_COUNT, p=sampling_weights / sampling_weights.sum()
    )
    shapelets, _ = kmeans(sample, sample[:_SHAPELET_COUNT], thresh=0.01)
    median_distance = np.median(vq(sample, shapelets)[1])
    return {**weights, "shapelets": shapelets, "median_distance": median_distance}


def encode_features(weights: Weights, features: Array, state: StreamingState) -> Array:
    """Return embeddings (people, steps, width) of `features` (people, steps, features)."""
    xp = get_namespace(features)
    components = _project_features(weights, features, state)
    similarities = _compute_similarities(weights, _extract_segments(components, state))
    for lag in _POOLING_LAGS:
        similarities = xp.maximum(similarities, state.delay_values(similarities, [lag])[0])
    # Pooling discards when an action ended. The most recent poses retain that.
    leading = components[..., :_RECENT_COMPONENT_COUNT] * _RECENT_WEIGHT
    recent = state.delay_values(leading, _RECENT_LAGS)
    return concat_features([*state.delay_values(similarities, _WINDOW_LAGS), *recent])


def _fit_components(features: Floats) -> Weights:
    deviation = features.std(axis=0)
    scale = 1 / (deviation + np.median(deviation) + 1e-6)
    differences = (features[_DIFFERENCE_STEPS:] - features[:-_DIFFERENCE_STEPS]) * scale
    _, axes = np.linalg.eigh(np.cov(differences.T))
    components = as_float32(scale[:, None] * axes[:, ::-1][:, :_COMPONENT_COUNT])
    components /= (features @ components)[:, :8].var(axis=0).mean() ** 0.5
    return {"components": components, "mean": features.mean(axis=0) @ components}


def _project_features(weights: Weights, features: Array, state: StreamingState) -> Array:
    components: Array = features @ weights["components"] - weights["mean"]
    return (components + state.delay_values(components, [1])[0]) * 0.5


def _extract_segments(components: Array, state: StreamingState) -> Array:
    """Return, at each step, the mean over `_SEGMENT_LAGS`, then each lag's residual."""
    taps = state.delay_values(components, _SEGMENT_LAGS)
    posture = sum(taps[1:], taps[0]) * (1 / len(taps))
    return concat_features([posture * _POSTURE_WEIGHT, *(tap - posture for tap in taps)])


def _compute_similarities(weights: Weights, segments: Array) -> Array:
    """Return the mean distance to all shapelets, minus the distance to each."""
    xp, shapelets = get_namespace(segments), weights["shapelets"]
    squared_norms = (segments * segments) @ as_float32([[1]] * shapelets.shape[1])
    offsets = squared_norms + np.square(shapelets).sum(axis=1)
    distances = xp.sqrt(xp.maximum(segments @ (-2 * shapelets.T) + offsets, 0.01))
    similarities: Array = xp.mean(distances, axis=-1, keepdims=True) - distances
    return similarities / float(weights["median_distance"])
