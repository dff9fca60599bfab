"""The body's axes, and the egocentric limb angles to them (Wesonga and Park)."""

from collections.abc import Sequence

from kinedge_export.array_api import Array, as_float32, concat_features, get_namespace
from kinedge_export.descriptors.skeleton import LIMBS, Bone, Skeleton
from kinedge_export.descriptors.validation import check_bones
from kinedge_export.descriptors.vectors import Vectors, compute_angle, invert_length

HIP_LINE = (("left_hip", "right_hip"),)
TORSO_LINES = (*HIP_LINE, ("left_shoulder", "right_shoulder"))
"""Less noisy than the hips alone, which some trackers put only 10 cm apart."""


class BodyAxes:
    """x is the sum of the bones `across`, y is the vertical, and z is their cross product."""

    def __init__(self, skeleton: Skeleton, across: Sequence[Bone]) -> None:
        line = skeleton.get_bones(across) @ as_float32([[1]] * len(across))
        scale = invert_length(get_namespace(line.x).sqrt(line.x * line.x + line.z * line.z))
        self.x_axis = line.normalize()
        self._cos, self._sin = line.x * scale, line.z * scale

    def remove_heading(self, vectors: Vectors) -> Vectors:
        """Rotate `vectors` about the vertical, as if the person faced the sensor."""
        return Vectors(
            vectors.x * self._cos + vectors.z * self._sin,
            vectors.y,
            vectors.z * self._cos - vectors.x * self._sin,
        )


def egocentric_angles(
    skeleton: Skeleton, limbs: Sequence[Bone] = LIMBS, across: Sequence[Bone] = HIP_LINE
) -> Array:
    """Return the angles of `limbs` to the body's x axis, then to y, then to z, from 0 to 1.

    The bones `across` point from left to right, and their sum is the x axis.
    """
    check_bones(limbs)
    axes = BodyAxes(skeleton, across)
    directions = skeleton.get_bones(limbs).normalize()
    return compute_angle(
        concat_features(
            [directions.dot(axes.x_axis), directions.y, axes.remove_heading(directions).z]
        )
    )
