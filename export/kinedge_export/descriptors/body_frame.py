"""Positions and velocities in the body's coordinate frame, in units of body size."""

from kinedge_export.array_api import Array, as_float32, clip_values, concat_features
from kinedge_export.descriptors.egocentric import TORSO_LINES, BodyAxes
from kinedge_export.descriptors.skeleton import LIMBS, Skeleton
from kinedge_export.descriptors.vectors import Vectors, invert_length

# Arms and torso: a desk does not occlude them, and their sum is less noisy than any one bone.
_SIZE_BONES = (*LIMBS[:4], ("pelvis", "neck"), ("left_shoulder", "right_shoulder"))
_MAX_SIZES_PER_STEP = 0.25  # a larger displacement is a tracking error


def positions(skeleton: Skeleton) -> Array:
    """Return every joint's x relative to the pelvis, then y, then z."""
    offsets = skeleton.get_bones([("pelvis", name) for name in skeleton.names])
    return _convert_to_body_frame(skeleton, offsets)


def velocities(skeleton: Skeleton, before: Skeleton) -> Array:
    """Return the pelvis's displacement since `before`, and each joint's relative to that."""
    displacements = skeleton.points - before.points
    pelvis = skeleton.get_weights("pelvis")
    weights = as_float32([pelvis, *(skeleton.get_weights(n) - pelvis for n in skeleton.names)])
    features = _convert_to_body_frame(skeleton, displacements @ weights.T)
    return clip_values(features, -_MAX_SIZES_PER_STEP, _MAX_SIZES_PER_STEP)


def _convert_to_body_frame(skeleton: Skeleton, vectors: Vectors) -> Array:
    size = skeleton.get_bones(_SIZE_BONES).norm() @ as_float32([[0.5]] * len(_SIZE_BONES))
    aligned = BodyAxes(skeleton, TORSO_LINES).remove_heading(vectors)
    return concat_features([aligned.x, aligned.y, aligned.z]) * invert_length(size)
