"""The Mahalanobis metric between embeddings, folded into one projection."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from kinedge.skeletons.frames import Floats
from kinedge_export.models.ldmlt import Matrix, learn_metric

type Indices = NDArray[np.integer]

_COVARIANCE_SHRINKAGE = 0.1
_LDMLT_ALPHA = 15.0
_ANCHOR_COUNT = 1500
_TRIPLETS_PER_UPDATE = 100
_NEIGHBOR_COUNT = 5


def learn_projection(
    embeddings: Floats,
    classes: Indices,
    background_class: int,
    dimension_count: int,
    ldmlt_cycles: int,
    rng: np.random.Generator,
) -> Floats:
    """Return a matrix after which Euclidean distance is the learned Mahalanobis distance.

    It is shaped (embedding width, at most `dimension_count`). `classes` has one entry per row.
    """
    is_labeled = classes != background_class
    whitening = _compute_whitening(embeddings[is_labeled], classes[is_labeled])
    miner = _NearestTripletMiner(embeddings @ whitening, classes, background_class, rng)
    metric = learn_metric(miner, factor=1, cycles=ldmlt_cycles, alpha=_LDMLT_ALPHA)
    eigenvalues, eigenvectors = np.linalg.eigh(metric)
    projection = whitening @ eigenvectors * np.sqrt(eigenvalues)
    _, axes = np.linalg.eigh(np.cov((embeddings @ projection).T))
    return np.asarray(projection @ axes[:, -dimension_count:], np.float32)


def _compute_whitening(embeddings: Floats, classes: Indices) -> Floats:
    """Return the within-class whitening matrix, which is LDMLT's starting point."""
    residuals = embeddings.copy()
    for index in np.unique(classes):
        residuals[classes == index] -= embeddings[classes == index].mean(axis=0)
    variances, axes = np.linalg.eigh(np.cov(residuals.T))
    deviations = np.sqrt(variances + _COVARIANCE_SHRINKAGE * variances.mean() + 1e-9)
    return np.asarray(axes / deviations, np.float32)


class _NearestTripletMiner:
    """Mines batches of (anchor, row of the same class, near row of another class)."""

    def __init__(
        self, points: Floats, classes: Indices, background_class: int, rng: np.random.Generator
    ) -> None:
        self.feature_count = points.shape[1]
        self._points, self._classes, self._rng = points, classes, rng
        self._anchors = np.flatnonzero(classes != background_class)

    def select_triplets(self, metric: Matrix, factor: float) -> tuple[Sequence[Indices], float]:
        rng, points = self._rng, self._points
        anchors = rng.permutation(self._anchors)[:_ANCHOR_COUNT]
        candidates = rng.permutation(len(points))[: 2 * _ANCHOR_COUNT]
        transformed = points[candidates] @ metric.astype(np.float32)
        squared_norms = (transformed * points[candidates]).sum(axis=1)
        distances = squared_norms - 2 * points[anchors] @ transformed.T
        is_same_class = self._classes[anchors, None] == self._classes[candidates]
        # Any row of the class, since the nearest ones mostly come from the same recording.
        positives = (is_same_class * rng.random(is_same_class.shape, np.float32)).argmax(axis=1)
        nearest = np.argpartition(np.where(is_same_class, np.inf, distances), _NEIGHBOR_COUNT)
        rows = np.arange(len(anchors))
        negatives = nearest[rows, rng.integers(_NEIGHBOR_COUNT, size=len(anchors))]
        disorder = float((distances[rows, negatives] < distances[rows, positives]).sum())
        triplets = np.column_stack([anchors, candidates[positives], candidates[negatives]])
        triplets = triplets[is_same_class.any(axis=1)]
        return np.array_split(triplets, max(1, len(triplets) // _TRIPLETS_PER_UPDATE)), disorder

    def find_violation(self, metric: Matrix, triplet: Indices) -> tuple[Matrix, Matrix] | None:
        anchors, positives, negatives = self._points[triplet.T]
        to_positive, to_negative = anchors - positives, anchors - negatives
        positive_distances = (to_positive @ metric * to_positive).sum(axis=1)
        is_violated = (to_negative @ metric * to_negative).sum(axis=1) < positive_distances
        if not is_violated.any():
            return None
        return to_positive[is_violated].T, to_negative[is_violated].T
