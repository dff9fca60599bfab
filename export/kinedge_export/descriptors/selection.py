"""The selection of descriptors that a model reads."""

from dataclasses import dataclass

from kinedge_export.array_api import Array, concat_features
from kinedge_export.descriptors.body_frame import positions, velocities
from kinedge_export.descriptors.bone_pair import ANGLES, bone_pair_descriptor
from kinedge_export.descriptors.distance import RANKED_JOINTS, distance_descriptor
from kinedge_export.descriptors.egocentric import TORSO_LINES, egocentric_angles
from kinedge_export.descriptors.skeleton import LIMBS, Bone, Skeleton
from kinedge_export.descriptors.validation import check_bones, check_choices, check_ranked_joints

DESCRIPTORS = ("distance", "bone_pair", "egocentric", "positions", "velocities")


@dataclass(frozen=True)
class Selection:
    """Descriptor names and their arguments. Raises `KinedgeError` if any is invalid."""

    descriptors: tuple[str, ...] = DESCRIPTORS
    joints: tuple[str, ...] = RANKED_JOINTS
    """Ranked by the Distance Descriptor."""
    city_block: bool = False
    bones: tuple[Bone, ...] = LIMBS
    """Measured by the Bone Pair Descriptor and the egocentric angles."""
    angles: tuple[str, ...] = ("alpha", "phi")

    def __post_init__(self) -> None:
        check_choices("descriptors", self.descriptors, DESCRIPTORS)
        check_choices("angles", self.angles, ANGLES)
        check_ranked_joints(self.joints)
        check_bones(self.bones)

    def describe(self, skeleton: Skeleton, before: Skeleton) -> Array:
        """Concatenate the selected descriptors. `before` is the skeleton one step earlier."""
        formulas = {
            "distance": lambda: distance_descriptor(
                skeleton, self.joints, city_block=self.city_block
            ),
            "bone_pair": lambda: bone_pair_descriptor(skeleton, self.bones, self.angles),
            "egocentric": lambda: egocentric_angles(skeleton, self.bones, TORSO_LINES),
            "positions": lambda: positions(skeleton),
            "velocities": lambda: velocities(skeleton, before),
        }
        return concat_features([formulas[name]() for name in self.descriptors])
