"""kinedge's joints, defined in terms of BlazePose's landmarks."""

import math

import numpy as np

from kinedge.skeletons.frames import Pose
from kinedge.skeletons.joints import JOINT_INDEX, JOINTS
from kinedge.vision.blazepose import LANDMARK_COUNT, Landmarks


def _get_indices(*parts: str) -> list[int]:
    return [JOINT_INDEX[f"{side}_{part}"] for part in parts for side in ("left", "right")]


NECK, SPINE, PELVIS = (JOINT_INDEX[joint] for joint in ("neck", "spine", "pelvis"))
SHOULDERS, HIPS = _get_indices("shoulder"), _get_indices("hip")
_ELBOWS_AND_KNEES = _get_indices("elbow", "knee")
_WRISTS_AND_ANKLES = _get_indices("wrist", "ankle")
_HANDS_AND_FEET = _get_indices("hand", "foot")
_LEGS = _get_indices("knee", "ankle", "foot")
_IMAGE_TO_RECORDING_AXES = np.array([-1, -1, 1], np.float32)

# BlazePose marks the top of the shoulder, the hip at its widest, and the ears. Depth trackers mark
# the shoulder's center of rotation, the top of the pelvis, and the center of the skull.
_TRUNK_FRACTIONS = {"shoulder": -0.08, "hip": 0.1, "head": 0.1}
_OFFSETS_ALONG_TRUNK = np.array(
    [[_TRUNK_FRACTIONS.get(joint.split("_")[-1], 0)] for joint in JOINTS], np.float32
)
_LEAN_BIAS_RADIANS = math.radians(12)
"""The network tilts the upper body toward the camera by this much, whichever way it faces."""
_FORESHORTENING_EXPONENT = 2.5
"""The network exaggerates a forearm's or shin's angle to the image plane unless that angle is
large. Raising its sine to this power keeps 0° and 90°, and turns 35° into 14°."""

# The index of each right landmark is that of the left one plus 1.
_LEFT_LANDMARKS = {
    "shoulder": [11],
    "elbow": [13],
    "wrist": [15],
    "hand": [17, 19],
    "hip": [23],
    "knee": [25],
    "ankle": [27],
    "foot": [31],
}
_JOINT_LANDMARKS = {
    "head": [7, 8],
    "neck": [11, 12],
    "spine": [11, 12, 23, 24],
    "pelvis": [23, 24],
    **{f"left_{part}": indices for part, indices in _LEFT_LANDMARKS.items()},
    **{f"right_{part}": [i + 1 for i in indices] for part, indices in _LEFT_LANDMARKS.items()},
}
LANDMARKS_TO_JOINTS = np.stack(
    [np.eye(LANDMARK_COUNT, dtype=np.float32)[_JOINT_LANDMARKS[joint]].mean(0) for joint in JOINTS]
)
"""Shape (joints, landmarks): each joint is the mean of its landmarks."""


def estimate_relative_pose(landmarks: Landmarks) -> Pose:
    """Return the network's joints in meters from the spine, less two biases of its depth axis.

    The axes are a recording's, with z along the line of sight.
    """
    pose = LANDMARKS_TO_JOINTS @ landmarks.world * _IMAGE_TO_RECORDING_AXES
    pose -= pose[SPINE]
    angle = landmarks.next_roi.angle
    heights = pose[:, 1] * math.cos(angle) - pose[:, 0] * math.sin(angle)
    heights[_LEGS] = heights[PELVIS]
    pose[:, 2] += heights * math.tan(_LEAN_BIAS_RADIANS)
    bones = pose[_WRISTS_AND_ANKLES] - pose[_ELBOWS_AND_KNEES]
    sines = abs(bones[:, 2]) / (np.linalg.norm(bones, axis=1) + 1e-9)
    corrections = bones[:, 2] * (sines ** (_FORESHORTENING_EXPONENT - 1) - 1)
    pose[_WRISTS_AND_ANKLES, 2] += corrections
    pose[_HANDS_AND_FEET, 2] += corrections
    return pose


def apply_joint_definitions(pose: Pose) -> None:
    """Move the head and torso joints of `pose`, in place, to where depth trackers define them."""
    trunk = (pose[SHOULDERS].sum(axis=0) - pose[HIPS].sum(axis=0)) / 2
    pose += _OFFSETS_ALONG_TRUNK * trunk
    # Hands often pass in front of the midline, so it is computed from the torso's corners.
    pose[NECK], pose[PELVIS] = pose[SHOULDERS].sum(axis=0) / 2, pose[HIPS].sum(axis=0) / 2
    pose[SPINE] = (pose[NECK] + pose[PELVIS]) / 2
