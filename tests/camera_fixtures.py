"""Fake devices under the real camera libraries, and helpers that read sources."""

import shlex
import shutil
import subprocess
import sys
from contextlib import closing, suppress
from ctypes.util import find_library
from pathlib import Path

import cv2
import numpy as np
import pytest

from cli_helpers import require_dependency
from daemon_helpers import wait_until
from kinedge.cameras import usb
from kinedge.cameras.config import CameraConfig
from kinedge.cameras.worker_client import CaptureProcess
from kinedge.sources.base import EndOfSource
from kinedge.sources.factory import open_source
from kinedge.sources.spec import parse_source

FAKES_DIRECTORY = Path(__file__).parent / "fakes"
OPENNI_INCLUDE_DIRECTORY = Path("/usr/include/openni2")


def compile_library(name, output_directory):
    """Compile fakes/NAME.cpp, unless it is already there, and return the library's path."""
    require_dependency(OPENNI_INCLUDE_DIRECTORY.exists(), "libopenni2-dev and g++")
    library = output_directory / f"{name}.so"
    if not library.exists():
        flags = ["-std=c++17", "-O1", "-shared", "-fPIC", "-pthread", "-w"]
        source = FAKES_DIRECTORY / f"{name}.cpp"
        subprocess.run(
            ["g++", *flags, f"-I{OPENNI_INCLUDE_DIRECTORY}", source, "-o", library], check=True
        )
    return library


def open_camera_source(source, config=CameraConfig()):  # noqa: B008 (frozen)
    return closing(open_source(parse_source(source), camera=config))


def open_capture_process(source, config=CameraConfig()):  # noqa: B008 (frozen)
    spec = parse_source(source)
    return closing(CaptureProcess(spec.kind, spec.target, config))


def read_all_frames(path, **settings):
    frames = []
    source = open_source(parse_source(str(path)), speed=0, camera=CameraConfig(**settings))
    with closing(source), suppress(EndOfSource):
        while True:
            if capture := source.read(1):
                frames.append(capture.frame)
    return frames


def wait_for_capture(source):
    return wait_until(lambda: source.read(0.05))


def wait_for_images(process, min_interval_seconds=0.0):
    return wait_until(lambda: process.read_frame(0.05, min_interval_seconds))


def wait_for_fault(source):
    return wait_until(lambda: (source.read(0.05), source.fault)[1])


def wait_for_people(source):
    return wait_until(lambda: wait_for_capture(source).frame.people)


def write_launcher(path, script_name):
    """Make `path` an executable that runs fakes/SCRIPT_NAME with this Python."""
    command = shlex.join([sys.executable, str(FAKES_DIRECTORY / script_name)])
    directory = shlex.quote(str(path.parent))
    path.write_text(f'#!/bin/sh\nFAKE_DIRECTORY={directory} exec {command} "$@"\n')
    path.chmod(0o755)
    return path


class FakeCamera:
    """A fake device whose behavior is set by the words in the file `state`."""

    def __init__(self, directory):
        self.directory = directory
        directory.mkdir(parents=True, exist_ok=True)
        self.set_state("")

    def set_state(self, state):
        (self.directory / "state.tmp").write_text(state)
        (self.directory / "state.tmp").replace(self.directory / "state")


class FakeOpenNiCamera(FakeCamera):
    """The system's libOpenNI2 in its own directory, with openni_driver.cpp as its only driver."""

    def __init__(self, directory, driver, color, depth):
        super().__init__(directory)
        (directory / "OpenNI2/Drivers").mkdir(parents=True)
        shutil.copy(driver, directory / "OpenNI2/Drivers/libTest.so.0")
        self.library = directory / "libOpenNI2.so.0"
        self.library.symlink_to(next(Path("/usr/lib").glob("*/libOpenNI2.so.0")))
        color.tofile(directory / "color.raw")
        depth.tofile(directory / "depth.raw")

    def make_config(self, **settings):
        return CameraConfig(library=str(self.library), **settings)

    def write_config_file(self):
        path = self.directory / "kinedge.toml"
        path.write_text(f'bind = "tcp://127.0.0.1:*"\n[camera]\nlibrary = "{self.library}"\n')
        return path


class FakeWebcam(FakeCamera):
    """In a process with `environment`, `source` is a V4L2 webcam that loops over VGA `images`."""

    source = "/dev/zero"

    def __init__(self, directory, library, images):
        super().__init__(directory)
        self.environment = {"LD_PRELOAD": str(library), "WEBCAM_DIRECTORY": str(directory)}
        self.set_images(images)

    def set_images(self, images):
        frames = [cv2.cvtColor(image, cv2.COLOR_RGB2YUV_YUYV).tobytes() for image in images]
        (self.directory / "frames.yuyv").write_bytes(b"".join(frames))


class FakePiCamera(FakeCamera):
    """With `directory` on PATH, `picamera` reads it. rpicam_vid.py lists its states."""

    def __init__(self, directory):
        super().__init__(directory)
        write_launcher(directory / "rpicam-vid", "rpicam_vid.py")

    def set_image(self, image):
        """Store it as full-range I420, as rpicam-vid writes it."""
        luma, *chroma = cv2.split(cv2.cvtColor(image, cv2.COLOR_RGB2YCrCb))
        cr, cb = (cv2.resize(plane, None, fx=0.5, fy=0.5) for plane in chroma)
        (self.directory / "image.yuv").write_bytes(luma.tobytes() + cb.tobytes() + cr.tobytes())


class FakeRealSense(FakeCamera):
    """With `config`, `realsense` plays the file from `record_realsense` in a loop."""

    def __init__(self, directory, recording_path):
        super().__init__(directory)
        (directory / "recording.db3").symlink_to(recording_path)
        python = write_launcher(directory / "python", "realsense_python.py")
        self.config = CameraConfig(realsense_python=str(python))


def record_realsense(directory, color, raw_depth):
    """Record a software device with librealsense, and return the file's path."""
    np.savez(directory / "images.npz", color=color, depth=raw_depth)
    paths = FAKES_DIRECTORY / "realsense_recorder.py", directory / "images.npz"
    subprocess.run([sys.executable, *paths, directory / "recording.db3"], check=True, timeout=120)
    return directory / "recording.db3"


class FakeUsbBus:
    """A directory that stands in for /sys and /dev."""

    def __init__(self, root):
        self.root = root
        (root / "sys/bus/usb/devices/1-0:1.0").mkdir(parents=True)
        (root / "dev/bus/usb/001").mkdir(parents=True)

    def add_device(self, usb_id, number=4, mode=0o660):
        """A `mode` of None omits the node, which is the only way to deny access to root."""
        device = self.root / f"sys/bus/usb/devices/1-{number}"
        (device / "interface").mkdir(parents=True)
        values = [*usb_id.split(":"), 1, number]
        for name, value in zip(("idVendor", "idProduct", "busnum", "devnum"), values, strict=True):
            (device / name).write_text(f"{value}\n")
        if mode is not None:
            node = self.root / f"dev/bus/usb/001/{number:03}"
            node.touch()
            node.chmod(mode)
        return device

    def add_video_device(self, number, usb_device, index=0, name="Camera"):
        """A `usb_device` of None makes a platform device, such as a codec."""
        directory = self.root / f"sys/class/video4linux/video{number}"
        directory.mkdir(parents=True)
        if usb_device:
            (directory / "device").symlink_to(usb_device / "interface")
        (directory / "index").write_text(f"{index}\n")
        (directory / "name").write_text(f"{name}\n")
        return self.root / f"dev/video{number}"


def _load_default_frame():
    from vision_fixtures import load_five_people_frame  # pytest must import a plugin first

    return load_five_people_frame()


@pytest.fixture(scope="session")
def openni(pose_models):
    require_dependency(sys.platform == "linux" and find_library("OpenNI2"), "libopenni2-0")


@pytest.fixture
def openni_camera(openni, tmp_path, tmp_path_factory):
    driver = compile_library("openni_driver", tmp_path_factory.getbasetemp())
    return FakeOpenNiCamera(tmp_path / "camera", driver, *_load_default_frame())


@pytest.fixture
def webcam(pose_models, tmp_path, tmp_path_factory, monkeypatch):
    """A FakeWebcam for every child process of the test."""
    library = compile_library("v4l2_webcam", tmp_path_factory.getbasetemp())
    fake = FakeWebcam(tmp_path / "webcam", library, [_load_default_frame()[0]])
    for name, value in fake.environment.items():
        monkeypatch.setenv(name, value)
    return fake


@pytest.fixture
def usb_bus(tmp_path, monkeypatch):
    monkeypatch.setattr(usb, "FILESYSTEM_ROOT", tmp_path)
    return FakeUsbBus(tmp_path)
