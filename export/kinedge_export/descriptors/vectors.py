"""Batches of 3D vectors, stored as one array per axis: the fastest layout in every runtime."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from kinedge_export.array_api import Array, clip_values, get_namespace

_MIN_LENGTH = 1e-6  # a shorter vector has no direction


@dataclass(frozen=True)
class Vectors:
    """Three arrays shaped (..., vectors)."""

    x: Array
    y: Array
    z: Array

    def map_axes(self, function: Callable[[Array], Array]) -> Vectors:
        """Return the result of applying `function` to each axis's array."""
        return Vectors(function(self.x), function(self.y), function(self.z))

    def __add__(self, other: Vectors) -> Vectors:
        return Vectors(self.x + other.x, self.y + other.y, self.z + other.z)

    def __sub__(self, other: Vectors) -> Vectors:
        return Vectors(self.x - other.x, self.y - other.y, self.z - other.z)

    def __mul__(self, factor: Array) -> Vectors:
        return self.map_axes(lambda axis: axis * factor)

    def __matmul__(self, matrix: Array) -> Vectors:
        return self.map_axes(lambda axis: axis @ matrix)

    def dot(self, other: Vectors) -> Array:
        """Return each vector's dot product with its counterpart in `other`."""
        return self.x * other.x + self.y * other.y + self.z * other.z

    def cross(self, other: Vectors) -> Vectors:
        """Return each vector's cross product with its counterpart in `other`."""
        return Vectors(
            self.y * other.z - self.z * other.y,
            self.z * other.x - self.x * other.z,
            self.x * other.y - self.y * other.x,
        )

    def norm(self) -> Array:
        """Return each vector's Euclidean length."""
        return get_namespace(self.x).sqrt(self.dot(self))

    def normalize(self) -> Vectors:
        """Return unit vectors. A zero vector stays zero."""
        return self * invert_length(self.norm())


def invert_length(length: Array) -> Array:
    """Return 1 / `length`, which stays finite at zero."""
    return 1 / get_namespace(length).maximum(length, _MIN_LENGTH)


def compute_angle(cosine: Array) -> Array:
    """Return acos(`cosine`) / π, from 0 to 1."""
    return get_namespace(cosine).acos(clip_values(cosine, -1.0, 1.0)) * (1 / math.pi)
