"""The Pi camera, as a script named rpicam-vid."""

import math
import os

import numpy as np
import psutil
import pytest

from camera_fixtures import (
    FakePiCamera,
    open_camera_source,
    open_capture_process,
    wait_for_fault,
    wait_for_images,
    wait_for_people,
)
from daemon_helpers import wait_until
from kinedge import KinedgeError
from kinedge.cameras.faults import CaptureError
from vision_fixtures import read_basketball_video


@pytest.fixture
def picamera(pose_models, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    return FakePiCamera(tmp_path)


@pytest.mark.parametrize(
    ("sensor", "size", "mode", "fov_degrees"),
    [
        ("imx219", (640, 480), "1640:1232", 62.2),
        ("imx708_wide_noir", (768, 432), "2304:1296", 102),
        ("imx296", (640, 480), None, None),
    ],
)
def test_sensor_selects_mode_size_and_fov(picamera, sensor, size, mode, fov_degrees):
    width, height = size
    picamera.set_state(sensor)
    picamera.set_image(np.zeros((height, width, 3), np.uint8))
    with open_capture_process("picamera") as process:
        images = wait_for_images(process)
    arguments = (picamera.directory / "arguments").read_text()
    assert f"--codec yuv420 --width {width} --height {height}" in arguments
    assert arguments.partition("--mode ")[2] == (mode or "")
    assert images.color.shape == (height, width, 3)
    if fov_degrees:
        fov_radians = 2 * math.atan(width / 2 / images.intrinsics.fx)
        assert math.degrees(fov_radians) == pytest.approx(fov_degrees)
    else:
        assert images.intrinsics is None


def test_shadows_and_highlights_are_not_clipped(picamera):
    colors = np.array([(8, 8, 8), (247, 247, 247), (200, 100, 30), (20, 60, 220)], np.uint8)
    picamera.set_state("imx219")
    picamera.set_image(np.tile(colors.repeat(160, axis=0), (480, 1, 1)))
    with open_capture_process("picamera") as process:
        np.testing.assert_allclose(wait_for_images(process).color[240, 80::160], colors, atol=2)


@pytest.mark.parametrize(
    ("source", "state", "message"),
    [
        ("picamera", "unplugged", "no camera.*ribbon cable"),
        ("picamera:1", "imx219", r"no camera.*picamera:0 \(imx219\)"),
        ("picamera", "imx219 busy", "camera is busy.*systemctl stop kinedge"),
        ("picamera", "imx219 denied", "no permission.*dma_heap.*kinedge install"),
    ],
)
def test_open_failure_is_named(picamera, source, state, message):
    picamera.set_state(state)
    with open_capture_process(source) as process, pytest.raises(CaptureError, match=message):
        process.wait_until_opened()


def test_source_recovers_from_a_stall_and_leaves_no_process(picamera):
    picamera.set_state("imx219")
    picamera.set_image(read_basketball_video(1)[0][0])
    other_processes = set(psutil.Process().children(recursive=True))
    with open_camera_source("picamera") as source:
        assert wait_for_people(source)
        processes = set(psutil.Process().children(recursive=True)) - other_processes
        picamera.set_state("imx219 stall")
        assert wait_for_fault(source) == "camera stalled"
        picamera.set_state("imx219")
        assert wait_for_people(source)
        processes |= set(psutil.Process().children(recursive=True)) - other_processes
    assert len(processes) >= 4
    wait_until(lambda: all(map(has_exited, processes)))


def has_exited(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_missing_program_is_an_error_at_startup(pose_models, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(KinedgeError, match="apt install rpicam-apps-lite"):
        open_camera_source("picamera")
