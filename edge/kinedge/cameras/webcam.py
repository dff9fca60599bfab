"""Webcams, through Video4Linux, AVFoundation (macOS) or Media Foundation (Windows)."""

import os
import sys
import time
from pathlib import Path

from kinedge.cameras import usb
from kinedge.cameras.base import PREFERRED_FPS, PREFERRED_HEIGHT, PREFERRED_WIDTH
from kinedge.cameras.faults import (
    BUSY,
    NO_CAMERA,
    STOP_SERVICE_REMEDY,
    CaptureError,
    make_permission_error,
)
from kinedge.cameras.opencv_camera import OpenCVCamera
from kinedge.cameras.protocol import CameraInfo, OpenRequest
from kinedge.vision.opencv import cv2

# By `sys.platform`: the capture API, and where users grant camera access.
_DESKTOP_APIS = {
    "darwin": (cv2.CAP_AVFOUNDATION, "System Settings > Privacy & Security > Camera"),
    "win32": (cv2.CAP_MSMF, "Settings > Privacy & security > Camera"),
}


class Webcam(OpenCVCamera):
    """`target` is an index or a device path. Empty selects the first webcam."""

    stall_remedy = "The webcam sends no frames. Replug it, on a USB port or powered hub of its own."

    def __init__(self, target: str, request: OpenRequest) -> None:
        open_capture = _open_by_index if sys.platform in _DESKTOP_APIS else _open_v4l2_device
        self._capture, name = open_capture(target)
        self._capture.set(cv2.CAP_PROP_FRAME_WIDTH, PREFERRED_WIDTH)
        self._capture.set(cv2.CAP_PROP_FRAME_HEIGHT, PREFERRED_HEIGHT)
        self._capture.set(cv2.CAP_PROP_FPS, PREFERRED_FPS)
        fps = self._capture.get(cv2.CAP_PROP_FPS)
        self.info = CameraInfo(name, fps if fps > 0 else PREFERRED_FPS)
        self._start_thread()

    def _grab_frame(self) -> float:
        if not self._capture.grab():
            raise CaptureError(NO_CAMERA, f"The webcam {self.info.name} disconnected. Replug it.")
        return time.monotonic()


def _open_by_index(target: str) -> tuple[cv2.VideoCapture, str]:
    api, privacy_settings = _DESKTOP_APIS[sys.platform]
    if target and not target.isdecimal():
        raise CaptureError(NO_CAMERA, f"{target} is a Linux device path. Use webcam:INDEX.")
    index = int(target or 0)
    capture = cv2.VideoCapture(index, api)
    if not capture.isOpened():
        raise CaptureError(
            BUSY,
            f"Webcam {index} can't be opened. Allow this terminal under {privacy_settings}, "
            "close other programs that use the camera, and run the command again.",
        )
    return capture, f"webcam:{index}"


def _open_v4l2_device(target: str) -> tuple[cv2.VideoCapture, str]:
    path = Path(f"/dev/video{target}" if target.isdecimal() else target) if target else None
    webcams = {device.path: device.name for device in usb.list_webcams()}
    path = path or next(iter(webcams), None)
    if path is None:
        remedy = "Plug in a USB webcam, or name another video device as /dev/videoN."
        raise CaptureError(NO_CAMERA, f"{remedy} For a Pi camera, use --source picamera.")
    if not path.exists():
        available = ", ".join(f"{other} ({name})" for other, name in webcams.items())
        remedy = f"The webcams are {available}." if webcams else "Plug in the webcam."
        raise CaptureError(NO_CAMERA, f"{path} does not exist. {remedy}")
    if not os.access(path, os.R_OK | os.W_OK):
        raise make_permission_error(path)
    capture = cv2.VideoCapture(str(path), cv2.CAP_V4L2)
    if not capture.isOpened():
        raise CaptureError(
            BUSY, f"{path} is in use, or is not a color capture device. {STOP_SERVICE_REMEDY}"
        )
    name = webcams.get(path.resolve())
    return capture, f"{name} at {path}" if name else str(path)
