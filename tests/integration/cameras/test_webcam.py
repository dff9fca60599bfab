"""A webcam, as a fake V4L2 device under the real OpenCV."""

import time

import numpy as np
import pytest

from camera_fixtures import (
    open_camera_source,
    open_capture_process,
    wait_for_capture,
    wait_for_fault,
    wait_for_images,
    wait_for_people,
)
from cli_helpers import parse_json_lines, run_command
from daemon_helpers import wait_until
from kinedge import KinedgeError
from kinedge.cameras.config import CameraConfig
from kinedge.skeletons.joints import JOINT_INDEX
from vision_fixtures import read_basketball_video


@pytest.fixture
def person_image():
    """A man 2.9 m from a camera with a field of view of 62°."""
    return read_basketball_video(1)[0][0]


def test_images_are_rgb_without_depth_or_intrinsics(webcam):
    webcam.set_images([np.full((480, 640, 3), (200, 100, 30), np.uint8)])
    with open_capture_process(webcam.source) as process:
        images = wait_for_images(process)
    np.testing.assert_allclose(images.color, np.full((480, 640, 3), (200, 100, 30)), atol=2)
    assert images.depth is None
    assert images.intrinsics is None


def test_slow_reader_gets_the_newest_frame(webcam):
    webcam.set_images([np.full((480, 640, 3), 4 * index, np.uint8) for index in range(60)])
    with open_capture_process(webcam.source) as process:
        first = wait_for_images(process)
        time.sleep(0.6)
        second = wait_for_images(process)
    index_step = round((second.color.mean() - first.color.mean()) / 4) % 60
    assert second.skipped_count >= 10
    assert index_step == (second.skipped_count + 1) % 60


def test_frames_within_the_minimum_interval_are_skipped(webcam):
    with open_capture_process(webcam.source) as process:
        timestamps = [wait_for_images(process, 0.2).timestamp for _ in range(4)]
    assert np.diff(timestamps).min() > 0.18


@pytest.mark.parametrize("mirrored", [False, True])
def test_person_is_placed_in_camera_space(webcam, person_image, mirrored):
    webcam.set_images([np.ascontiguousarray(person_image[:, :: -1 if mirrored else 1])])
    with open_camera_source(webcam.source, CameraConfig(mirrored=mirrored)) as source:
        (pose,) = wait_for_people(source).values()
    x, _, z = pose[JOINT_INDEX["spine"]]
    assert z == pytest.approx(2.9, abs=0.7)
    assert x == pytest.approx(-0.1, abs=0.07)


def test_source_names_each_fault_and_recovers(webcam, person_image):
    webcam.set_images([person_image])
    webcam.set_state("busy")
    with open_camera_source(webcam.source) as source:
        assert wait_for_fault(source) == "camera is busy or won't open"
        for state, fault in [("stall", "camera stalled"), ("unplugged", "no camera")]:
            webcam.set_state("")
            assert wait_for_people(source)
            assert source.fault is None
            webcam.set_state(state)
            assert wait_for_fault(source) == fault


def test_dark_image_is_a_fault_while_frames_still_arrive(webcam):
    webcam.set_images([np.zeros((480, 640, 3), np.uint8)])
    with open_camera_source(webcam.source) as source:
        assert not wait_for_capture(source).frame.people
        wait_until(lambda: source.fault == "too dark")


def test_wait_until_ready_raises_for_a_missing_device(pose_models):
    with (
        open_camera_source("webcam:9999") as source,
        pytest.raises(KinedgeError, match=r"webcam:9999: no camera\. /dev/video9999 does not"),
    ):
        source.wait_until_ready()


def test_doctor_checks_a_webcam(webcam, person_image, tmp_path):
    webcam.set_images([person_image])
    (tmp_path / "kinedge.toml").write_text('bind = "tcp://127.0.0.1:*"')
    options = "--config", tmp_path / "kinedge.toml", "--snapshot", tmp_path / "me.png", "--json"
    lines = parse_json_lines(run_command("kinedge", "doctor", "--source", webcam.source, *options))
    details = {line["check"]: line["detail"] for line in lines}
    assert details["streams"].startswith("color 640×480, 62° wide (assumed); no depth")
    assert details["people"].startswith("1 tracked")
    assert (tmp_path / "me.png").read_bytes().startswith(b"\x89PNG")
