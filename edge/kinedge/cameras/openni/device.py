"""A live OpenNI2 camera. The library keeps one frame per stream, so a read gets the newest."""

import math
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from ctypes import c_int
from typing import override

from kinedge.cameras import usb
from kinedge.cameras.base import (
    PREFERRED_FPS,
    PREFERRED_HEIGHT,
    PREFERRED_WIDTH,
    STALL_TIMEOUT_SECONDS,
    Camera,
    RateLimiter,
    RawFrame,
    RawImage,
)
from kinedge.cameras.faults import BUSY, STALLED, STOP_SERVICE_REMEDY, CaptureError
from kinedge.cameras.openni.base import (
    COLOR_FORMATS,
    DEPTH_UNITS_MM,
    SENSOR_NAMES,
    OpenNIBackend,
    describe_camera,
    is_mirrored,
    load_openni,
    view_image,
)
from kinedge.cameras.openni.bindings import (
    Device,
    DeviceProperty,
    OniPixelFormat,
    OpenNI,
    OpenNIError,
    Sensor,
    Stream,
    StreamProperty,
    VideoMode,
)
from kinedge.cameras.protocol import OpenRequest

_FIRST_FRAME_TIMEOUT_SECONDS = 3.0
_PRIMESENSE_VENDOR_ID = 0x1D27


class OpenNICamera(OpenNIBackend):
    """`target` is a URI. Color comes from OpenNI2 or, on some models, from a separate webcam."""

    def __init__(self, target: str, request: OpenRequest) -> None:
        self._device = device = _open_device(load_openni(request.openni_library), target)
        usb_id = f"{device.info.vendor_id:04x}:{device.info.product_id:04x}"
        uvc_path = request.uvc_path or usb.find_color_device(usb_id)
        self._depth, mode = _create_stream(device, Sensor.DEPTH, list(DEPTH_UNITS_MM))
        self._streams = [self._depth]
        self._color: Stream | Camera
        if uvc_path:
            self._color = _open_webcam(uvc_path, request)
        else:
            self._color, _ = _create_stream(device, Sensor.COLOR, list(COLOR_FORMATS))
            self._streams.append(self._color)
            device.enable_frame_sync()
        _enable_registration(device)
        device.start_streams()
        self._is_mirrored = {stream: is_mirrored(stream) for stream in self._streams}
        self._period_seconds = 1 / max(mode.fps, 1)
        self._timeout_seconds = _FIRST_FRAME_TIMEOUT_SECONDS
        self._rate_limiter = RateLimiter(mode.fps)
        self._previous_index: int | None = None
        self._clock_offset = math.inf
        name = b" ".join([device.info.vendor, device.info.name]).decode(errors="replace").strip()
        color_stream = self._color if isinstance(self._color, Stream) else None
        is_ps1080 = device.info.vendor_id == _PRIMESENSE_VENDOR_ID
        self.info = describe_camera(name, mode.fps, color_stream, self._depth, is_ps1080)
        self.info.uvc_path = uvc_path

    @override
    def read_frame(self, min_interval_seconds: float) -> RawFrame:
        self._rate_limiter.min_interval_seconds = min_interval_seconds
        while not self._rate_limiter.is_due(capture_time := self._read_streams()):
            pass
        self._rate_limiter.previous_timestamp = capture_time
        depth = view_image(self._depth, self._is_mirrored[self._depth])
        color = self._get_color_image()
        return RawFrame(color, depth, capture_time, capture_time, self._count_skipped_frames())

    def _read_streams(self) -> float:
        """Read one frame from each stream, and return the depth frame's capture time."""
        openni = self._device.openni
        was_queued = openni.wait_for_frame([self._depth], 0) is not None
        for stream in self._streams:
            if not openni.wait_for_frame([stream], self._timeout_seconds):
                raise self._diagnose_timeout()
            if stream is self._depth:
                now = time.monotonic()
        for stream in self._streams:
            stream.read_frame()
        self._timeout_seconds = STALL_TIMEOUT_SECONDS
        # A queued frame is dated by the camera's clock, and is at most one period old.
        device_time: float = self._depth.frame.timestamp_microseconds / 1e6
        estimate = device_time + self._clock_offset if was_queued else now
        capture_time = min(now, max(now - self._period_seconds, estimate))
        self._clock_offset = capture_time - device_time
        return capture_time

    def _get_color_image(self) -> RawImage:
        if isinstance(self._color, Stream):
            return view_image(self._color, self._is_mirrored[self._color])
        with _rename_fault("colour camera stalled"):
            frame = self._color.read_frame(0)
        assert frame is not None
        return frame.color

    def _count_skipped_frames(self) -> int:
        previous_index, self._previous_index = self._previous_index, int(self._depth.frame.index)
        return 0 if previous_index is None else max(0, self._previous_index - previous_index - 1)

    def _diagnose_timeout(self) -> CaptureError:
        if os.fsdecode(self._device.info.uri) not in self._device.openni.list_uris():
            return usb.diagnose_missing_camera()
        return CaptureError(
            STALLED,
            "Replug it, on a port or powered hub of its own. Some Astras recover only by a reboot.",
        )


def _open_device(openni: OpenNI, uri: str) -> Device:
    openni.initialize()
    try:
        return Device(openni, os.fsencode(uri) or None)
    except OpenNIError as error:
        uris = openni.list_uris()
        if not uris:
            raise usb.diagnose_missing_camera() from error
        if uri and uri not in uris:
            sources = ", ".join(f"camera:{listed_uri}" for listed_uri in uris)
            raise CaptureError("no camera at that URI", f"OpenNI2 lists {sources}") from error
        remedy = f"{STOP_SERVICE_REMEDY} OpenNI2 reports: {error.reason}"
        raise usb.find_permission_error() or CaptureError(BUSY, remedy) from error


def _open_webcam(path: str, request: OpenRequest) -> Camera:
    from kinedge.cameras.webcam import Webcam  # imports OpenCV, which takes 40 MB

    Webcam.load_library(request)
    with _rename_fault("colour camera can't be opened"):
        return Webcam(path, request)


@contextmanager
def _rename_fault(name: str) -> Iterator[None]:
    try:
        yield
    except CaptureError as error:
        raise CaptureError(name, error.fault.remedy) from error


def _create_stream(
    device: Device, sensor: Sensor, formats: Sequence[OniPixelFormat]
) -> tuple[Stream, VideoMode]:
    """Create a stream in the mode nearest to the preferred one, unmirrored if the driver allows."""

    def rank_mode(mode: VideoMode) -> tuple[int, ...]:
        is_too_slow = mode.fps < PREFERRED_FPS / 2
        size_error = abs(mode.width - PREFERRED_WIDTH) + abs(mode.height - PREFERRED_HEIGHT)
        return is_too_slow, size_error, abs(mode.fps - PREFERRED_FPS), formats.index(mode.format)

    if modes := [mode for mode in device.list_modes(sensor) if mode.format in formats]:
        stream = device.create_stream(sensor)
        for mode in sorted(modes, key=rank_mode):
            if stream.set_property(StreamProperty.VIDEO_MODE, mode):
                stream.set_property(StreamProperty.MIRRORING, c_int(0))
                return stream, mode
    raise CaptureError(
        f"camera has no {SENSOR_NAMES[sensor.name]} stream",
        "This source needs color and depth. If the color comes from a separate webcam, "
        'set uvc = "/dev/video0" under [camera].',
    )


def _enable_registration(device: Device) -> None:
    is_accepted = device.set_property(DeviceProperty.REGISTRATION, c_int(1))
    if not is_accepted or device.get_property(DeviceProperty.REGISTRATION, c_int()) == 0:
        raise CaptureError(
            "camera can't register depth to colour",
            "Joints would get the wrong distance. Try the vendor's build of OpenNI2.",
        )
