"""`kinedge.Tracker` on real color images, without depth."""

import cv2
import numpy as np
import pytest

import kinedge
from kinedge.skeletons.joints import JOINT_INDEX
from kinedge.vision.blazepose import Landmarker
from kinedge.vision.zone import Zone
from vision_fixtures import read_video_images

NECK, SPINE, PELVIS = (JOINT_INDEX[name] for name in ("neck", "spine", "pelvis"))


@pytest.fixture
def tracker(pose_models):
    return kinedge.Tracker()


@pytest.fixture(scope="module")
def wave_images():
    """Someone 2.9 m away waves their right hand."""
    return read_video_images("labelled_videos/gestures/a3_s1_t1.mp4")


@pytest.fixture
def landmark_calls(monkeypatch):
    calls, estimate = [], Landmarker.estimate_landmarks
    monkeypatch.setattr(
        Landmarker, "estimate_landmarks", lambda *arguments: calls.append(1) or estimate(*arguments)
    )
    return calls


def track_images(tracker, images, rate_hz=15):
    return [tracker.track(image, None, None, i / rate_hz) for i, image in enumerate(images)]


def add_noise(image, count):
    rng = np.random.default_rng(0)
    return [cv2.add(image, rng.integers(0, 10, image.shape, np.uint8)) for _ in range(count)]


def read_fall_images(name):
    return read_video_images(f"labelled_videos/falls/{name}.mp4")


def test_pose_is_in_camera_space_with_kinect_proportions(tracker, wave_images):
    pose = track_images(tracker, wave_images[:3])[-1].people[1]
    trunk = pose[NECK] - pose[PELVIS]
    assert pose[SPINE, 2] == pytest.approx(2.9, abs=0.3)
    assert trunk[1] == pytest.approx(0.4, abs=0.05)
    assert abs(trunk[2]) < 0.07
    assert pose[JOINT_INDEX["right_shoulder"], 0] > pose[JOINT_INDEX["left_shoulder"], 0] + 0.25


def test_distance_is_proportional_to_focal_length(tracker, wave_images):
    near = tracker.track(wave_images[0], None, (500, 500, 319.5, 239.5), 0).people[1]
    tracker.reset()
    far = tracker.track(wave_images[0], None, (750, 750, 319.5, 239.5), 0).people[1]
    assert far[SPINE, 2] / near[SPINE, 2] == pytest.approx(1.5, abs=0.05)


def test_zone_applies_to_estimated_distance(pose_models, wave_images):
    assert not kinedge.Tracker(zone=Zone(far=2)).track(wave_images[0], None, None, 0).people


def test_close_up_has_shoulders_and_no_legs(tracker, wave_images):
    image = cv2.resize(wave_images[0][80:230, 240:440], (640, 480))
    pose = track_images(tracker, [image] * 3)[-1].people[1]
    assert np.isfinite(pose[[JOINT_INDEX["left_shoulder"], JOINT_INDEX["right_shoulder"]]]).all()
    assert np.isnan(pose[[JOINT_INDEX["left_knee"], JOINT_INDEX["right_ankle"]]]).all()


def test_three_people_in_a_wide_image_keep_their_ids(pose_models, wave_images):
    images = [np.tile(image[:, 120:560], (1, 3, 1)) for image in wave_images[:12]]
    frames = track_images(kinedge.Tracker(max_people=3, zone=Zone(far=9)), images)
    columns = [{p: np.sign(round(pose[SPINE, 0])) for p, pose in f.people.items()} for f in frames]
    assert sorted(columns[0].values()) == [-1, 0, 1]
    assert all(current == columns[0] for current in columns)


def test_small_person_who_enters_a_wide_image_is_found(pose_models, wave_images):
    room = cv2.resize(wave_images[0][:, :240], (1600, 480))
    entered = room.copy()
    entered[200:440, 1200:1360] = cv2.resize(wave_images[0][:, 180:500], (160, 240))
    frames = track_images(kinedge.Tracker(zone=Zone(far=20)), [room] * 5 + [entered] * 15)
    assert (frames[4].people, list(frames[-1].people)) == ({}, [1])


@pytest.mark.parametrize(("name", "rate_hz"), [("ur_fall_01", 30), ("gmdcsa_s3_fall_16", 15)])
def test_person_keeps_id_through_a_fall_and_while_lying(tracker, name, rate_hz):
    frames = track_images(tracker, read_fall_images(name), rate_hz)
    assert {person for frame in frames for person in frame.people} == {1}
    lying = [frame.people[1] for frame in frames[-rate_hz:] if frame.people]
    assert len(lying) > 0.7 * rate_hz
    assert np.nanmedian(np.array(lying)[..., 1]) < frames[0].people[1][NECK, 1] - 0.8


def test_hanging_clothes_are_not_a_second_person(tracker):
    frames = track_images(tracker, read_fall_images("gmdcsa_s3_fall_15")[:20])
    assert all(list(frame.people) == [1] for frame in frames)


def test_furniture_gets_at_most_spurious_poses_after_a_person_vanishes(tracker):
    images = read_fall_images("gmdcsa_s3_fall_20")
    room = np.median([images[index] for index in (0, 17, 34, -15, -1)], axis=0).astype(np.uint8)
    frames = track_images(tracker, images[:34] + add_noise(room, 30))
    assert frames[33].people
    assert sum(bool(frame.people) for frame in frames[34:]) <= 3


def test_inference_runs_at_15_hz_and_every_frame_has_a_pose(tracker, wave_images, landmark_calls):
    frames = track_images(tracker, wave_images[:30], rate_hz=30)
    assert len(landmark_calls) <= 16
    assert all(list(frame.people) == [1] for frame in frames)


def test_still_person_costs_one_inference_a_second(tracker, wave_images, landmark_calls):
    frames = track_images(tracker, add_noise(wave_images[0], 60))
    assert len(landmark_calls) <= 6
    assert all(list(frame.people) == [1] for frame in frames)


def test_gesture_after_stillness_is_tracked_without_delay(tracker, wave_images):
    wrist = JOINT_INDEX["right_wrist"]
    expected = [frame.people[1][wrist, 1] for frame in track_images(tracker, wave_images[:25])]
    tracker.reset()
    frames = track_images(tracker, add_noise(wave_images[0], 20) + wave_images[:25])
    assert np.ptp(expected) > 0.5
    np.testing.assert_allclose([f.people[1][wrist, 1] for f in frames[20:]], expected, atol=0.08)


def test_load_shedding_drops_a_person_and_recovers(tracker, wave_images):
    image = np.tile(wave_images[0][:, 180:500], (1, 2, 1))
    counts = []
    for t, level in enumerate([0, len(tracker.degradation_levels), 0]):
        tracker.set_degradation_level(level)
        counts.append(len(tracker.track(image, None, None, t).people))
    assert counts == [2, 1, 2]
