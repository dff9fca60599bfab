import numpy as np
import pytest

import kinedge
from furnished_room import INTRINSICS, render_furnished_room
from kinedge.skeletons.joints import CORE_JOINTS, JOINT_INDEX
from kinedge.vision.depth_shading import is_too_dark
from vision_fixtures import load_depth_clip

BLACK = np.zeros((480, 640, 3), np.uint8)


@pytest.fixture
def tracker(pose_models):
    return kinedge.Tracker()


def test_poses_in_the_dark_match_those_in_the_light(tracker):
    clip = load_depth_clip("a1_s6_t1")[:25]
    lit = [tracker.track(c, d, INTRINSICS, i / 15).people[1] for i, (c, d) in enumerate(clip)]
    tracker.reset()
    dark = [tracker.track(BLACK, d, INTRINSICS, i / 15).people[1] for i, (_, d) in enumerate(clip)]
    errors = np.linalg.norm(np.subtract(dark, lit), axis=-1)
    assert np.nanmean(errors[:, [JOINT_INDEX[joint] for joint in CORE_JOINTS]]) < 0.08


def test_person_keeps_id_when_the_light_turns_off(tracker):
    for index, (color, depth) in enumerate(load_depth_clip("a4_s6_t1")[:12]):
        frame = tracker.track(color if index < 5 else BLACK, depth, INTRINSICS, index / 15)
        assert list(frame.people) == [1]


def test_furniture_in_the_dark_is_not_a_person(tracker):
    rng = np.random.default_rng(1)
    for _ in range(40):
        tracker.reset()
        assert not tracker.track(BLACK, render_furnished_room(rng), INTRINSICS, 0).people


@pytest.mark.parametrize("was_dark", [False, True])
def test_darkness_has_hysteresis(was_dark):
    results = [is_too_dark(BLACK + level, was_dark=was_dark) for level in (10, 35, 60)]
    assert results == [True, was_dark, False]
