"""Forward kinematics: joint positions from joint angles and bone lengths."""

import numpy as np

from kinedge.performer.joint_angles import PART_INDEX, SIDES, Float64Array
from kinedge.skeletons.geometry import rotate_about_y
from kinedge.skeletons.joints import JOINTS

# Fractions of a person's height, between the points that depth trackers report.
_PROPORTIONS = {
    "torso": 0.265,
    "head": 0.125,
    "shoulder": 0.1,
    "arm": 0.16,
    "forearm": 0.155,
    "hand": 0.045,
    "hip": 0.055,
    "thigh": 0.25,
    "shin": 0.235,
    "foot": 0.07,
}
_CONTACT_HEIGHT_METERS = 0.08  # of an ankle or a trunk that rests on the floor
_FOOT_DIRECTION = np.array([0.2, -0.45, 0.87])
_ANKLE_INDICES = [JOINTS.index(f"{side}_ankle") for side in SIDES]
_TRUNK_INDICES = [JOINTS.index(joint) for joint in ("pelvis", "neck", "head")]


class KinematicModel:
    """A body whose height and proportions are drawn from `rng`."""

    def __init__(self, rng: np.random.Generator) -> None:
        height = rng.uniform(1.55, 1.9)
        self._bone_lengths = {
            bone: height * fraction * rng.uniform(0.95, 1.05)
            for bone, fraction in _PROPORTIONS.items()
        }

    def compute_joints(self, angles: Float64Array) -> Float64Array:
        """Return (frames, joints, 3) in meters: right, up and forward from a floor origin."""
        joints = self._compute_relative_joints(angles)
        ankles = joints[:, _ANKLE_INDICES]
        lowest = ankles[..., 1].min(axis=1)
        # The loaded feet stay at the origin, so the hips move back in a squat.
        load = np.exp((lowest[:, None] - ankles[..., 1]) / 0.1)
        support_z = (load * ankles[..., 2]).sum(axis=1) / load.sum(axis=1)
        contact_height = np.minimum(lowest, joints[:, _TRUNK_INDICES, 1].min(axis=1))
        joints[..., 1] += (_CONTACT_HEIGHT_METERS - contact_height)[:, None]
        joints[..., 2] -= support_z[:, None]
        joints = rotate_about_y(joints, -np.radians(angles[:, PART_INDEX["turn"], 0]))
        joints[..., :2] += angles[:, None, PART_INDEX["shift"]] / 100
        return joints

    def _compute_relative_joints(self, angles: Float64Array) -> Float64Array:
        length = self._bone_lengths
        upward = np.array([1, -1, 1])
        spine = _compute_directions(angles[:, PART_INDEX["torso"]]) * upward
        gaze = (
            _compute_directions(angles[:, PART_INDEX["torso"]] + angles[:, PART_INDEX["head"]])
            * upward
        )
        x_axes = np.broadcast_to((1.0, 0.0, 0.0), (len(angles), 1, 3))
        across = rotate_about_y(x_axes, -np.radians(angles[:, PART_INDEX["turn"], 1]))[:, 0]
        across -= spine * (across * spine).sum(axis=1, keepdims=True)
        across /= np.linalg.norm(across, axis=1, keepdims=True)

        neck = spine * length["torso"]
        positions = {"pelvis": neck * 0, "spine": neck / 2, "neck": neck}
        positions["head"] = neck + gaze * length["head"]
        for side, sign in zip(SIDES, (-1, 1), strict=True):
            outward = np.array([sign, 1, 1])
            arm, forearm, thigh, shin = (
                _compute_directions(angles[:, PART_INDEX[f"{side}_{bone}"]]) * outward
                for bone in ("arm", "forearm", "thigh", "shin")
            )
            positions[f"{side}_shoulder"] = neck + sign * across * length["shoulder"]
            positions[f"{side}_hip"] = positions["pelvis"] + (sign * length["hip"], 0, 0)
            for joint, parent, bone in (
                ("elbow", "shoulder", arm * length["arm"]),
                ("wrist", "elbow", forearm * length["forearm"]),
                ("hand", "wrist", forearm * length["hand"]),
                ("knee", "hip", thigh * length["thigh"]),
                ("ankle", "knee", shin * length["shin"]),
                ("foot", "ankle", _FOOT_DIRECTION * outward * length["foot"]),
            ):
                positions[f"{side}_{joint}"] = positions[f"{side}_{parent}"] + bone
        return np.stack([positions[joint] for joint in JOINTS], axis=1)


def _compute_directions(angles: Float64Array) -> Float64Array:
    """Return unit vectors (outward, up, forward). Zero angles point straight down."""
    outward, forward = np.radians(angles).T
    inclination = np.hypot(outward, forward)
    scale = np.sinc(inclination / np.pi)
    return np.stack([outward * scale, -np.cos(inclination), forward * scale], axis=1)
