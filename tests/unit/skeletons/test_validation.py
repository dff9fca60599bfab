from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinedge import JOINTS
from kinedge.performer import Performer, together
from kinedge.skeletons.geometry import rotate_about_y
from kinedge.skeletons.validation import find_joint_fault, find_pose_fault, find_recording_fault
from synthetic_data import mask_joints

RECORDING = Performer().perform(["high_wave"]).recording
POSES = RECORDING.poses
HIPS = POSES[:, [JOINTS.index("left_hip"), JOINTS.index("right_hip")]].mean(axis=1, keepdims=True)
IMAGE_POSES = (POSES - HIPS) * (-0.4, -0.4, 0.4) + (0.5, 0.6, 0)


@pytest.mark.parametrize(
    ("poses", "description"),
    [
        (POSES * (1, 1, 0), "no depth"),
        (POSES * (1, 1, 0) + (0, 0, 2.5), "no depth"),
        (IMAGE_POSES * (640, 480, 0), "no depth"),
        (IMAGE_POSES * (640, 480, 1) + (0, 0, 2.5), "no depth"),
        (IMAGE_POSES, "image coordinates"),
        (IMAGE_POSES[..., [1, 0, 2]], "image coordinates"),
        (IMAGE_POSES * (640, 480, 640), "image coordinates"),
        (IMAGE_POSES + np.array([0, 0, 2.5]), "image coordinates"),
        (POSES * 1000, "may be in millimeters"),
        (POSES * 100, "may be in centimeters"),
        (POSES / 0.0254, "may be in inches or centimeters"),
        (POSES / 0.3048, "may be in feet"),
        (mask_joints(RECORDING, "shoulder").poses, "no left_shoulder, right_shoulder"),
        (mask_joints(RECORDING, "elbow", "hip", "knee", "ankle", "foot").poses, "enough joints"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_fault_is_described(poses, description):
    assert description in find_pose_fault(poses).description


@given(st.floats(-np.pi, np.pi), st.floats(-2, 2), st.floats(-1, 1.5), st.floats(0, 5))
def test_person_is_valid_at_any_position_and_heading(angle_radians, x, y, z):
    assert (
        find_pose_fault(
            rotate_about_y(POSES - HIPS, angle_radians)
            + np.array([x, max(y, 0.7) if z < 0.1 else y, z])
        )
        is None
    )


@pytest.mark.parametrize("axes", [[1, 0, 2], [0, 2, 1]], ids=["across", "towards the sensor"])
def test_lying_person_is_valid(axes):
    assert find_pose_fault((POSES - HIPS)[..., axes] + (0.3, -0.8, 2.5)) is None


@pytest.mark.parametrize("angle_radians", [0, 1.5, np.pi])
@pytest.mark.parametrize(("signs", "axes"), [((-1, -1, 1), "-x,-y,z"), ((1, -1, 1), "x,-y,z")])
def test_suggested_axes_never_give_a_mirror_image(signs, axes, angle_radians):
    poses = rotate_about_y(POSES - HIPS, angle_radians) * signs
    assert find_pose_fault(poses).convert_option == f"--axes {axes}"


def test_people_with_distinct_times_but_one_id_are_detected():
    left = Performer(position=(-0.5, 3)).perform(["clap"])
    right = Performer(position=(0.5, 3), person=1).perform(["clap"])
    recording = together(left, right).recording
    assert find_recording_fault(recording) is None
    row_count = len(recording.times)
    merged = replace(recording, times=np.arange(row_count) / 60, people=[0] * row_count)
    assert "alternate between several people" in find_recording_fault(merged).description


@pytest.mark.parametrize(("joint", "is_fault"), [("left_mitten", True), ("left_eye", False)])
def test_unknown_joints_are_named_if_the_hands_are_missing(joint, is_fault):
    poses = np.concatenate([mask_joints(RECORDING, "wrist", "hand").poses, POSES[:, :1]], axis=1)
    fault = find_joint_fault(replace(RECORDING, poses=poses, joints=(*JOINTS, joint)))
    assert (fault is not None and joint in fault.description) == is_fault
