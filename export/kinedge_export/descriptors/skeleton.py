"""Poses whose joints are addressed by name."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from kinedge.errors import KinedgeError
from kinedge.skeletons.joints import FALLBACK_JOINTS, JOINTS
from kinedge.skeletons.recording import Recording
from kinedge_export.array_api import Array, FloatArray, as_float32
from kinedge_export.descriptors.vectors import Vectors

type Bone = tuple[str, str]
"""The names of its start joint and its end joint."""

_MIDPOINTS = {
    "neck": ("left_shoulder", "right_shoulder"),
    "pelvis": ("left_hip", "right_hip"),
    "spine": ("neck", "pelvis"),
}


@dataclass(frozen=True)
class Skeleton:
    """A neck, pelvis, spine, hand or foot that `names` lacks is derived from its neighbors."""

    points: Vectors
    names: tuple[str, ...]

    @classmethod
    def of(cls, poses: Array, names: Sequence[str] = JOINTS) -> Skeleton:
        """Wrap `poses`, shaped (..., joints, 3) in meters, whose joints are `names`."""
        if tuple(poses.shape[-2:]) != (len(names), 3):
            raise KinedgeError(
                f"poses must have shape (..., {len(names)}, 3) for {len(names)} names, got "
                f"{poses.shape}. Give the name of each joint in `names`."
            )
        return cls(Vectors(poses[..., 0], poses[..., 1], poses[..., 2]), tuple(names))

    @classmethod
    def of_recording(cls, recording: Recording) -> Skeleton:
        """Wrap the joints that `recording` ever shows. Rows that lack one are described as NaN."""
        tracked = np.asarray(np.isfinite(recording.poses).all(axis=-1).any(axis=0))
        return cls.of(recording.poses[:, tracked], list(compress(recording.joints, tracked)))

    def get_joints(self, names: Sequence[str]) -> Vectors:
        """Return the positions of the joints `names`, in meters."""
        return self._combine_points([self.get_weights(name) for name in names])

    def get_bones(self, bones: Sequence[Bone]) -> Vectors:
        """Return the vector from the start to the end of each of `bones`, in meters."""
        return self._combine_points(
            [self.get_weights(end) - self.get_weights(start) for start, end in bones]
        )

    def get_weights(self, name: str) -> FloatArray:
        """Return the joint `name` as the weights of a linear combination of `points`."""
        if name in self.names:
            return as_float32(np.equal(self.names, name))
        if name in _MIDPOINTS:
            first, second = map(self.get_weights, _MIDPOINTS[name])
            return (first + second) / 2
        if FALLBACK_JOINTS.get(name) in self.names:
            return self.get_weights(FALLBACK_JOINTS[name])
        raise KinedgeError(f"There is no joint {name!r}. Choose among {', '.join(self.names)}.")

    def _combine_points(self, weights: Sequence[FloatArray]) -> Vectors:
        return self.points @ as_float32(weights).T


def _expand_sides(*bones: Bone) -> tuple[Bone, ...]:
    return tuple(
        (f"{side}_{start}", f"{side}_{end}") for side in ("left", "right") for start, end in bones
    )


LIMBS = (
    *_expand_sides(("shoulder", "elbow"), ("elbow", "wrist")),
    *_expand_sides(("hip", "knee"), ("knee", "ankle")),
)
ALL_BONES = (*LIMBS, *_expand_sides(("wrist", "hand"), ("ankle", "foot")))
"""Warchoł and Kapuściński's twelve."""
