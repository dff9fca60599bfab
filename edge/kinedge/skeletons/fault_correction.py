"""Detects tracker faults that physics rules out, and corrects those that have a single cause."""

from collections.abc import Sequence
from math import dist, hypot

import numpy as np

from kinedge.skeletons.frames import Floats, Pose, compute_visibility_mask
from kinedge.skeletons.joints import JOINT_INDEX, mirror_joint_name

_SUSPICIOUS_DISPLACEMENT_METERS = 0.12  # smaller steps of a shoulder and a knee need no check
# A body that moves further than this distance plus this speed allows is another person.
_MAX_JUMP_METERS, _MAX_SPEED_METERS_PER_SECOND = 0.35, 3.0
_DEPTH_WEIGHT = 0.5  # depth estimated from color is far noisier than x and y
_MAX_SWAP_GAP_SECONDS = 0.35  # after a longer gap the person may really have turned around
_SWAP_COST_RATIO = 0.4  # exchanging sides must reduce the displacement to this fraction
_MAX_SWAP_SECONDS = 1.5  # a longer swap means that the earlier poses were the wrong ones
_WARM_UP_SECONDS = 0.3
_MAX_WARM_UP_JUMP_METERS = 0.3
_INVERTED_LEG_METERS = 0.28  # above the hips; higher than the knees of anyone seated
_SHOULDER_WIDTH_METERS = 0.34
_LIMB_GROUPS = (("shoulder", "elbow", "wrist"), ("hip", "knee", "ankle"))


class FaultCorrector:
    """Follows one person's `joints`, which are arrays shaped (joints, 3) with zeros if unseen."""

    def __init__(self, joints: Sequence[str]) -> None:
        self._mirror_order = np.array([joints.index(mirror_joint_name(name)) for name in joints])
        self._groups = [
            [index for index, name in enumerate(joints) if name.endswith(group)]
            for group in _LIMB_GROUPS
        ]
        self._shoulders = [joints.index("left_shoulder"), joints.index("right_shoulder")]
        self._hip = joints.index("left_hip")
        self._knees = [joints.index("left_knee"), joints.index("right_knee")]
        self._leg_joints = [*self._knees, joints.index("left_ankle"), joints.index("right_ankle")]
        self._probes = self._shoulders[0], self._knees[0]
        self._previous: list[list[float]] = []
        self._start_time = self._previous_time = self._unswapped_time = 0.0

    def correct_pose(self, t: float, joints: Floats, visibility_mask: Floats) -> bool:
        """Undo swapped sides and inverted legs in place, and return whether the track continues.

        It doesn't after an exchange of ids, or when the track began with a wrong pose.
        """
        previous, current = self._previous, joints.tolist()
        shoulder, knee = self._probes
        if current[knee][1] - current[self._hip][1] > _INVERTED_LEG_METERS:
            self._reflect_inverted_legs(joints, visibility_mask)
            current = joints.tolist()
        if not previous:
            self._start_time = self._unswapped_time = t
        elif (
            dist(previous[shoulder], current[shoulder]) < _SUSPICIOUS_DISPLACEMENT_METERS
            and dist(previous[knee], current[knee]) < _SUSPICIOUS_DISPLACEMENT_METERS
            and t - self._start_time > _WARM_UP_SECONDS
        ):
            self._unswapped_time = t
        elif self._check_pose(t, joints, visibility_mask):
            current = joints.tolist()
        else:
            return False
        self._previous, self._previous_time = current, t
        return True

    def _reflect_inverted_legs(self, joints: Floats, visibility_mask: Floats) -> None:
        """Reflect, in place, legs that both point up along an upright trunk.

        Some trackers guess this for legs outside the image.
        """
        hip_height, legs = joints[self._hip, 1], self._leg_joints
        upper_joints = [*self._knees, *self._shoulders]
        if (
            visibility_mask[[self._hip, *upper_joints]].all()
            and (joints[upper_joints, 1] > hip_height + _INVERTED_LEG_METERS).all()
        ):
            joints[legs, 1] = (2 * hip_height - joints[legs, 1]) * visibility_mask[legs]

    def _check_pose(self, t: float, joints: Floats, visibility_mask: Floats) -> bool:
        # Plain floats: on so few values, NumPy's call overhead would be ten times the work.
        previous, current, elapsed = self._previous, joints.tolist(), t - self._previous_time
        x, y, z = (
            sum(current[index][axis] - previous[index][axis] for index in self._shoulders) / 2
            for axis in range(3)
        )
        if (
            hypot(x, y, _DEPTH_WEIGHT * z)
            > _MAX_JUMP_METERS + _MAX_SPEED_METERS_PER_SECOND * elapsed
        ):
            return False
        displacements = _measure_displacements(previous, current)
        swapped = _measure_displacements(previous, joints[self._mirror_order].tolist())
        swapped_groups = [
            group
            for group in self._groups
            if elapsed <= _MAX_SWAP_GAP_SECONDS
            and (total := sum(displacements[index] for index in group))
            > _SUSPICIOUS_DISPLACEMENT_METERS * len(group)
            and sum(swapped[index] for index in group) < _SWAP_COST_RATIO * total
        ]
        if not swapped_groups:
            self._unswapped_time = t
            max_jump = _MAX_WARM_UP_JUMP_METERS + _MAX_SPEED_METERS_PER_SECOND * elapsed
            return t - self._start_time > _WARM_UP_SECONDS or max(displacements) < max_jump
        history_seconds = self._unswapped_time - self._start_time
        if t - self._unswapped_time > min(history_seconds, _MAX_SWAP_SECONDS):
            return False
        for group in swapped_groups:
            joints[group] = joints[self._mirror_order[group]]
            visibility_mask[group] = visibility_mask[self._mirror_order[group]]
        return True


def infer_missing_shoulder(pose: Pose) -> Pose:
    """Return `pose` with one unseen shoulder estimated from the hips, or else from the neck."""
    is_visible = compute_visibility_mask(pose)
    left, right, left_hip, right_hip, neck = (
        JOINT_INDEX[name]
        for name in ("left_shoulder", "right_shoulder", "left_hip", "right_hip", "neck")
    )
    if is_visible[left] == is_visible[right]:
        return pose
    visible, missing = (left, right) if is_visible[left] else (right, left)
    if is_visible[left_hip] and is_visible[right_hip]:
        direction = (pose[right_hip] - pose[left_hip]) * (1 if missing == right else -1)
    elif is_visible[neck]:
        direction = (pose[neck] - pose[visible]) * [1, 0, 1]
    else:
        return pose
    pose = pose.copy()
    pose[missing] = pose[visible] + _SHOULDER_WIDTH_METERS * direction / (hypot(*direction) + 1e-6)
    return pose


def _measure_displacements(before: list[list[float]], after: list[list[float]]) -> list[float]:
    """Return how far each joint moved, or 0 if it is unseen in either pose."""
    return [dist(a, b) if any(a) and any(b) else 0.0 for a, b in zip(before, after, strict=True)]
