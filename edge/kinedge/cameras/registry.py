"""The camera backends. Only the capture process imports their modules."""

from typing import NamedTuple


class Backend(NamedTuple):
    """What the daemon knows of a backend without importing it."""

    class_path: str
    """The `Camera` subclass, as `module:class`."""
    source_pattern: str
    """A regular expression for its source strings. The group that matches selects the device."""
    is_live: bool = True
    requires_linux: bool = False
    device_classes: tuple[str, ...] = ()
    """The `DeviceAllow=` classes that it needs under systemd."""
    open_timeout_seconds: float = 10.0


_USB, _V4L2 = "char-usb_device", "char-video4linux"

BACKENDS = {
    "openni": Backend(
        "kinedge.cameras.openni.device:OpenNICamera",
        r"camera(?::(.*))?",
        requires_linux=True,
        device_classes=(_USB, _V4L2),
    ),
    "oni": Backend(
        "kinedge.cameras.openni.oni_file:OniFileCamera",
        r"(?i)(.+\.oni)",
        is_live=False,
        requires_linux=True,
    ),
    "webcam": Backend(
        "kinedge.cameras.webcam:Webcam",
        r"webcam(?::([0-9]{1,4}))?|(/dev/[^.]+|/dev/v4l/.+)",
        device_classes=(_V4L2,),
    ),
    "picamera": Backend(
        "kinedge.cameras.picamera:PiCamera",
        r"picamera(?::([0-9]))?",
        requires_linux=True,
        device_classes=(_V4L2, "char-media", "char-dma_heap"),
    ),
    "realsense": Backend(
        "kinedge.cameras.realsense:RealSenseCamera",
        r"realsense(?::(\w+))?",
        device_classes=(_USB, _V4L2),
    ),
    "rtsp": Backend(
        "kinedge.cameras.rtsp:RtspCamera", r"(?i)(rtsp://.*)", open_timeout_seconds=20.0
    ),
}
