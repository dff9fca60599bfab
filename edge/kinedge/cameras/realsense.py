"""RealSense cameras, with depth aligned to color, through `realsense_helper.py`."""

import json
import subprocess
import sys
import time
from functools import cache
from pathlib import Path
from typing import Any, override

from kinedge.cameras import usb
from kinedge.cameras.base import STALL_TIMEOUT_SECONDS, Camera, RateLimiter, RawFrame, RawImage
from kinedge.cameras.faults import (
    BUSY,
    CRASHED,
    NO_CAMERA,
    STALLED,
    STOP_SERVICE_REMEDY,
    CaptureError,
    make_permission_error,
)
from kinedge.cameras.protocol import CameraInfo, ImageHeader, OpenRequest, PixelFormat

_HELPER_PATH = Path(__file__).with_name("realsense_helper.py")
_PIPE_BYTES = 1 << 20
_FIRST_FRAME_TIMEOUT_SECONDS = 3.0


class _LibraryError(CaptureError):
    def __init__(self, reason: str) -> None:
        super().__init__("librealsense failed", f"It reports: {reason}")
        self.reason = reason


class _Helper:
    def __init__(self, python: str) -> None:
        process = subprocess.Popen(
            [python, _HELPER_PATH],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            pipesize=_PIPE_BYTES,
        )
        assert process.stdin and process.stdout
        self._process, self._requests, self._responses = process, process.stdin, process.stdout

    def call_method(self, name: str, *arguments: object) -> Any:
        self._requests.write(json.dumps([name, *arguments]).encode() + b"\n")
        self._requests.flush()
        line = self._responses.readline()
        if not line:
            raise CaptureError(CRASHED, "If it recurs, update pyrealsense2 and the firmware.")
        response = json.loads(line)
        if "error" in response:
            raise _LibraryError(response["error"])
        return response["result"]

    def read_image(self, header: ImageHeader) -> RawImage:
        return RawImage(header, self._responses.read(header.stride * header.height))

    def close(self) -> None:
        self._requests.close()
        self._process.wait()


_get_helper = cache(_Helper)


class RealSenseCamera(Camera):
    """`target` is a serial number."""

    @staticmethod
    @override
    def load_library(request: OpenRequest) -> str:
        try:
            helper = _get_helper(request.realsense_python or sys.executable)
            return str(helper.call_method("load_library"))
        except (OSError, _LibraryError) as error:
            raise CaptureError(
                f"pyrealsense2 can't be loaded ({getattr(error, 'reason', error)})",
                "On x86-64, install kinedge's `realsense` extra. On a Pi or Jetson, install it for "
                "Python 3.10 and set `realsense_python` under [camera]: see docs/cameras.md.",
            ) from error

    def __init__(self, target: str, request: OpenRequest) -> None:
        self._helper = _get_helper(request.realsense_python or sys.executable)
        try:
            self._serial_number, name = self._find_device(target)
            profile = self._helper.call_method("start_streams", self._serial_number)
        except _LibraryError as error:
            if "Permission denied" in error.reason or "not permitted" in error.reason:
                raise make_permission_error("/dev/video*") from error
            remedy = f"{STOP_SERVICE_REMEDY} librealsense reports: {error.reason}"
            raise CaptureError(BUSY, remedy) from error
        self.info = CameraInfo(name, profile["fps"], intrinsics=tuple(profile["intrinsics"]))
        self._rate_limiter = RateLimiter(self.info.fps)
        self._timeout_seconds = _FIRST_FRAME_TIMEOUT_SECONDS
        self._previous_index: int | None = None

    @override
    def read_frame(self, min_interval_seconds: float) -> RawFrame:
        self._rate_limiter.min_interval_seconds = min_interval_seconds
        index, capture_time = self._wait_for_frames()
        while not self._rate_limiter.is_due(capture_time):
            index, capture_time = self._wait_for_frames()
        self._rate_limiter.previous_timestamp = capture_time
        previous_index, self._previous_index = self._previous_index, index
        skipped_count = 0 if previous_index is None else max(0, index - previous_index - 1)
        color_fields, depth_fields = self._helper.call_method("align_frames")
        color = self._helper.read_image(ImageHeader(PixelFormat.RGB, **color_fields))
        depth = self._helper.read_image(ImageHeader(PixelFormat.DEPTH_16, **depth_fields))
        return RawFrame(color, depth, capture_time, capture_time, skipped_count)

    @override
    def close(self) -> None:
        self._helper.close()

    def _wait_for_frames(self) -> tuple[int, float]:
        """Return the newest frame set's index and capture time, without aligning it."""
        try:
            frames = self._helper.call_method("wait_for_frames", self._timeout_seconds)
        except _LibraryError:
            frames = None
        if frames is None:
            self._find_device(self._serial_number)
            raise CaptureError(STALLED, "Replug it, on a USB 3 port or powered hub of its own.")
        self._timeout_seconds = STALL_TIMEOUT_SECONDS
        age_seconds = min(max(frames["age_seconds"], 0), 1 / self.info.fps)  # the wall clock steps
        return frames["index"], time.monotonic() - age_seconds

    def _find_device(self, serial_number: str) -> tuple[str, str]:
        """Return the serial number and name of that camera, or of the first if it is empty."""
        names = self._helper.call_method("list_devices")
        if not names:
            # librealsense omits a camera whose video devices it can't open.
            if any(camera.model.backend == "realsense" for camera in usb.list_depth_cameras()):
                raise make_permission_error("the RealSense's /dev/video devices")
            raise CaptureError(NO_CAMERA, "Plug a RealSense camera into a USB 3 port.")
        serial_number = serial_number or next(iter(names))
        if serial_number not in names:
            sources = ", ".join(f"realsense:{number} ({name})" for number, name in names.items())
            raise CaptureError(
                NO_CAMERA, f"No RealSense has the serial number {serial_number}. Use {sources}."
            )
        return serial_number, f"{names[serial_number]}, serial number {serial_number}"
