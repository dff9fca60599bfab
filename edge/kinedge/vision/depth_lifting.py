"""Lifts landmarks to camera space with a registered depth image."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from kinedge.skeletons.frames import Floats
from kinedge.skeletons.joints import JOINTS
from kinedge.vision.anatomy import (
    HIPS,
    LANDMARKS_TO_JOINTS,
    NECK,
    PELVIS,
    SHOULDERS,
    SPINE,
    apply_joint_definitions,
)
from kinedge.vision.blazepose import Detection, Landmarks
from kinedge.vision.geometry import DepthMap, Intrinsics
from kinedge.vision.lifting import LiftedPose

_BODY_THICKNESS_METERS = 0.25
_ARM_THICKNESS_METERS = 0.03
_LIMB_REACH_METERS = {
    "elbow": 0.5,
    "wrist": 0.75,
    "hand": 0.85,
    "knee": 0.6,
    "ankle": 0.9,
    "foot": 1.0,
}
_REACH_METERS = np.array(
    [_LIMB_REACH_METERS.get(joint.split("_")[-1], _BODY_THICKNESS_METERS) for joint in JOINTS],
    np.float32,
)
"""How far in front of the torso each joint can be."""
_IS_ARM = np.array([joint.endswith(("elbow", "wrist", "hand")) for joint in JOINTS])
_EXTENDED_ARM_METERS = 0.2
_OCCLUDER_METERS = 0.9
"""A reading this far in front of the torso belongs to another object."""
_MIN_TORSO_METERS, _MAX_TORSO_METERS = 0.15, 0.75
"""A torso of another length is a photograph, a screen or a false detection."""
_MIN_READING_COUNT = 5

# Bilinear weights of the shoulders and hips for a grid on the chest, which a desk leaves in view.
_CHEST_GRID = np.array(
    [
        [np.outer([1 - y, y], [1 - x, x]).ravel() for x in np.linspace(0.1, 0.9, 9)]
        for y in np.linspace(0.1, 0.7, 7)
    ],
    np.float32,
)
_PATCH_METERS = np.mgrid[-0.025:0.025:5j, -0.025:0.025:5j].reshape(2, -1).T.astype(np.float32)


@dataclass(frozen=True)
class DepthLifter:
    """A `Lifter` that accepts only landmarks on one solid object of a person's size."""

    depth: DepthMap
    intrinsics: Intrinsics
    min_confidence: float = 0.0
    measures_range: ClassVar[bool] = True

    def locate_detection(self, detection: Detection) -> Floats | None:
        """See `Lifter`. The depth is the median reading along the detection's spine."""
        spine = np.linspace(detection.shoulders, detection.hips, 20, dtype=np.float32)
        torso_depth = _estimate_torso_depth(self.depth.sample_meters(spine[2:15]))
        return None if torso_depth is None else self.intrinsics.to_meters(spine[10], torso_depth)

    def lift_landmarks(self, landmarks: Landmarks, *, is_new: bool) -> LiftedPose | None:
        """See `Lifter`. A joint without depth readings gets the network's estimate."""
        pixels = LANDMARKS_TO_JOINTS @ landmarks.pixels
        chest = self.depth.sample_meters(_CHEST_GRID @ pixels[SHOULDERS + HIPS])
        torso_depth = _estimate_torso_depth(chest)
        if torso_depth is None or (is_new and _spans_two_people(chest, torso_depth)):
            return None
        patch_pixels = _PATCH_METERS * np.float32(self.intrinsics.fx / torso_depth)
        patches = self.depth.sample_meters(pixels[:, None] + patch_pixels)
        z, is_occluded = _estimate_joint_depths(patches, torso_depth, landmarks)
        pose = self.intrinsics.to_meters(pixels, z)
        apply_joint_definitions(pose)
        if not _MIN_TORSO_METERS < np.linalg.norm(pose[NECK] - pose[PELVIS]) < _MAX_TORSO_METERS:
            return None
        is_visible = LANDMARKS_TO_JOINTS @ landmarks.visibility_mask >= 0.5
        pose[is_occluded | ~is_visible | ~self.depth.contains(pixels)] = np.nan
        return LiftedPose(pose, self.intrinsics.to_meters(pixels[SPINE], torso_depth))


def _spans_two_people(chest: Floats, torso_depth: float) -> bool:
    """Return whether a depth step runs down the whole `chest` grid, as between adjacent people.

    An arm in front of the chest makes two opposite steps, and only in some rows.
    """
    min_step = max(0.07, 0.005 * torso_depth**2)  # depth resolution falls with distance
    steps = [np.diff(row[abs(row - torso_depth) < 2 * _BODY_THICKNESS_METERS]) for row in chest]
    net_steps = np.array([row[abs(row) > min_step].sum() for row in steps])
    return bool(max(sum(net_steps > min_step), sum(net_steps < -min_step)) >= len(chest) - 2)


def _estimate_torso_depth(samples: Floats) -> float | None:
    """Return the median reading, or None if the readings disagree, as across a gap."""
    readings = np.sort(samples[samples > 0])
    if len(readings) < _MIN_READING_COUNT:
        return None
    median = float(readings[len(readings) // 2])
    inlier_count = np.count_nonzero(abs(readings - median) < _BODY_THICKNESS_METERS)
    return median if inlier_count > 0.6 * len(readings) else None


def _estimate_joint_depths(
    patches: Floats, torso_depth: float, landmarks: Landmarks
) -> tuple[Floats, NDArray[np.bool_]]:
    """Return each joint's depth, measured or else predicted, and whether it is occluded."""
    # Readings are mostly missing on a fast or extended arm, where the network needs no correction.
    offsets = (LANDMARKS_TO_JOINTS - LANDMARKS_TO_JOINTS[SPINE]) @ landmarks.world[:, 2]
    is_extended = _IS_ARM & (offsets < -_EXTENDED_ARM_METERS)
    predicted = torso_depth + offsets
    nearest = np.minimum(torso_depth - _REACH_METERS, predicted - _BODY_THICKNESS_METERS / 2)
    # A patch can miss a fast or thin extended arm, and land on the chest behind it.
    farthest = np.where(
        is_extended,
        torso_depth - _ARM_THICKNESS_METERS,
        np.maximum(torso_depth, predicted) + _BODY_THICKNESS_METERS,
    )
    on_body = (patches > nearest.clip(min=0)[:, None]) & (patches < farthest[:, None])
    reading_counts = on_body.sum(axis=1)
    ranked = np.sort(np.where(on_body, patches, np.inf), axis=1)
    is_measured = reading_counts >= _MIN_READING_COUNT
    # The lower quartile, because a patch on a limb also covers its background.
    z = np.where(is_measured, ranked[np.arange(len(ranked)), reading_counts // 4], predicted)
    occluder_counts = ((patches > 0) & (patches < torso_depth - _OCCLUDER_METERS)).sum(axis=1)
    return z, (occluder_counts > len(_PATCH_METERS) // 2) & ~is_measured
