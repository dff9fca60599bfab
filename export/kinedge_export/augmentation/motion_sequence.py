"""Motion as bone directions in the body's heading frame.

In this form a limb from any person or tracker fits any body, and any two sequences can be joined.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntFlag
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kinedge.skeletons.frames import Floats
from kinedge.skeletons.geometry import rotate_about_y
from kinedge.skeletons.joints import CORE_JOINTS, mirror_joint_name
from kinedge.skeletons.motion import interpolate_steps
from kinedge.skeletons.resampling import DEFAULT_RATE_HZ
from kinedge_export.array_api import FloatArray, as_float32
from kinedge_export.descriptors.imputation import impute_missing_joints
from kinedge_export.descriptors.skeleton import Skeleton
from kinedge_export.models.canonical_skeleton import (
    BONES,
    DIRECTIONS_TO_JOINTS,
    JOINTS_TO_BONES,
    PELVIS_WEIGHTS,
)

VECTOR_COUNT = len(BONES) + 2
"""Per step: a direction for each bone, the pelvis's displacement, and the turn (0, radians, 0)."""
HIP_LINE, TRUNK, SHOULDER_LINE, HEAD = range(4)
DISPLACEMENT, TURN = len(BONES), len(BONES) + 1
ALL_BONES, ROOT_MOTION = slice(len(BONES)), slice(len(BONES), None)

# Values of `MotionSequence.tolerated`, besides class indices.
NO_CLASS = -1
ANY_CLASS = -2
USER_BACKGROUND = -3
"""Like `NO_CLASS`, and not subject to any similarity mask: the user labeled it `none`."""


class BodyPart(IntFlag):
    """A group of bones that an action may or may not involve."""

    TORSO = 1
    LEFT_ARM = 2
    RIGHT_ARM = 4
    LEGS = 8
    ARMS = LEFT_ARM | RIGHT_ARM


PART_BONES = {
    BodyPart.TORSO: slice(0, 4),
    BodyPart.LEFT_ARM: slice(4, 6),
    BodyPart.RIGHT_ARM: slice(6, 8),
    BodyPart.LEGS: slice(8, 12),
    BodyPart.ARMS: slice(4, 8),
}

_MIRROR_ORDER = [0, 1, 2, 3, 6, 7, 4, 5, 10, 11, 8, 9, DISPLACEMENT, TURN]
_MIRROR_SIGNS = as_float32([[-1, 1, 1]] * VECTOR_COUNT)
_MIRROR_SIGNS[[HIP_LINE, SHOULDER_LINE, TURN]] *= -1  # lines still run from left to right
_MIRROR_JOINTS = [CORE_JOINTS.index(mirror_joint_name(name)) for name in CORE_JOINTS]


class Segment(NamedTuple):
    """An example, or with the background class a hard negative, from step `start` to `end`."""

    class_index: int
    start: float
    end: float
    active_parts: BodyPart
    """The parts without which it can't be identified."""
    is_moment: bool = False
    is_optional: bool = False
    """Its class is tolerated and not required, because part of it is cropped or unseen."""


@dataclass(frozen=True, slots=True)
class MotionSequence:
    """One person's motion at `DEFAULT_RATE_HZ`, with what is known about its labels."""

    vectors: Floats
    """Shape (steps, `VECTOR_COUNT`, 3)."""
    visibility_mask: Floats
    """Shape (steps, joints)."""
    tolerated: NDArray[np.int16]
    """Shape (steps,): a class that is no error at this step, as the motion resembles it."""
    segments: tuple[Segment, ...] = ()

    @classmethod
    def from_vectors(cls, vectors: Floats) -> MotionSequence:
        """Return background motion in which every joint is visible."""
        visibility_mask = np.ones((len(vectors), len(CORE_JOINTS)), np.float32)
        return cls(vectors, visibility_mask, np.full(len(vectors), NO_CLASS, np.int16))

    def __len__(self) -> int:
        return len(self.vectors)

    def resample(self, steps: FloatArray) -> MotionSequence:
        """Return a copy at fractional `steps`, without segments. Outside its range it is static."""
        steps = np.minimum(np.maximum(steps, 0), len(self) - 1)
        nearest = (steps + 0.5).astype(np.intp)
        vectors = interpolate_steps(self.vectors, steps)
        vectors[1:, ROOT_MOTION] *= (steps[1:] - steps[:-1])[:, None, None]
        return MotionSequence(vectors, self.visibility_mask[nearest], self.tolerated[nearest])

    def mirror(self) -> MotionSequence:
        """Return the mirror image, without segments."""
        visibility_mask = self.visibility_mask[:, _MIRROR_JOINTS]
        return MotionSequence(mirror_vectors(self.vectors), visibility_mask, self.tolerated.copy())


def concatenate_sequences(sequences: Sequence[MotionSequence], step_count: int) -> MotionSequence:
    """Return the first `step_count` steps of `sequences`, joined end to end."""
    offsets = np.cumsum([0, *map(len, sequences[:-1])]).tolist()
    return MotionSequence(
        np.concatenate([sequence.vectors for sequence in sequences])[:step_count],
        np.concatenate([sequence.visibility_mask for sequence in sequences])[:step_count],
        np.concatenate([sequence.tolerated for sequence in sequences])[:step_count],
        tuple(
            segment._replace(start=segment.start + offset, end=segment.end + offset)
            for sequence, offset in zip(sequences, offsets, strict=True)
            for segment in sequence.segments
        ),
    )


def convert_from_joints(joints: Floats, visibility_mask: Floats) -> MotionSequence:
    """Return the motion of `joints`, shaped (steps, joints, 3) in the order of `CORE_JOINTS`."""
    points = impute_missing_joints(Skeleton.of(joints, CORE_JOINTS), visibility_mask).points
    joints = np.stack([np.asarray(axis) for axis in (points.x, points.y, points.z)], axis=-1)
    bones, pelvis = JOINTS_TO_BONES @ joints, PELVIS_WEIGHTS[None] @ joints
    across = bones[:, HIP_LINE] + bones[:, SHOULDER_LINE]
    heading = np.unwrap(np.arctan2(across[:, 2], across[:, 0]))
    vectors = np.zeros((len(joints), VECTOR_COUNT, 3), np.float32)
    vectors[:, ALL_BONES] = normalize_vectors(bones)
    vectors[1:, DISPLACEMENT] = np.diff(pelvis[:, 0], axis=0)
    vectors[1:, TURN, 1] = np.diff(heading)
    sequence = MotionSequence.from_vectors(as_float32(rotate_about_y(vectors, -heading)))
    return replace(sequence, visibility_mask=visibility_mask)


def convert_to_joints(vectors: Floats, initial_heading: FloatArray) -> Floats:
    """Return joints (streams, steps, joints, 3) in meters, with the pelvis starting at the origin.

    `initial_heading` is in radians, one per stream.
    """
    heading = as_float32(vectors[..., TURN, 1].cumsum(axis=1) + initial_heading[:, None])
    rotated = rotate_about_y(vectors, heading)
    pelvis = rotated[:, :, DISPLACEMENT, None].cumsum(axis=1)
    return as_float32(DIRECTIONS_TO_JOINTS @ normalize_vectors(rotated[:, :, ALL_BONES]) + pelvis)


def mirror_vectors(vectors: Floats) -> Floats:
    """Return the mirror image of `vectors`, shaped (..., `VECTOR_COUNT`, 3)."""
    return vectors[..., _MIRROR_ORDER, :] * _MIRROR_SIGNS


def normalize_vectors(vectors: FloatArray) -> Floats:
    """Return `vectors` scaled to unit length along the last axis."""
    squared_norms = np.square(vectors) @ np.ones(3, np.float32)
    return as_float32(vectors / np.sqrt(squared_norms + 1e-6)[..., None])


def compute_smoothstep(fractions: FloatArray) -> Floats:
    """Return a transition from 0 to 1 with zero slope at both ends."""
    fractions = np.minimum(np.maximum(fractions, 0), 1)
    return as_float32(fractions * fractions * (3 - 2 * fractions))


def to_steps(seconds: float) -> int:
    """Return the number of steps in `seconds`."""
    return round(seconds * DEFAULT_RATE_HZ)
