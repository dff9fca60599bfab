"""`.oni` files made from real images, read by the real OpenNI2."""

import subprocess
import sys

import cv2
import numpy as np
import pytest

from camera_fixtures import FAKES_DIRECTORY, open_capture_process, read_all_frames, wait_for_images
from cli_helpers import get_error_output, run_command
from kinedge import KinedgeError, Subscriber
from kinedge.service.config import Config
from kinedge.service.runner import run_in_background
from kinedge.skeletons.joints import JOINT_INDEX
from kinedge.sources.factory import open_source
from kinedge.sources.spec import parse_source
from kinedge.vision.zone import Zone
from oni_writer import write_oni
from vision_fixtures import (
    KINECT_INTRINSICS,
    load_depth_clip,
    load_five_people_frame,
    read_basketball_video,
)

pytestmark = pytest.mark.usefixtures("openni")

RECORDER_SCRIPT = FAKES_DIRECTORY / "oni_recorder.py"
LIMB_LENGTH_RANGES = {
    ("shoulder", "elbow"): (0.22, 0.42),
    ("elbow", "wrist"): (0.15, 0.36),
    ("shoulder", "hip"): (0.35, 0.55),
    ("hip", "knee"): (0.30, 0.55),
    ("knee", "ankle"): (0.22, 0.58),
}
# The columns that each of the five people occupies in the image, from left to right.
PERSON_COLUMN_RANGES = [(0, 160), (140, 250), (275, 385), (360, 470), (435, 610)]


def get_joint(pose, name):
    return pose[JOINT_INDEX[name]]


def assert_same_skeletons(frames, other_frames, tolerance=0.0):
    assert frames[-1].people
    for frame, other in zip(frames, other_frames, strict=True):
        assert frame.people.keys() == other.people.keys()
        for person, pose in frame.people.items():
            np.testing.assert_allclose(other.people[person], pose, atol=tolerance)


@pytest.fixture(scope="module")
def still_path(openni, tmp_path_factory):
    return write_oni(
        tmp_path_factory.mktemp("oni") / "five people.oni", [load_five_people_frame()] * 3
    )


@pytest.fixture(scope="module")
def expected_frames(still_path):
    return read_all_frames(still_path)


@pytest.fixture(scope="module")
def crowd_frames(openni, tmp_path_factory):
    path = write_oni(
        tmp_path_factory.mktemp("oni") / "crowd.oni", [load_five_people_frame()] * 30, fps=10
    )
    return read_all_frames(path, max_people=5)


def test_outer_two_people_have_correct_positions_and_stable_ids(crowd_frames):
    for frame in crowd_frames:
        assert get_joint(frame.people[1], "spine") == pytest.approx([-0.78, 0.0, 1.81], abs=0.08)
        assert get_joint(frame.people[2], "spine") == pytest.approx([0.90, 0.05, 1.98], abs=0.08)


def test_limb_lengths_are_plausible(crowd_frames):
    for pose in (pose for frame in crowd_frames for pose in frame.people.values()):
        measured_count = 0
        for (upper, lower), (minimum, maximum) in LIMB_LENGTH_RANGES.items():
            for side in ("left_", "right_"):
                length = np.linalg.norm(
                    get_joint(pose, side + upper) - get_joint(pose, side + lower)
                )
                assert np.isnan(length) or minimum < length < maximum, side + upper
                measured_count += np.isfinite(length)
        assert measured_count >= 6


def test_people_who_face_away_have_their_left_at_greater_x(crowd_frames):
    for pose in (pose for frame in crowd_frames for pose in frame.people.values()):
        for part in ("shoulder", "hip"):
            assert get_joint(pose, f"left_{part}")[0] > get_joint(pose, f"right_{part}")[0] + 0.1


def test_no_skeleton_spans_two_people(crowd_frames):
    for pose in (pose for frame in crowd_frames for pose in frame.people.values()):
        columns = KINECT_INTRINSICS.to_pixels(pose)[:, 0]
        assert any(
            a < np.nanmin(columns) and np.nanmax(columns) < b for a, b in PERSON_COLUMN_RANGES
        )


def test_occluded_wrist_is_nan(crowd_frames):
    assert np.isnan(get_joint(crowd_frames[-1].people[1], "right_wrist")).all()
    assert np.isfinite(get_joint(crowd_frames[-1].people[1], "left_wrist")).all()


def test_mirrored_stream_gives_the_same_skeletons(expected_frames, tmp_path):
    assert_same_skeletons(
        expected_frames,
        read_all_frames(
            write_oni(tmp_path / "m.oni", [load_five_people_frame()] * 3, mirrored=True)
        ),
    )


def test_mirrored_setting_corrects_undeclared_mirroring(expected_frames, tmp_path):
    pair = [image[:, ::-1] for image in load_five_people_frame()]
    assert_same_skeletons(
        expected_frames, read_all_frames(write_oni(tmp_path / "m.oni", [pair] * 3), mirrored=True)
    )


def test_depth_in_tenths_of_a_millimeter_gives_the_same_skeletons(expected_frames, tmp_path):
    color, depth = load_five_people_frame()
    pair = color, np.where(depth < 6553, depth * 10, 0)
    assert_same_skeletons(
        expected_frames,
        read_all_frames(write_oni(tmp_path / "t.oni", [pair] * 3, formats=(200, 101))),
    )


@pytest.mark.parametrize(
    ("pixel_format", "conversion"),
    [(201, cv2.COLOR_RGB2YUV_UYVY), (205, cv2.COLOR_RGB2YUV_YUYV), (202, cv2.COLOR_RGB2GRAY)],
)
def test_other_color_formats_and_lower_depth_resolution_are_read(
    tmp_path, pixel_format, conversion
):
    color, depth = read_basketball_video(1)[0]
    pair = cv2.cvtColor(color, conversion), depth[::2, ::2]
    (frame,) = read_all_frames(write_oni(tmp_path / "c.oni", [pair], formats=(pixel_format, 100)))
    assert get_joint(frame.people[1], "spine") == pytest.approx([-0.1, 0.1, 2.9], abs=0.1)


def test_lost_frame_does_not_desynchronize_the_streams(tmp_path):
    color, depth = read_basketball_video(1)[0]
    pairs = [[color, depth + (depth > 0) * np.uint16(50 * index)] for index in range(7)]
    pairs[1][0] = pairs[4][1] = pairs[6][0] = None
    frames = read_all_frames(write_oni(tmp_path / "lossy.oni", pairs, fps=10))
    assert [frame.t for frame in frames] == [0.0, 0.2, 0.3, 0.5]


def test_file_from_the_openni_recorder_is_read_completely(openni_camera, expected_frames, tmp_path):
    path = tmp_path / "recorded.oni"
    openni_camera.set_state("calibrated")
    subprocess.run(
        [sys.executable, RECORDER_SCRIPT, openni_camera.library, path], check=True, timeout=60
    )
    frames = read_all_frames(path)
    assert len(frames) >= 3
    assert_same_skeletons(expected_frames, frames[:3], tolerance=0.01)


def test_zone_and_max_people_select_the_tracked_people(still_path):
    def get_distances(**settings):
        poses = read_all_frames(still_path, **settings)[-1].people.values()
        return [round(float(get_joint(pose, "spine")[2]), 1) for pose in poses]

    assert get_distances(max_people=1) == [1.8]
    assert get_distances(max_people=1, zone=Zone(x_min=0)) == [2.0]
    assert get_distances(zone=Zone(far=1.9)) == [1.8]


def test_file_from_a_ps1080_gets_the_color_lens(tmp_path):
    path = write_oni(tmp_path / "xtion.oni", [load_five_people_frame()], focal_pixels=570)
    with open_capture_process(str(path)) as process:
        assert wait_for_images(process).intrinsics.fx == pytest.approx(532.6, abs=0.1)


def test_missing_field_of_view_is_an_error_unless_configured(expected_frames, tmp_path):
    path = write_oni(tmp_path / "bare.oni", [load_five_people_frame()] * 3, focal_pixels=None)
    with pytest.raises(KinedgeError, match=r"bare\.oni: .*colour_fov"):
        read_all_frames(path)
    assert_same_skeletons(
        expected_frames, read_all_frames(path, color_fov_degrees=62.727), tolerance=0.001
    )


@pytest.mark.parametrize(
    ("corrupt", "expected_message"),
    [
        (lambda content: b"", "not a complete .oni file"),
        (lambda content: b"t,x\n" * 99, "not a complete .oni file"),
        (lambda content: content[: len(content) // 2], "not a complete .oni file|is truncated"),
    ],
)
def test_corrupt_file_is_rejected_by_name(still_path, tmp_path, corrupt, expected_message):
    (tmp_path / "bad.oni").write_bytes(corrupt(still_path.read_bytes()))
    with pytest.raises(KinedgeError, match=rf"bad\.oni: .*({expected_message})"):
        read_all_frames(tmp_path / "bad.oni")


def test_long_path_is_read_and_missing_file_is_named(still_path, expected_frames, tmp_path):
    path = tmp_path / ("é" * 120) / "KÜCHE.ONI"
    with pytest.raises(KinedgeError, match=r"KÜCHE\.ONI: can't be read: No such file"):
        read_all_frames(path)
    path.parent.mkdir()
    path.symlink_to(still_path)
    assert_same_skeletons(expected_frames, read_all_frames(path))


def test_file_without_color_is_rejected_at_startup(tmp_path):
    path = write_oni(tmp_path / "depth.oni", [(None, load_five_people_frame()[1])])
    assert "has no colour stream" in get_error_output(
        run_command("kinedge", "run", "--source", path)
    )


@pytest.mark.parametrize(("clip", "label"), [("a13_s6_t1", "boxing"), ("a27_s6_t1", "squat")])
def test_real_action_reaches_a_subscriber_once(utd_model, tmp_path, clip, label):
    path = write_oni(tmp_path / "action.oni", load_depth_clip(clip), fps=15)
    config = Config(model=str(utd_model), bind="tcp://127.0.0.1:*")
    events = []
    with (
        run_in_background(config, open_source(parse_source(str(path)), speed=0)) as daemon,
        Subscriber(daemon.endpoint) as subscriber,
    ):
        assert daemon.finished.wait(60)
        while event := subscriber.receive(0.5):
            events.append(event)
    assert [(event.label, event.person) for event in events] == [(label, 1)]
