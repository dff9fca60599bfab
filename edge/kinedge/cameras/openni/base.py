"""What OpenNI2 cameras and `.oni` files share: the library, and reading a stream's properties."""

import ctypes
import math
from ctypes import c_float, c_int
from functools import cache
from typing import override

from kinedge.cameras.base import Camera, RawImage
from kinedge.cameras.faults import CaptureError
from kinedge.cameras.openni.bindings import Device, OniPixelFormat, OpenNI, Stream, StreamProperty
from kinedge.cameras.protocol import CameraInfo, ImageHeader, OpenRequest, PixelFormat

# Both in order of preference.
DEPTH_UNITS_MM = {OniPixelFormat.DEPTH_1_MM: 1.0, OniPixelFormat.DEPTH_100_UM: 0.1}
COLOR_FORMATS = {
    OniPixelFormat.RGB888: PixelFormat.RGB,
    OniPixelFormat.YUV422: PixelFormat.UYVY,
    OniPixelFormat.YUYV: PixelFormat.YUYV,
    OniPixelFormat.GRAY8: PixelFormat.GRAY,
}
SENSOR_NAMES = {"COLOR": "colour", "DEPTH": "depth"}
"""As spelled in fault names."""

_PS1080_COLOR_FOV_DEGREES = 62.0


class OpenNIBackend(Camera):
    """The base class of backends that own an OpenNI2 device."""

    _device: Device

    @staticmethod
    @override
    def load_library(request: OpenRequest) -> str:
        return load_openni(request.openni_library).get_library_path()

    @override
    def close(self) -> None:
        self._device.close()


@cache
def load_openni(library: str) -> OpenNI:
    """Load `library`, a path or a name for the dynamic loader, or raise CaptureError."""
    try:
        return OpenNI(library)
    except (OSError, AttributeError) as error:
        raise CaptureError(
            f"OpenNI2 can't be loaded ({error})",
            "Run `sudo apt install libopenni2-0`, or name a vendor's libOpenNI2.so as `library` "
            "under [camera].",
        ) from error


def read_fov(stream: Stream) -> tuple[float, float] | None:
    """Return the horizontal and vertical field of view in radians, or None if unknown."""
    horizontal = stream.get_property(StreamProperty.HORIZONTAL_FOV, c_float()) or 0.0
    vertical = stream.get_property(StreamProperty.VERTICAL_FOV, c_float()) or 0.0
    return (horizontal, vertical) if 0 < horizontal < math.pi and 0 < vertical < math.pi else None


def describe_camera(
    name: str, fps: int, color: Stream | None, depth: Stream, is_ps1080: bool
) -> CameraInfo:
    """Return the camera's description. `color` is None if a separate webcam supplies it.

    PS1080, and drivers derived from it, report the depth lens's field of view for both streams.
    """
    fov_radians = read_fov(color or depth)
    if fov_radians is None or fov_radians != read_fov(depth):
        return CameraInfo(name, fps, fov_radians)
    warning = "the driver reports only the depth lens's field of view"
    if is_ps1080 and color:
        assumed_fov_radians = (math.radians(_PS1080_COLOR_FOV_DEGREES), None)
        warning += f"; {_PS1080_COLOR_FOV_DEGREES:g}° is assumed for color"
        return CameraInfo(name, fps, assumed_fov_radians, fov_warning=warning)
    return CameraInfo(name, fps, fov_radians, fov_warning=f"{warning}, which is used for color")


def is_mirrored(stream: Stream) -> bool:
    """Return whether the driver delivers the images of `stream` mirrored."""
    return bool(stream.get_property(StreamProperty.MIRRORING, c_int()))


def view_image(stream: Stream, mirrored: bool) -> RawImage:
    """Return the frame that `stream` read last, without copying its pixels."""
    frame = stream.frame
    oni_format = frame.mode.format
    if oni_format not in COLOR_FORMATS and oni_format not in DEPTH_UNITS_MM:
        raise CaptureError(
            "unknown pixel format",
            f"It is OpenNI2's format {oni_format}. Use RGB888 color and depth in millimeters.",
        )
    if frame.cropped:
        raise CaptureError("cropped pictures", "Disable cropping in the driver or recorder.")
    stride = frame.stride or frame.size // max(frame.height, 1)  # some recordings lack it
    byte_count = stride * frame.height
    if not 0 <= byte_count <= frame.size:
        raise CaptureError(
            "incomplete pictures", f"A frame has {frame.size} bytes, but needs {byte_count}."
        )
    header = ImageHeader(
        COLOR_FORMATS.get(oni_format, PixelFormat.DEPTH_16),
        frame.width,
        frame.height,
        stride,
        mirrored,
        DEPTH_UNITS_MM.get(oni_format, 1.0),
    )
    return RawImage(header, (ctypes.c_ubyte * byte_count).from_address(frame.data))
