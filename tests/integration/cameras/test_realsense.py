"""A RealSense camera, as librealsense's playback of a recorded software device."""

import sys
from importlib.util import find_spec

import numpy as np
import pytest

from camera_fixtures import (
    FakeRealSense,
    open_camera_source,
    open_capture_process,
    record_realsense,
    wait_for_fault,
    wait_for_images,
    wait_for_people,
)
from cli_helpers import require_dependency
from kinedge import KinedgeError
from kinedge.cameras.config import CameraConfig
from kinedge.cameras.faults import CaptureError
from kinedge.skeletons.joints import JOINT_INDEX
from vision_fixtures import KINECT_INTRINSICS, read_basketball_video

DEPTH_UNITS_PER_MM = 4
# A surface at 2.9 m, seen across the recorder's baseline of 0.05 m, at 525 pixels per radian.
PARALLAX_PIXELS = 9


@pytest.fixture(scope="module")
def recording_path(pose_models, tmp_path_factory):
    require_dependency(find_spec("pyrealsense2"), "pyrealsense2")
    directory = tmp_path_factory.mktemp("realsense")
    color, depth = read_basketball_video(1)[0]
    raw_depth = np.roll(depth, -PARALLAX_PIXELS, axis=1) * np.uint16(DEPTH_UNITS_PER_MM)
    return record_realsense(directory, color, raw_depth)


@pytest.fixture
def realsense(recording_path, tmp_path):
    return FakeRealSense(tmp_path, recording_path)


def test_depth_is_aligned_to_color_and_scaled_to_millimeters(realsense):
    color, depth = read_basketball_video(1)[0]
    with open_capture_process("realsense:123456", realsense.config) as process:
        assert process.wait_until_opened().name == "Software D400, serial number 123456"
        images = wait_for_images(process)
    np.testing.assert_array_equal(images.color, color)
    assert images.intrinsics == KINECT_INTRINSICS
    assert set(np.unique(images.depth)) == {0, 2900}
    for actual, expected in zip(images.depth.nonzero(), depth.nonzero(), strict=True):
        assert actual.mean() == pytest.approx(expected.mean(), abs=1)


def test_frames_within_the_minimum_interval_are_skipped(realsense):
    with open_capture_process("realsense", realsense.config) as process:
        timestamps = [wait_for_images(process, 0.2).timestamp for _ in range(8)]
    assert np.diff(timestamps).min() > 0.18


def test_source_names_each_fault_and_recovers(realsense):
    with open_camera_source("realsense", realsense.config) as source:
        for state, fault in [("unplugged", "no camera"), ("stall", "camera stalled")]:
            realsense.set_state("")
            (pose,) = wait_for_people(source).values()
            assert pose[JOINT_INDEX["spine"]] == pytest.approx([-0.1, 0.1, 2.9], abs=0.15)
            realsense.set_state(state)
            assert wait_for_fault(source) == fault


def test_unknown_serial_number_lists_the_cameras(realsense):
    with (
        open_capture_process("realsense:999", realsense.config) as process,
        pytest.raises(CaptureError, match=r"serial number 999\. Use realsense:123456"),
    ):
        process.wait_until_opened()


@pytest.mark.parametrize("python", ["/absent/python", sys._base_executable])
def test_python_without_the_library_is_an_error_at_startup(pose_models, python):
    with pytest.raises(KinedgeError, match=r"pyrealsense2 can't be loaded.*realsense_python"):
        open_camera_source("realsense", CameraConfig(realsense_python=python))
