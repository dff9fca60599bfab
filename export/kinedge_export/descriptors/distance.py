"""The Distance Descriptor (Kapuściński and Warchoł): how joints rank each other by distance."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from kinedge_export.array_api import Array, FloatArray, clip_values, get_namespace
from kinedge_export.descriptors.skeleton import Skeleton
from kinedge_export.descriptors.validation import check_ranked_joints

RANKED_JOINTS = (
    *("left_hand", "right_hand", "left_shoulder", "right_shoulder", "head", "spine"),
    *("left_hip", "right_hip", "left_ankle", "right_ankle"),
)
_TIE_TOLERANCE_METERS = 1e-4


def distance_descriptor(
    skeleton: Skeleton, joints: Sequence[str] = RANKED_JOINTS, *, city_block: bool = False
) -> Array:
    """Return, for each pair of `joints`, the mean of their mutual ranks, scaled to at most 1.

    `city_block` ranks by the L1 distance instead of the Euclidean one.
    """
    check_ranked_joints(joints)
    offsets = skeleton.get_bones(list(combinations(joints, 2)))
    xp = get_namespace(offsets.x)
    if city_block:
        distances = xp.abs(offsets.x) + xp.abs(offsets.y) + xp.abs(offsets.z)
    else:
        distances = offsets.norm()
    comparisons, tied_ranks = _build_comparison_matrix(len(joints))
    # A steep ramp replaces the sort, so that every runtime breaks ties by list order.
    inversions = clip_values(distances @ (comparisons / _TIE_TOLERANCE_METERS) - 1.0, 0.0, 1.0)
    scale = 1 / (2 * (len(joints) - 1))
    return inversions @ (comparisons.T * scale) + tied_ranks * scale


def _build_comparison_matrix(joint_count: int) -> tuple[FloatArray, FloatArray]:
    """Return the matrix, and each pair's rank sum when all distances are tied.

    The matrix has a column for every two pairs that share a joint, with +1 in the row of the
    earlier pair and -1 in the row of the later one.
    """
    pairs = [set(pair) for pair in combinations(range(joint_count), 2)]
    compared = [(a, b) for a, b in combinations(range(len(pairs)), 2) if pairs[a] & pairs[b]]
    matrix = np.zeros((len(pairs), len(compared)), np.float32)
    for column, rows in enumerate(compared):
        matrix[rows, column] = 1, -1
    return matrix, (2 + (matrix < 0).sum(axis=1)).astype(np.float32)
