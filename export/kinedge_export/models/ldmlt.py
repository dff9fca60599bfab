"""LogDet metric learning with triplet constraints (Mei, Liu, Wang and Gao 2016)."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

type Matrix = NDArray[np.floating]

_CONVERGENCE_TOLERANCE = 1e-4


class TripletMiner[Triplet](Protocol):
    """Examples that can be compared under a Mahalanobis matrix."""

    feature_count: int

    def select_triplets(self, metric: Matrix, factor: float) -> tuple[Sequence[Triplet], float]:
        """Return about `factor` triplets per example, and the paper's disorder measure."""

    def find_violation(self, metric: Matrix, triplet: Triplet) -> tuple[Matrix, Matrix] | None:
        """Return the differences to the positive and the negative, if the negative is nearer.

        Each difference vector is one column.
        """


def learn_metric[Triplet](
    miner: TripletMiner[Triplet], *, factor: float = 20, cycles: int = 15, alpha: float = 5
) -> Matrix:
    """Return a positive definite matrix whose trace is `miner.feature_count`.

    `factor` is the initial number of triplets per example, `cycles` the maximum number of passes,
    and `alpha` the learning rate summed over one pass.
    """
    metric: Matrix = np.eye(miner.feature_count) / miner.feature_count
    triplets, disorder = miner.select_triplets(metric, factor)
    for _ in range(cycles):
        if not (triplets and disorder):
            break
        gamma = min(alpha / len(triplets), 1.0)  # above 1, the matrix could stop being definite
        for triplet in triplets:
            if violation := miner.find_violation(metric, triplet):
                metric = apply_logdet_update(metric, *violation, gamma)
        triplets, new_disorder = miner.select_triplets(metric, factor)
        if abs(disorder - new_disorder) < _CONVERGENCE_TOLERANCE * disorder:
            break
        factor, disorder = factor * new_disorder / disorder, new_disorder
    return metric * miner.feature_count


def apply_logdet_update(metric: Matrix, positive: Matrix, negative: Matrix, gamma: float) -> Matrix:
    """Shrink `metric` along the columns of `positive`, and stretch it along those of `negative`."""
    identity = np.eye(len(metric))
    pull, push = positive @ positive.T, negative @ negative.T
    step_bound = np.trace(np.linalg.solve(identity - metric, metric @ push))
    if step_bound <= 0:
        return metric
    updated = np.linalg.solve(identity + gamma / step_bound * metric @ (pull - push), metric)
    symmetric: Matrix = (updated + updated.T) / (2 * np.trace(updated))
    return symmetric
