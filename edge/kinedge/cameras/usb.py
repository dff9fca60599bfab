"""The cameras on USB, from sysfs. On other systems than Linux, none are found."""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from kinedge.cameras.faults import NO_CAMERA, CaptureError, make_permission_error
from kinedge.cameras.usb_models import CameraModel, identify_model

FILESYSTEM_ROOT = Path("/")


class DepthCamera(NamedTuple):
    model: CameraModel
    usb_id: str
    """`vendor:product`, in hexadecimal."""
    path: Path
    """The USB device node."""


class VideoDevice(NamedTuple):
    name: str
    usb_id: str
    path: Path


def list_depth_cameras() -> list[DepthCamera]:
    """Return the attached depth cameras, those with an OpenNI2 driver first."""
    cameras = []
    for device in sorted(FILESYSTEM_ROOT.glob("sys/bus/usb/devices/*")):
        with suppress(OSError):  # an interface, or a device that is being removed
            usb_id = _read_usb_id(device)
            bus, number = (int(_read_attribute(device, name)) for name in ("busnum", "devnum"))
            if model := identify_model(usb_id):
                path = FILESYSTEM_ROOT / f"dev/bus/usb/{bus:03}/{number:03}"
                cameras.append(DepthCamera(model, usb_id, path))
    return sorted(cameras, key=lambda camera: camera.model.openni_driver is None)


def list_webcams() -> list[VideoDevice]:
    """Return the video devices on USB, by number. A board's codecs and CSI receiver are not.

    Depth cameras are excluded too, because their first video device streams depth.
    """
    webcams = []
    directories = FILESYSTEM_ROOT.glob("sys/class/video4linux/video*")
    for directory in sorted(directories, key=lambda path: int(path.name.removeprefix("video"))):
        with suppress(OSError):
            usb_id = _read_usb_id((directory / "device").resolve().parent)
            is_metadata = _read_attribute(directory, "index") != "0"
            if not is_metadata and identify_model(usb_id) is None:
                path = FILESYSTEM_ROOT / "dev" / directory.name
                webcams.append(VideoDevice(_read_attribute(directory, "name"), usb_id, path))
    return webcams


def find_color_device(depth_usb_id: str) -> str | None:
    """Return the path of a depth camera's separate webcam, or None if its model has none."""
    model = identify_model(depth_usb_id)
    if model is None or model.uvc_usb_id is None:
        return None
    for webcam in list_webcams():
        if webcam.usb_id == model.uvc_usb_id:
            return str(webcam.path)
    raise CaptureError(
        "no colour camera",
        f"The {model.name}'s color comes from a webcam ({model.uvc_usb_id}), which is absent. "
        "Replug it, or name its /dev/video device as `uvc` under [camera].",
    )


def find_permission_error() -> CaptureError | None:
    """Return the error for the first OpenNI2 camera that this user can't open."""
    for camera in list_depth_cameras():
        if camera.model.openni_driver and not os.access(camera.path, os.R_OK | os.W_OK):
            return make_permission_error(camera.path)
    return None


def diagnose_missing_camera() -> CaptureError:
    """Return the most likely reason why OpenNI2 lists no camera."""
    cameras = list_depth_cameras()
    if not cameras:
        return CaptureError(NO_CAMERA, f"Plug in an OpenNI2 depth camera. {suggest_sources()}")
    model = cameras[0].model
    return find_permission_error() or CaptureError(f"no driver for the {model.name}", model.advice)


def suggest_sources() -> str:
    """Return a sentence that names the `--source` of cameras that OpenNI2 does not read."""
    if webcams := list_webcams():
        return f"To use the webcam {webcams[0].name} instead, pass --source webcam."
    return "Other cameras need --source webcam, picamera, realsense or rtsp://HOST/PATH."


def _read_usb_id(device: Path) -> str:
    return f"{_read_attribute(device, 'idVendor')}:{_read_attribute(device, 'idProduct')}"


def _read_attribute(directory: Path, name: str) -> str:
    return (directory / name).read_text(errors="replace").strip()
