"""`kinedge.Tracker` on real color and depth images."""

import cv2
import numpy as np
import pytest

import kinedge
from kinedge.skeletons.frames import compute_visibility_mask
from kinedge.skeletons.joints import JOINT_INDEX
from kinedge.vision.blazepose import Detector
from vision_fixtures import (
    KINECT_INTRINSICS,
    load_five_people_frame,
    make_empty_room,
    read_basketball_video,
)


@pytest.fixture
def tracker(pose_models):
    return kinedge.Tracker()


@pytest.fixture(scope="module")
def person_images():
    return read_basketball_video(1)[0]


def get_hidden_joints(frame):
    (pose,) = frame.people.values()
    return {
        name
        for name, is_visible in zip(kinedge.JOINTS, compute_visibility_mask(pose), strict=True)
        if not is_visible
    }


def test_right_shoulder_has_greater_x_and_y_is_up(tracker, person_images):
    pose = tracker.track(*person_images, KINECT_INTRINSICS, 0).people[1]
    assert pose[JOINT_INDEX["right_shoulder"], 0] > pose[JOINT_INDEX["left_shoulder"], 0] + 0.25
    assert 1.4 < pose[JOINT_INDEX["head"], 1] - pose[JOINT_INDEX["left_ankle"], 1] < 1.8


def test_float_depth_with_nan_matches_integer_depth(tracker, person_images):
    color, depth = person_images
    expected = kinedge.Tracker().track(color, depth, KINECT_INTRINSICS, 0).people[1]
    meters = np.where(depth > 0, depth / 1000, np.nan).astype(np.float32)
    actual = tracker.track(color, meters, [525, 525, 319.5, 239.5], 0).people[1]
    np.testing.assert_allclose(actual, expected, atol=1e-4)


def test_joint_uses_limb_depth_and_ignores_background(tracker, person_images):
    color, depth = (
        person_images[0],
        np.where(person_images[1], person_images[1], 3600).astype(np.uint16),
    )
    depth[265:305, 285:310] = 2400
    pose = tracker.track(color, depth, KINECT_INTRINSICS, 0).people[1]
    assert pose[JOINT_INDEX["right_wrist"], 2] == pytest.approx(2.4)
    assert 2.5 < pose[JOINT_INDEX["left_wrist"], 2] < 3.1


def test_extended_arm_ignores_chest_depth(tracker):
    color, depth = read_basketball_video(1)[24]
    depth[140:165, 310:365] = 2900
    pose = tracker.track(color, depth, KINECT_INTRINSICS, 0).people[1]
    wrist = pose[JOINT_INDEX["left_wrist"]]
    column, row = KINECT_INTRINSICS.to_pixels(wrist).astype(int)
    assert depth[row, column] == 2900
    assert wrist[2] < 2.7


def test_cropped_or_occluded_joints_are_nan(tracker, person_images):
    color, depth = person_images[0], person_images[1].copy()
    feet = {f"{side}_{part}" for side in ("left", "right") for part in ("ankle", "foot")}
    assert get_hidden_joints(tracker.track(color, depth, KINECT_INTRINSICS, 0)) == set()
    assert (
        get_hidden_joints(tracker.track(color[:385], depth[:385], KINECT_INTRINSICS, 0.1)) == feet
    )
    depth[385:] = 1500
    assert get_hidden_joints(tracker.track(color, depth, KINECT_INTRINSICS, 0.2)) == feet


@pytest.mark.parametrize("depth_mm", [0, 600])
def test_photograph_of_person_is_rejected(tracker, person_images, depth_mm):
    assert not tracker.track(
        person_images[0], np.full((480, 640), depth_mm), KINECT_INTRINSICS, 0
    ).people


def test_adjacent_people_are_not_merged_under_noise(pose_models):
    color, depth = load_five_people_frame()
    tracker, rng = kinedge.Tracker(max_people=5), np.random.default_rng(0)
    for index in range(60):
        noise = rng.integers(-7, 8, color.shape, np.int16)
        noisy = cv2.add(color, noise, dtype=cv2.CV_8U)
        people = tracker.track(noisy, depth, KINECT_INTRINSICS, 10 * index).people
        assert len(people) >= 2
        for pose in people.values():
            columns = KINECT_INTRINSICS.to_pixels(pose)[:, 0]
            assert not np.nanmin(columns) < 345 < 395 < np.nanmax(columns)


def test_detector_idles_in_static_scene_and_runs_on_arrival(tracker, person_images, monkeypatch):
    detector_calls, detect_people = [], Detector.detect_people
    monkeypatch.setattr(
        Detector,
        "detect_people",
        lambda *arguments: detector_calls.append(1) or detect_people(*arguments),
    )
    color, depth = make_empty_room()
    rng = np.random.default_rng(0)
    for index in range(135):
        noisy = depth + rng.integers(0, 60, depth.shape, np.uint16)
        noisy[:, 200:206] *= rng.integers(0, 2, dtype=np.uint16)
        noisy_color = cv2.add(color, rng.integers(0, 12, color.shape, np.uint8))
        assert not tracker.track(noisy_color, noisy, KINECT_INTRINSICS, index / 30).people
    assert len(detector_calls) == 3
    arrived = person_images[0], np.where(person_images[1], person_images[1], depth)
    assert any(
        tracker.track(*arrived, KINECT_INTRINSICS, index / 30).people for index in range(135, 142)
    )


def test_static_person_is_detected_after_light_turns_on(tracker, person_images):
    tracker.set_degradation_level(1)
    assert not tracker.track(person_images[0] * 0, person_images[1], KINECT_INTRINSICS, 0).people
    assert any(
        tracker.track(*person_images, KINECT_INTRINSICS, tenths / 10).people
        for tenths in range(1, 31)
    )


def render_crossing(person_color):
    """Yield (color, depth) of one cut-out person, composited at 2.5 and 3.2 m, crossing paths."""
    silhouette = np.zeros((480, 640), np.uint8)
    right = [(358, 88), (358, 145), (386, 165), (390, 305), (368, 305), (368, 456)]
    cv2.fillPoly(silhouette, [np.array(right + [(676 - x, y) for x, y in reversed(right)])], 1)
    room_color, room_depth = make_empty_room()
    for x in np.arange(-0.8, 0.8, 0.04):
        color, depth = room_color.copy(), room_depth + 1000
        for offset, z in ((x, 3.2), (-x, 2.5)):
            scale = 2.9 / z
            shift = 320 - 338 * scale + offset * 525 / z, 240 - 260 * scale
            transform = np.column_stack([np.eye(2) * scale, shift])
            mask = cv2.warpAffine(silhouette, transform, (640, 480)) > 0
            color[mask] = cv2.warpAffine(person_color, transform, (640, 480))[mask]
            depth[mask] = 1000 * z
        yield color, depth


def test_crossing_people_keep_ids_with_depth(tracker, person_images):
    distances = {}
    for index, images in enumerate(render_crossing(person_images[0])):
        people = tracker.track(*images, KINECT_INTRINSICS, index / 15).people
        for person, pose in people.items():
            distances.setdefault(person, set()).add(round(float(np.nanmedian(pose[:, 2])), 1))
    assert distances == {1: {2.5}, 2: {3.2}}
    assert len(people) == 2


def test_crossing_people_keep_ids_without_depth(tracker, person_images):
    first, *_, last = (
        tracker.track(color, None, None, index / 15).people
        for index, (color, _) in enumerate(render_crossing(person_images[0]))
    )
    assert first.keys() == last.keys() == {1, 2}
    for person in first:
        assert np.nanmedian(first[person][:, 0]) * np.nanmedian(last[person][:, 0]) < -0.2


def test_repeated_timestamp_is_ignored_and_earlier_one_resets_tracks(tracker, person_images):
    assert [
        list(tracker.track(*person_images, KINECT_INTRINSICS, t).people) for t in (5, 5, 1)
    ] == [[1], [1], [2]]


@pytest.mark.parametrize(
    ("overrides", "expected_message"),
    [
        ({"color": np.zeros((480, 640), np.uint8)}, "uint8 RGB"),
        ({"color": np.zeros((480, 640, 3))}, "uint8 RGB"),
        ({"depth": np.zeros((480, 640), np.uint8)}, "millimeters"),
        ({"depth": np.zeros((424, 512), np.uint16)}, "same view"),
        ({"intrinsics": np.eye(3).ravel()}, "fx, fy, cx, cy"),
        ({"t": float("nan")}, "seconds"),
    ],
)
def test_invalid_argument_is_named_in_error(tracker, person_images, overrides, expected_message):
    arguments = {
        "color": person_images[0],
        "depth": person_images[1],
        "intrinsics": KINECT_INTRINSICS,
        "t": 0,
    }
    with pytest.raises(kinedge.KinedgeError, match=expected_message):
        tracker.track(**arguments | overrides)
