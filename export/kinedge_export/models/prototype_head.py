"""The head of a graph: a distance-weighted vote of the prototypes nearest to an embedding."""

import warnings
from dataclasses import dataclass, replace
from math import ceil

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.vq import kmeans2, vq

from kinedge.skeletons.frames import Floats
from kinedge_export.array_api import Array, as_float32, get_namespace
from kinedge_export.models.embedding_bank import EmbeddingBank
from kinedge_export.models.metric_learning import learn_projection

_GROUP_SIZE = 8  # prototypes whose votes the graph sums in one step; all have the same class
_MAX_DISTANCE = 80.0  # exp(-80) is still a normal float32
_SCORED_ROWS_PER_CHUNK = 4096


@dataclass(frozen=True)
class HeadConfig:
    """How a head is fitted. Distances are in the units in which a vote falls by a factor of e."""

    dimension_count: int = 80
    ldmlt_cycles: int = 6
    background_rows_per_group: int = 200
    """Background is far more varied than a label, which gets one group of prototypes."""
    median_distance: float = 5.0
    """From a labeled row to its prototype. It sets how sharp the vote is."""
    rejection_margin: float = 4.0
    """From the 99th percentile of that distance to the rejection distance."""
    refinement_step_count: int = 150
    refinement_batch_size: int = 1024
    refinement_rate: float = 0.03


@dataclass(frozen=True)
class PrototypeHead:
    """Maps embeddings to one score per label."""

    projection: Floats
    """Shape (embedding width, dimensions). The Mahalanobis matrix is it times its transpose."""
    prototypes: Floats
    """Shape (groups × `_GROUP_SIZE`, dimensions)."""
    group_classes: NDArray[np.integer]
    class_weights: Floats
    """The multiplier of each class's votes. The last class is background."""
    rejection_distance: float
    """Background has one more vote at this distance, which wins when all prototypes are far."""

    def __call__(self, embedding: Array) -> Array:
        """Return scores (people, steps, labels) for `embedding` (people, steps, width)."""
        xp = get_namespace(embedding)
        distances = self._compute_distances(embedding @ self.projection)
        votes = xp.exp(self.rejection_distance - xp.minimum(distances, _MAX_DISTANCE))
        grouped = xp.reshape(votes, (-1, embedding.shape[1], len(self.group_classes), _GROUP_SIZE))
        group_votes = (grouped @ np.ones((_GROUP_SIZE, 1), np.float32))[..., 0]
        is_member = self.group_classes[:, None] == np.arange(len(self.class_weights))
        weights = as_float32(is_member * self.class_weights)
        total_votes = group_votes @ weights.sum(axis=1, keepdims=True) + 1.0
        return group_votes @ weights[:, :-1] / total_votes

    def score_rows(self, embeddings: Floats) -> Floats:
        """Return scores (rows, labels) for `embeddings` (rows, width)."""
        chunks = np.array_split(embeddings, 1 + len(embeddings) // _SCORED_ROWS_PER_CHUNK)
        return np.concatenate([as_float32(self(chunk[None]))[0] for chunk in chunks])

    def _compute_distances(self, points: Array) -> Array:
        """Return sqrt(squared distance + 1), which is smooth at zero, to each prototype."""
        xp = get_namespace(points)
        squared_norms = (points * points) @ np.ones((points.shape[-1], 1), np.float32)
        offsets = squared_norms + (np.square(self.prototypes).sum(axis=1) + 1)
        return xp.sqrt(xp.maximum(points @ (-2 * self.prototypes.T) + offsets, 1.0))


def fit_prototypes(
    bank: EmbeddingBank, label_count: int, config: HeadConfig, rng: np.random.Generator
) -> PrototypeHead:
    """Return a head for `bank`: LDMLT's metric, and prototypes from k-means, then refined.

    Each taught group gets prototypes of its own, so no other rows can displace it.
    """
    projection = learn_projection(
        bank.embeddings, bank.classes, label_count, config.dimension_count, config.ldmlt_cycles, rng
    )
    points = bank.embeddings @ projection
    prototypes, group_classes, distances = [], [], []
    keys = np.column_stack([bank.classes, bank.taught_groups])
    for class_index, taught_group in np.unique(keys, axis=0).tolist():
        members = points[(keys == (class_index, taught_group)).all(axis=1)]
        group_count = (
            ceil(len(members) / config.background_rows_per_group)
            if class_index == label_count
            else 1
        )
        prototypes.append(_cluster_points(members, group_count * _GROUP_SIZE, rng))
        group_classes += [class_index] * group_count
        if class_index != label_count:
            distances += vq(members, prototypes[-1])[1].tolist()
    scale = config.median_distance / max(float(np.median(distances)), 1e-6)
    rejection_distance = float(np.quantile(distances, 0.99)) * scale + config.rejection_margin
    head = PrototypeHead(
        projection * scale,
        np.concatenate(prototypes) * scale,
        np.array(group_classes),
        np.ones(label_count + 1, np.float32),
        min(rejection_distance, _MAX_DISTANCE / 2),
    )
    return _refine_prototypes(head, bank, config, rng)


def _cluster_points(points: Floats, cluster_count: int, rng: np.random.Generator) -> Floats:
    seeds = points[np.resize(rng.permutation(len(points)), cluster_count)]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # an empty cluster keeps its seed, which is valid
        return as_float32(kmeans2(points, seeds, minit="matrix", missing="warn")[0])


def _refine_prototypes(
    head: PrototypeHead, bank: EmbeddingBank, config: HeadConfig, rng: np.random.Generator
) -> PrototypeHead:
    """Move the prototypes to minimize the vote's cross-entropy on `bank`, by RMSProp."""
    head = replace(head, prototypes=head.prototypes.copy())
    prototypes, classes = head.prototypes, head.group_classes.repeat(_GROUP_SIZE)
    all_points, mean_squares = bank.embeddings @ head.projection, np.zeros((len(prototypes), 1))
    for step in range(config.refinement_step_count):
        rows = rng.integers(len(bank), size=config.refinement_batch_size)
        points, row_classes = all_points[rows], bank.classes[rows, None]
        distances = as_float32(head._compute_distances(points))
        votes = np.exp(head.rejection_distance - np.minimum(distances, _MAX_DISTANCE))
        correct_votes = votes * (classes == row_classes)
        rejection_votes = as_float32(row_classes == len(head.class_weights) - 1)
        correct_votes /= correct_votes.sum(axis=1, keepdims=True) + rejection_votes + 1e-30
        pull = (correct_votes - votes / (votes.sum(axis=1, keepdims=True) + 1)) / distances
        descent = pull.T @ points - pull.sum(axis=0)[:, None] * prototypes
        mean_squares += (np.square(descent).mean(1, keepdims=True) - mean_squares) / min(
            step + 1, 20
        )
        rate = config.refinement_rate * (1 - step / config.refinement_step_count)
        prototypes += rate * descent / np.sqrt(mean_squares + 1e-6)
    return head
