from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinedge.performer import Performer, Step
from kinedge.recognition.motion_matching import (
    RATE_HZ,
    MotionIndex,
    build_query,
    build_template,
)
from kinedge.skeletons.geometry import rotate_about_y
from kinedge.skeletons.joints import CORE_JOINTS
from kinedge.skeletons.resampling import split_track_segments
from synthetic_data import mask_joints

MOVES = ("squat", "t_pose", "high_wave", "side_kick", "clap", "bend", "draw_x", "drink")


def make_recording(move, seed=0):
    return Performer(8, seed=seed).perform([Step("idle", 1), Step(move, pause=0)]).recording


def resample_recording(recording, rate_hz=RATE_HZ, joints=CORE_JOINTS):
    [(_, poses)] = split_track_segments(recording, rate_hz, joints)
    return poses


def make_index(*recordings):
    return MotionIndex(
        [build_template(poses, len(poses) - 1) for poses in map(resample_recording, recordings)]
    )


def find_distances(index, recording, rate_hz=RATE_HZ, joints=CORE_JOINTS):
    query = build_query(resample_recording(recording, rate_hz, joints), joints, rate_hz, 2.0)
    return index.find_nearest(query, 0.45)


@pytest.fixture(scope="module")
def index():
    return make_index(*map(make_recording, MOVES))


@pytest.mark.parametrize("move", MOVES)
def test_repetition_matches_only_its_own_template(index, move):
    assert list(find_distances(index, make_recording(move, seed=1))) == [MOVES.index(move)]


@pytest.mark.parametrize("move", ["idle", "fidget"])
def test_other_motion_matches_nothing(index, move):
    assert find_distances(index, make_recording(move)) == {}


@given(st.floats(-3, 3), st.floats(0.6, 1.5), st.floats(-2, 2))
def test_distance_is_invariant_to_heading_size_and_position(index, heading, scale, offset):
    recording = make_recording("t_pose")
    poses = (scale * rotate_about_y(recording.poses, heading) + offset).astype(np.float32)
    assert find_distances(index, replace(recording, poses=poses))[1] < 0.01


@pytest.mark.parametrize("time_scale", [0.75, 1.3])
def test_match_tolerates_speed_change(index, time_scale):
    recording = make_recording("squat")
    assert find_distances(index, replace(recording, times=recording.times * time_scale))[0] < 0.3


def test_query_may_have_other_rate_and_joints(index):
    joints = CORE_JOINTS[:0:-1]
    assert find_distances(index, make_recording("t_pose"), 30, joints)[1] < 0.2


def test_motions_match_with_lower_body_unseen():
    first, second, other = (
        mask_joints(make_recording(move, seed), "hip", "knee", "ankle", "foot")
        for move, seed in (("t_pose", 0), ("t_pose", 1), ("clap", 0))
    )
    assert list(find_distances(make_index(other, first), second)) == [1]
