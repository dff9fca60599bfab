"""A generative model of human motion, which is the default source of background.

It is a mixture of low-rank Gaussians over the principal components of short windows.
Each Gaussian summarizes hundreds of windows, so no recording can be recovered from it.
"""

import io
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
from scipy.cluster.vq import kmeans2

from kinedge.atomic_write import write_atomically
from kinedge.skeletons.frames import Floats
from kinedge_export.array_api import as_float32
from kinedge_export.augmentation.background_source import (
    WINDOW_SECONDS,
    WINDOW_STEPS,
    BackgroundSource,
)
from kinedge_export.augmentation.motion_sequence import (
    ALL_BONES,
    DISPLACEMENT,
    PART_BONES,
    TURN,
    VECTOR_COUNT,
    BodyPart,
    MotionSequence,
    normalize_vectors,
)

BUNDLED_PRIOR = Path(__file__).with_name("motion_prior.npz")

_COMPONENT_COUNT = 160
_CLUSTER_COUNT = 160
_CLUSTER_RANK = 24
_MIN_CLUSTER_SIZE = 100  # windows
_TRAINING_WINDOW_COUNT = 90_000
_POSTURE_WEIGHT = 0.5  # clusters separate kinds of motion more than poses
_FREQUENCY_EXPONENT = 0.5  # below 1, rare kinds of motion are sampled more than they occur
_PAUSE_PROBABILITY, _LOG_SPEED_DEVIATION = 0.6, 1.8
_OSCILLATION_PROBABILITY, _OSCILLATION_AMPLITUDE, _OSCILLATION_RANGE_HZ = 0.35, 0.3, (0.8, 3.5)
_CHANNEL_SCALES = np.ones((VECTOR_COUNT, 1), np.float32)
_CHANNEL_SCALES[DISPLACEMENT], _CHANNEL_SCALES[TURN] = 8.0, 3.0  # comparable to a bone's range


@dataclass(frozen=True)
class MotionPrior:
    """A generative model of windows of human motion."""

    mean: Floats
    basis: Floats
    """Shape (components, window values)."""
    cluster_weights: Floats
    cluster_means: Floats
    cluster_factors: Floats
    """Shape (clusters, rank, components)."""
    residual_deviations: Floats
    """Shape (clusters, components): what the factors leave unexplained."""

    def sample_windows(self, count: int, rng: np.random.Generator) -> Floats:
        """Return motion vectors shaped (`count`, `WINDOW_STEPS`, `VECTOR_COUNT`, 3)."""
        weights = self.cluster_weights.astype(float)
        clusters = rng.choice(len(weights), count, p=weights / weights.sum())
        residuals = self.residual_deviations[clusters]
        codes = self.cluster_means[clusters] + residuals * rng.standard_normal(residuals.shape, "f")
        for cluster, factors in enumerate(self.cluster_factors):
            rows = np.flatnonzero(clusters == cluster)
            codes[rows] += rng.standard_normal((len(rows), len(factors)), "f") @ factors
        windows = (codes @ self.basis + self.mean).reshape(count, WINDOW_STEPS, VECTOR_COUNT, 3)
        windows += (1 / _POSTURE_WEIGHT - 1) * windows.mean(axis=1, keepdims=True)
        windows /= _CHANNEL_SCALES
        for window in windows:
            _restore_dynamics(window, rng)
        windows[:, :, ALL_BONES] = normalize_vectors(windows[:, :, ALL_BONES])
        return as_float32(windows)


def _restore_dynamics(window: Floats, rng: np.random.Generator) -> None:
    """Add, in place, what a Gaussian averages away: pauses between quick moves, and oscillation."""
    if rng.random() < _PAUSE_PROBABILITY:
        knot_count = rng.integers(5, 14)
        speeds = rng.lognormal(0, _LOG_SPEED_DEVIATION, knot_count)
        steps = np.interp(np.linspace(0, knot_count - 1, WINDOW_STEPS), range(knot_count), speeds)
        steps = steps.cumsum() * (WINDOW_STEPS - 1) / steps.sum()
        window[:] = MotionSequence.from_vectors(window).resample(steps).vectors
    if rng.random() < _OSCILLATION_PROBABILITY:
        seconds = np.linspace(0, WINDOW_SECONDS, WINDOW_STEPS)
        wave = np.sin(2 * np.pi * rng.uniform(*_OSCILLATION_RANGE_HZ) * seconds)
        axes = rng.normal(0, _OSCILLATION_AMPLITUDE * rng.random(), (VECTOR_COUNT, 3))
        for arm in BodyPart.ARMS:
            bones = window[:, PART_BONES[arm]]
            elevation = np.clip(bones[:, 1, 1] + 0.8, 0, 1)  # a hanging forearm doesn't oscillate
            bones += (wave * elevation)[:, None, None] * axes[PART_BONES[arm]] * [[0.4], [1]]


def load_motion_prior(path: Path = BUNDLED_PRIOR) -> MotionPrior:
    """Return the prior that `save_motion_prior` wrote to `path`."""
    with np.load(path) as arrays:
        return MotionPrior(**{name: as_float32(array) for name, array in arrays.items()})


def save_motion_prior(prior: MotionPrior, path: Path) -> None:
    """Write `prior` to `path`, in half precision."""
    content = io.BytesIO()
    arrays = {field.name: getattr(prior, field.name).astype(np.float16) for field in fields(prior)}
    np.savez_compressed(content, **arrays)
    write_atomically(path, content.getvalue())


def fit_motion_prior(source: BackgroundSource, rng: np.random.Generator) -> MotionPrior:
    """Return a prior fitted to windows of `source`."""
    windows = source.sample_windows(_TRAINING_WINDOW_COUNT, rng)
    windows *= _CHANNEL_SCALES
    windows -= (1 - _POSTURE_WEIGHT) * windows.mean(axis=1, keepdims=True)
    rows = windows.reshape(len(windows), -1)
    mean = rows.mean(axis=0)
    rows -= mean
    basis = np.linalg.eigh(rows.T @ rows)[1][:, -_COMPONENT_COUNT:].T
    codes = rows @ basis.T
    # Seeds far from the mean give rare motion more clusters than standing still.
    norms = np.square(codes, dtype=float).sum(axis=1)
    seeds = rng.choice(codes, _CLUSTER_COUNT, replace=False, p=norms / norms.sum())
    _, assignments = kmeans2(codes, seeds, iter=15, minit="matrix")
    sizes = np.bincount(assignments)
    clusters = np.flatnonzero(sizes >= _MIN_CLUSTER_SIZE)
    gaussians = [_fit_gaussian(codes[assignments == cluster]) for cluster in clusters]
    means, factors, residual_deviations = map(as_float32, zip(*gaussians, strict=True))
    weights = as_float32(sizes[clusters] ** _FREQUENCY_EXPONENT)
    return MotionPrior(mean, as_float32(basis), weights, means, factors, residual_deviations)


def _fit_gaussian(codes: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the mean, the leading factors and the residual deviations of `codes`."""
    covariance = np.cov(codes.T)
    variances, axes = np.linalg.eigh(covariance)
    factors = (axes * np.sqrt(np.maximum(variances, 0)))[:, -_CLUSTER_RANK:].T
    residuals = np.maximum(covariance.diagonal() - np.square(factors).sum(axis=0), 0)
    return as_float32(codes.mean(axis=0)), as_float32(factors), as_float32(np.sqrt(residuals))
