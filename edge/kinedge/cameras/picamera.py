"""Raspberry Pi camera modules, through a pipe from `rpicam-vid`.

libcamera's Python binding is built for the system's Python only, so it can't be imported here.
"""

import math
import os
import re
import shutil
import subprocess
import time
from typing import NamedTuple, override

from kinedge.cameras.base import PREFERRED_FPS, PREFERRED_HEIGHT, PREFERRED_WIDTH, RawImage
from kinedge.cameras.faults import (
    BUSY,
    NO_CAMERA,
    STALLED,
    STOP_SERVICE_REMEDY,
    CaptureError,
    make_permission_error,
)
from kinedge.cameras.protocol import CameraInfo, ImageHeader, OpenRequest, PixelFormat
from kinedge.cameras.threaded_camera import ThreadedCamera

_PROGRAM = "rpicam-vid"
_PIPE_BYTES = 1 << 19  # one frame, so that each takes a single read
_PERMISSION_PATTERN = re.compile(r"Permission denied|Operation not permitted|dmaHeap")


class _SensorProfile(NamedTuple):
    mode: str | None = None
    """A binned mode of the whole sensor. The default mode for a small output is a crop."""
    fov_degrees: float | None = None
    """Horizontal, with the module's own lens."""
    size: tuple[int, int] = (PREFERRED_WIDTH, PREFERRED_HEIGHT)
    """Has the sensor's aspect ratio. Rows are unpadded if the width is a multiple of 128."""


_SENSOR_PROFILES = {
    "ov5647": _SensorProfile("1296:972", 53.5),
    "imx219": _SensorProfile("1640:1232", 62.2),
    "imx708": _SensorProfile("2304:1296", 66.0, (768, 432)),
    "imx708_wide": _SensorProfile("2304:1296", 102.0, (768, 432)),
    "imx477": _SensorProfile("2028:1520"),
}


class PiCamera(ThreadedCamera):
    """`target` is the camera's index in `rpicam-vid --list-cameras`."""

    stall_remedy = "The Pi camera sends no frames. Power off, and reseat its ribbon cable."

    @staticmethod
    @override
    def load_library(request: OpenRequest) -> str:
        if path := shutil.which(_PROGRAM):
            return path
        raise CaptureError(
            f"{_PROGRAM} is not installed",
            "On Raspberry Pi OS, run `sudo apt install rpicam-apps-lite`.",
        )

    def __init__(self, target: str, request: OpenRequest) -> None:
        os.environ["LIBCAMERA_LOG_LEVELS"] = "*:ERROR"
        index = int(target or 0)
        sensor = _find_sensor(index)
        profile = _SENSOR_PROFILES.get(sensor.removesuffix("_noir"), _SensorProfile())
        width, height = profile.size
        self._header = ImageHeader(PixelFormat.I420_FULL_RANGE, width, height, stride=width)
        self._frame_bytes = width * height * 3 // 2
        options = (
            f"--camera {index} --codec yuv420 --width {width} --height {height} "
            f"--framerate {PREFERRED_FPS} --timeout 0 --nopreview --verbose 0 --flush --output -"
        )
        self._process = subprocess.Popen(
            [_PROGRAM, *options.split(), *(["--mode", profile.mode] if profile.mode else [])],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            pipesize=_PIPE_BYTES,
        )
        self.info = CameraInfo(f"Pi camera {index} ({sensor})", PREFERRED_FPS)
        if profile.fov_degrees:
            self.info.fov_radians = (math.radians(profile.fov_degrees), None)
        self._start_thread()

    @override
    def close(self) -> None:
        self._process.terminate()

    def _grab_frame(self) -> float:
        assert self._process.stdout and self._process.stderr
        self._pixels = self._process.stdout.read(self._frame_bytes)
        if len(self._pixels) < self._frame_bytes:
            raise self._diagnose_exit(self._process.stderr.read().decode(errors="replace"))
        return time.monotonic()

    def _retrieve_image(self) -> RawImage:
        return RawImage(self._header, self._pixels)

    def _diagnose_exit(self, log: str) -> CaptureError:
        if _PERMISSION_PATTERN.search(log):
            return make_permission_error("/dev/media* or /dev/dma_heap/*")
        last_line = log.strip().rpartition("\n")[2]
        report = f"{_PROGRAM} exited with status {self._process.wait()}. {last_line}"
        if "failed to acquire camera" in log:
            return CaptureError(BUSY, f"{STOP_SERVICE_REMEDY} {report}")
        return CaptureError(STALLED, f"{self.stall_remedy} {report}")


def _find_sensor(index: int) -> str:
    """Return the sensor's name in libcamera, such as `imx708_wide`."""
    listing = subprocess.run(
        [_PROGRAM, "--list-cameras"],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        errors="replace",
    )
    sensors: dict[str, str] = dict(re.findall(r"^(\d+) : (\S+)", listing.stdout, re.MULTILINE))
    if str(index) in sensors:
        return sensors[str(index)]
    if _PERMISSION_PATTERN.search(listing.stderr):
        raise make_permission_error("/dev/media* or /dev/dma_heap/*")
    if sensors:
        sources = ", ".join(f"picamera:{number} ({name})" for number, name in sensors.items())
        raise CaptureError(NO_CAMERA, f"There is no Pi camera {index}. Use {sources}.")
    raise CaptureError(
        NO_CAMERA, f"{_PROGRAM} lists no Pi camera. Power off, and reseat its ribbon cable."
    )
