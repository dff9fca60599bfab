"""Rest positions for missing joints, so that every descriptor gets a complete skeleton."""

import numpy as np

from kinedge_export.array_api import Array
from kinedge_export.descriptors.skeleton import Skeleton
from kinedge_export.descriptors.vectors import Vectors

# Each joint's parent, and how many meters below the parent it rests.
_REST_OFFSETS = {
    "head": ("neck", -0.25),
    "elbow": ("shoulder", 0.28),
    "wrist": ("elbow", 0.26),
    "hip": ("shoulder", 0.45),
    "knee": ("hip", 0.45),
    "ankle": ("knee", 0.40),
}
_MAX_CHAIN_LENGTH = 3  # shoulder to ankle


def impute_missing_joints(skeleton: Skeleton, visibility_mask: Array) -> Skeleton:
    """Move each joint whose `visibility_mask`, shaped (..., joints), is 0 to its rest position."""
    parent_weights = np.zeros((len(skeleton.names),) * 2, np.float32)
    offsets = np.zeros(len(skeleton.names), np.float32)
    for index, name in enumerate(skeleton.names):
        side, _, part = name.rpartition("_")
        parent, offsets[index] = _REST_OFFSETS.get(part, (part, 0))
        parent_weights[:, index] = skeleton.get_weights(f"{side}_{parent}" if side else parent)
    missing_mask = 1.0 - visibility_mask
    visible = skeleton.points * visibility_mask
    points = base = Vectors(visible.x, visible.y - missing_mask * offsets, visible.z)
    for _ in range(_MAX_CHAIN_LENGTH):
        points = base + (points @ parent_weights) * missing_mask
    return Skeleton(points, skeleton.names)
