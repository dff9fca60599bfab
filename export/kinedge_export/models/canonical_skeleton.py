"""Twelve bones of fixed length, so that people and trackers differ in directions only."""

import numpy as np

from kinedge.skeletons.frames import Floats
from kinedge.skeletons.joints import CORE_JOINTS
from kinedge_export.array_api import as_float32
from kinedge_export.descriptors.skeleton import LIMBS, Skeleton

BONES = (
    ("left_hip", "right_hip"),
    ("pelvis", "neck"),
    ("left_shoulder", "right_shoulder"),
    ("neck", "head"),
    *LIMBS,
)
_LENGTHS_METERS = as_float32([0.2, 0.46, 0.34, 0.22, *[0.28, 0.27] * 2, *[0.43, 0.4] * 2])

_IDENTITY = Skeleton.of(np.zeros((len(CORE_JOINTS), 3), np.float32), CORE_JOINTS)
PELVIS_WEIGHTS = as_float32(_IDENTITY.get_weights("pelvis"))
JOINTS_TO_BONES = as_float32(
    [_IDENTITY.get_weights(end) - _IDENTITY.get_weights(start) for start, end in BONES]
)
"""Shape (bones, joints)."""
DIRECTIONS_TO_JOINTS: Floats = as_float32(
    np.linalg.inv(np.vstack([JOINTS_TO_BONES, PELVIS_WEIGHTS]))[:, :-1] * _LENGTHS_METERS
)
"""Shape (joints, bones): unit bone directions to joint positions relative to the pelvis."""


def normalize_bone_lengths(skeleton: Skeleton) -> Skeleton:
    """Return `skeleton`, which has `CORE_JOINTS`, with the same directions and fixed lengths."""
    directions = (skeleton.points @ JOINTS_TO_BONES.T).normalize()
    pelvis = skeleton.points @ PELVIS_WEIGHTS[:, None]
    return Skeleton(directions @ DIRECTIONS_TO_JOINTS.T + pelvis, CORE_JOINTS)
