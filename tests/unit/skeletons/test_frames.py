import numpy as np
import pytest

from kinedge import JOINTS, Frame, KinedgeError


def get_visible_joints(named_joints):
    pose = Frame(0, {1: named_joints}).people[1]
    return {
        JOINTS[index]: pose[index].tolist() for index in np.flatnonzero(np.isfinite(pose[:, 0]))
    }


def test_joint_names_have_the_spellings_that_files_accept():
    joints = {
        "HandLeft": (1, 2, 3),
        "RIGHT_WRIST": [4, 5, 6],
        "SpineBase": (7, 8, 9),
        "tail": (1, 2, 3),
    }
    assert get_visible_joints(joints) == {
        "pelvis": [7, 8, 9],
        "left_hand": [1, 2, 3],
        "right_wrist": [4, 5, 6],
    }


@pytest.mark.parametrize("point", [None, (None, None, None), (0, 0, 0), (-1, -1, -1), (1e99, 1, 2)])
def test_missing_values_and_placeholders_are_unseen(point):
    assert get_visible_joints({"head": point, "neck": (1, 2, 3)}) == {"neck": [1, 2, 3]}


def test_absent_head_is_placed_between_the_ears():
    joints = {"neck": None, "nose": (0, 1, 1), "left_ear": (-1, 1, 2), "right_ear": (1, 1, 2)}
    assert get_visible_joints(joints) == {"head": [0, 1, 2]}


@pytest.mark.parametrize(
    ("joints", "message"),
    [
        ({"tail": (1, 2, 3)}, "no known joint"),
        ({"left_hand": (1, 2, 3), "HandLeft": (1, 2, 3)}, "Two names .* 'left_hand'"),
        ({"head": (1, 2)}, "can't be read"),
        ({3: (1, 2, 3)}, "can't be read"),
        (np.zeros((15, 3)), r"shape \(15, 3\)"),
    ],
)
def test_invalid_pose_is_rejected(joints, message):
    with pytest.raises(KinedgeError, match=message):
        Frame(0, {1: joints})
