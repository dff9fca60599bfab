"""Dynamic time warping between clips shaped (frames, features).

DTW libraries offer neither MATLAB's slanted band with an unsquared cost nor LDMLT's order for
ties, so the loops are here, compiled by Numba.
"""

from collections.abc import Sequence

import numpy as np
from numba import njit

from kinedge_export.array_api import FloatArray

_BAND_RADIUS_FRAMES = 5


@njit(fastmath={"reassoc"})
def compute_banded_distance(first: FloatArray, second: FloatArray, city_block: bool) -> float:
    """Return the summed frame distances of the best path within a band around the diagonal."""
    short, long = (first, second) if len(first) <= len(second) else (second, first)
    slope = (len(long) - 1) / (len(short) - 1) if len(short) > 1 else 2.0 * len(long)
    radius = max(_BAND_RADIUS_FRAMES, slope / 2) + 1e-9  # half the slope guarantees a path
    costs = np.full((len(short), len(long)), np.inf, np.float32)
    for i in range(len(short)):
        lowest, highest = int(np.ceil(i * slope - radius)), int(i * slope + radius)
        for j in range(max(lowest, 0), min(highest + 1, len(long))):
            total = np.float32(0)
            for k in range(short.shape[1]):
                difference = short[i, k] - long[j, k]
                total += abs(difference) if city_block else difference * difference
            costs[i, j] = total if city_block else np.sqrt(total)
    return float(accumulate_costs(costs))


def compute_mahalanobis_costs(
    metric: FloatArray, first: FloatArray, second: FloatArray
) -> FloatArray:
    """Return (a − b)ᵀM(a − b) for each frame a of `first` and each frame b of `second`."""
    return _compute_left_factor(metric, first) @ _compute_right_factor(metric, second).T


def compute_distance_matrix(
    metric: FloatArray, rows: Sequence[FloatArray], columns: Sequence[FloatArray] | None = None
) -> FloatArray:
    """Return unconstrained DTW distances from `rows` to `columns`, or else among `rows`."""
    others = rows if columns is None else columns
    right = _compute_right_factor(metric, np.concatenate(others))
    bounds = np.cumsum([0, *map(len, others)])
    distances = np.zeros((len(rows), len(others)))
    for row, clip in enumerate(rows):
        left = _compute_left_factor(metric, clip)
        for column in range(row + 1 if columns is None else 0, len(others)):
            distances[row, column] = accumulate_costs(
                left @ right[bounds[column] : bounds[column + 1]].T
            )
    return distances + distances.T if columns is None else distances


@njit()
def accumulate_costs(costs: FloatArray) -> float:
    """Overwrite each cell with the cost of the best path to it, and return the last cell."""
    row_count, column_count = costs.shape
    for j in range(1, column_count):
        costs[0, j] += costs[0, j - 1]
    for i in range(1, row_count):
        above, row = costs[i - 1], costs[i]
        total = row[0] = row[0] + above[0]
        for j in range(column_count - 1):
            best = above[j] if above[j] < above[j + 1] else above[j + 1]
            total = row[j + 1] = row[j + 1] + (best if best < total else total)
    return float(costs[-1, -1])


@njit()
def compute_path_differences(
    totals: FloatArray, first: FloatArray, second: FloatArray
) -> FloatArray:
    """Return a column for each frame pair on the best path through `totals`, last pair first."""
    i, j = len(first) - 1, len(second) - 1
    differences = np.empty((i + j + 1, first.shape[1]))
    for step in range(len(differences)):
        for k in range(first.shape[1]):
            differences[step, k] = first[i, k] - second[j, k]
        if i == j == 0:
            break
        if j == 0 or (i > 0 and totals[i - 1, j] <= min(totals[i, j - 1], totals[i - 1, j - 1])):
            i -= 1
        elif i == 0 or totals[i, j - 1] <= totals[i - 1, j - 1]:
            j -= 1
        else:
            i, j = i - 1, j - 1
    return differences[: step + 1].T


def _compute_left_factor(metric: FloatArray, frames: FloatArray) -> FloatArray:
    """Return rows (−2aᵀM, aᵀMa, 1). With rows (b, 1, bᵀMb), one matrix product gives every cost."""
    transformed = frames @ metric.astype(frames.dtype)
    return np.column_stack(
        [-2 * transformed, np.vecdot(transformed, frames), np.ones_like(frames[:, 0])]
    )


def _compute_right_factor(metric: FloatArray, frames: FloatArray) -> FloatArray:
    squares = np.vecdot(frames @ metric.astype(frames.dtype), frames)
    return np.column_stack([frames, np.ones_like(squares), squares])
