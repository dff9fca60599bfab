from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinedge import JOINTS
from kinedge.performer import Performer
from kinedge.skeletons.joints import CORE_JOINTS, mirror_joint_name
from kinedge.skeletons.resampling import split_track_segments

MIRROR_ORDER = [JOINTS.index(mirror_joint_name(name)) for name in JOINTS]
RECORDING = Performer(3).perform(["idle", "high_wave", "clap", "side_kick", "walk"]).recording


def resample_poses(poses, corrects_faults=True):
    segments = split_track_segments(
        replace(RECORDING, poses=poses), 15, CORE_JOINTS, corrects_faults
    )
    return [np.array([step.joints for step in steps]) for _, steps in segments]


EXPECTED = resample_poses(RECORDING.poses, corrects_faults=False)[0]


def test_valid_motion_is_unchanged():
    [actual] = resample_poses(RECORDING.poses)
    np.testing.assert_array_equal(actual, EXPECTED)


@given(st.integers(40, len(RECORDING.times) - 40), st.lists(st.booleans(), max_size=20))
def test_brief_side_swaps_are_undone(start, is_swapped):
    poses, rows = RECORDING.poses.copy(), start + np.flatnonzero(is_swapped)
    poses[rows] = poses[rows][:, MIRROR_ORDER]
    [actual] = resample_poses(poses)
    shoulders = [CORE_JOINTS.index(f"{side}_shoulder") for side in ("left", "right")]
    np.testing.assert_array_equal(actual[:, shoulders], EXPECTED[:, shoulders])
    assert np.abs(actual - EXPECTED).mean() < 1e-3


def test_permanent_side_swap_starts_a_new_track():
    poses = RECORDING.poses.copy()
    poses[100:] = poses[100:, MIRROR_ORDER]
    first, _ = resample_poses(poses)
    assert len(first) / 15 == pytest.approx(RECORDING.times[100] + 1.5, abs=0.15)


@pytest.mark.parametrize("fault", ["swapped", "raised_wrist"])
def test_wrong_first_pose_is_left_out_of_the_track(fault):
    poses = RECORDING.poses.copy()
    if fault == "swapped":
        poses[0] = poses[0, MIRROR_ORDER]
    else:
        poses[0, JOINTS.index("right_wrist"), 1] += 0.9
    discarded, track = resample_poses(poses)
    assert len(discarded) == 1
    assert np.abs(track[0] - EXPECTED[0]).max() < 0.1


def test_exchange_of_ids_starts_a_new_track():
    poses = RECORDING.poses.copy()
    poses[60:, :, 0] += 0.8
    assert len(resample_poses(poses)) == 2
    assert len(resample_poses(poses, corrects_faults=False)) == 1


@pytest.mark.parametrize("also_unseen", [[], ["left_hip", "right_hip"]])
def test_one_unseen_shoulder_is_estimated(also_unseen):
    poses = RECORDING.poses.copy()
    poses[:, [JOINTS.index(name) for name in ["left_shoulder", *also_unseen]]] = np.nan
    [actual] = resample_poses(poses)
    shoulder = CORE_JOINTS.index("left_shoulder")
    errors = np.linalg.norm(actual[:, shoulder] - EXPECTED[:, shoulder], axis=-1)
    assert np.median(errors) < 0.08
    assert resample_poses(poses, corrects_faults=False) == []


@pytest.mark.parametrize("corrects_faults", [True, False])
def test_hands_that_drop_out_are_held_and_not_marked_unseen(corrects_faults):
    poses = RECORDING.poses.copy()
    hands = [index for index, name in enumerate(JOINTS) if name.endswith(("wrist", "hand"))]
    poses[np.ix_(RECORDING.times % 3 > 1, hands)] = np.nan
    [actual] = resample_poses(poses, corrects_faults)
    assert actual.any(axis=-1).all() == corrects_faults


def test_legs_guessed_upward_are_reflected():
    poses = RECORDING.poses[:100].copy()
    legs = [index for index, name in enumerate(JOINTS) if name.endswith(("knee", "ankle"))]
    poses[:, legs, 1] = 2 * poses[:, [JOINTS.index("left_hip")], 1] - poses[:, legs, 1]
    [actual] = resample_poses(np.concatenate([poses, RECORDING.poses[100:]]))
    np.testing.assert_allclose(actual, EXPECTED, atol=1e-4)
