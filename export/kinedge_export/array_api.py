"""Descriptors and networks are written once, for any array that follows the Array API.

NumPy arrays give the reference, JAX arrays train, and traced arrays become the exported graph.
"""

from typing import Any

import numpy as np

type Array = Any


def get_namespace(array: Array) -> Any:
    return array.__array_namespace__()


def as_float32(values: Any) -> Array:
    return np.asarray(values, np.float32)


def concat_features(parts: list[Array]) -> Array:
    return get_namespace(parts[0]).concat(parts, axis=-1)


def clip_values(array: Array, low: float, high: float) -> Array:
    xp = get_namespace(array)
    return xp.minimum(xp.maximum(array, low), high)
