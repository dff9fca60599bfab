import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinedge import JOINTS, Frame
from kinedge.skeletons.joints import CORE_JOINTS
from kinedge.skeletons.resampling import MICROSECONDS_PER_SECOND, Resampler, split_track_segments

WRIST_INDEX = CORE_JOINTS.index("left_wrist")


def make_pose(x, without=()):
    pose = np.arange(60, dtype=np.float32).reshape(20, 3) / 50 + np.float32([x, 0, 2])
    pose[[JOINTS.index(name) for name in without]] = np.nan
    return pose


def resample_poses(times, poses):
    resampler = Resampler(15, CORE_JOINTS)
    return [
        step
        for time_us, pose in zip(times, poses, strict=True)
        for step in resampler.push(time_us, pose)
    ]


@given(st.lists(st.integers(1_000, 900_000), min_size=1, max_size=30), st.integers(0, 10**14))
def test_steady_motion_is_resampled_to_grid_for_any_frame_times(gaps, origin):
    times = np.cumsum([0, *gaps]).tolist()
    steps = resample_poses(
        [origin + time_us for time_us in times],
        [make_pose(time_us / MICROSECONDS_PER_SECOND) for time_us in times],
    )
    expected = np.arange(len(steps)) / 15
    assert expected[-1] > times[-1] / MICROSECONDS_PER_SECOND - 1 / 15
    assert [(step.time - origin) / MICROSECONDS_PER_SECOND for step in steps] == pytest.approx(
        expected, abs=0.0041
    )
    assert [step.joints[0, 0] for step in steps] == pytest.approx(expected, abs=0.0041)


def test_hand_replaces_unseen_wrist():
    [step] = resample_poses([0], [make_pose(0, without=["left_wrist"])])
    assert step.visibility_mask.all()
    assert step.joints[WRIST_INDEX].tolist() == make_pose(0)[JOINTS.index("left_hand")].tolist()


def test_lost_joint_follows_body_until_hold_expires():
    poses = [make_pose(0), *(make_pose(n / 10, ["left_wrist", "left_hand"]) for n in range(1, 10))]
    steps = resample_poses([n * MICROSECONDS_PER_SECOND // 15 for n in range(10)], poses)
    assert [step.visibility_mask[WRIST_INDEX] for step in steps] == [1] * 7 + [0] * 3
    assert steps[4].joints[WRIST_INDEX] == pytest.approx(make_pose(0.4)[JOINTS.index("left_wrist")])
    assert not steps[-1].joints[WRIST_INDEX].any()


@pytest.mark.parametrize("reading", [np.nan, np.inf, -np.inf, 0, 1e30])
def test_invalid_reading_is_unseen(reading):
    pose = make_pose(0)
    pose[JOINTS.index("left_elbow")] = reading
    [step] = resample_poses([0], [pose])
    assert np.flatnonzero(step.visibility_mask == 0).tolist() == [CORE_JOINTS.index("left_elbow")]
    assert np.abs(step.joints).max() < 5


def test_one_second_unseen_starts_new_track_segment():
    frames = [Frame(t, {7: make_pose(0)}) for t in (0, 0.9, 1.9, 2.0)]
    assert [
        (person, len(steps)) for person, steps in split_track_segments(frames, 15, CORE_JOINTS)
    ] == [
        (7, 14),
        (7, 2),
    ]
