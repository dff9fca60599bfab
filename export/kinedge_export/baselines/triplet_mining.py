"""LDMLT's triplet selection among clips that are compared by DTW, as in its authors' code."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from kinedge_export.array_api import FloatArray
from kinedge_export.baselines import dtw
from kinedge_export.baselines.features import ClipFeatures, Labels

type Triplet = tuple[int, int, int]
"""The indices of an anchor clip, a positive (of its class) and a negative."""
_OUTLIER_COUNT = 3  # this many of the farthest positives and nearest negatives are skipped


class ClipTripletMiner:
    """Mines triplets among `clips`, and calls `on_selection` after each selection."""

    def __init__(self, clips: ClipFeatures, on_selection: Callable[[], None]) -> None:
        self._on_selection = on_selection
        order = np.argsort(clips.labels, kind="stable")
        self._labels = clips.labels[order]
        mean = np.concatenate(clips.frames).mean(axis=0)  # centering keeps float32 costs precise
        self._frames = [clips.frames[index] - mean for index in order]
        self.feature_count = len(mean)
        # The clips of a class are grouped in pairs, and the first of each pair represents both.
        is_first = (np.arange(len(order)) - np.searchsorted(self._labels, self._labels)) % 2 == 0
        self._representatives, self._groups = np.flatnonzero(is_first), is_first.cumsum() - 1

    def select_triplets(self, metric: FloatArray, factor: float) -> tuple[Sequence[Triplet], float]:
        """Return about `factor` triplets per clip, and the total disorder under `metric`."""
        labels, representatives, groups = self._labels, self._representatives, self._groups
        distances = dtw.compute_distance_matrix(metric, [self._frames[i] for i in representatives])
        disorder = _count_inversions(distances, labels[representatives])[groups]
        fractions = disorder / max(disorder.sum(), 1)
        quotas = np.floor(np.sqrt(factor * len(labels) * fractions) + 0.5).astype(int)
        triplets = []
        for anchor, quota in enumerate(quotas):
            row, is_positive = distances[groups[anchor], groups], labels == labels[anchor]
            farthest, nearest = np.argsort(-row, kind="stable"), np.argsort(row, kind="stable")
            positives = farthest[is_positive[farthest]][_OUTLIER_COUNT:][:quota].tolist()
            negatives = nearest[~is_positive[nearest]][_OUTLIER_COUNT:][:quota].tolist()
            triplets += [
                (anchor, positive, negative) for negative in negatives for positive in positives
            ]
        self._on_selection()
        return triplets, float(disorder.sum())

    def find_violation(
        self, metric: FloatArray, triplet: Triplet
    ) -> tuple[FloatArray, FloatArray] | None:
        """Return the frame differences along both warping paths, if the negative is nearer."""
        anchor, positive, negative = (self._frames[index] for index in triplet)
        costs = dtw.compute_mahalanobis_costs(metric, anchor, np.concatenate([positive, negative]))
        positive_costs = costs[:, : len(positive)].copy()
        negative_costs = costs[:, len(positive) :].copy()
        if dtw.accumulate_costs(negative_costs) >= dtw.accumulate_costs(positive_costs):
            return None
        return (
            dtw.compute_path_differences(positive_costs, anchor, positive),
            dtw.compute_path_differences(negative_costs, anchor, negative),
        )


def _count_inversions(distances: FloatArray, labels: Labels) -> NDArray[np.intp]:
    """Count, for each clip, the pairs in which a negative is nearer than a positive."""
    is_positive = labels[np.argsort(distances, axis=1, kind="stable")] == labels[:, None]
    return np.asarray(((~is_positive).cumsum(axis=1) * is_positive).sum(axis=1))
