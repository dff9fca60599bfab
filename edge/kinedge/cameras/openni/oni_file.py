"""A `.oni` file, read one pair of color and depth frames at a time."""

import math
import os
import time
from ctypes import c_float, c_int
from typing import override

from kinedge.cameras.base import RawFrame
from kinedge.cameras.faults import CaptureError
from kinedge.cameras.openni.base import (
    SENSOR_NAMES,
    OpenNIBackend,
    describe_camera,
    is_mirrored,
    load_openni,
    read_fov,
    view_image,
)
from kinedge.cameras.openni.bindings import (
    Device,
    DeviceProperty,
    OpenNI,
    OpenNIError,
    Sensor,
    Stream,
    StreamProperty,
)
from kinedge.cameras.protocol import OpenRequest

_SPEED_ON_DEMAND = -1.0
_END_OF_FILE_TIMEOUT_SECONDS = 3.0
_MAX_SKEW_PERIODS = 0.6
_PS1080_DEPTH_FOV_DEGREES, _FOV_TOLERANCE_DEGREES = 58.6, 1.0


class OniFileCamera(OpenNIBackend):
    """`target` is the file's absolute path."""

    def __init__(self, target: str, request: OpenRequest) -> None:
        self._device = device = _open_file(load_openni(request.openni_library), target)
        for sensor in Sensor:
            if not device.list_modes(sensor):
                raise CaptureError(
                    f"has no {SENSOR_NAMES[sensor.name]} stream", "Record both color and depth."
                )
        self._color = device.create_stream(Sensor.COLOR)
        self._depth = device.create_stream(Sensor.DEPTH)
        self._streams = (self._color, self._depth)
        self._frame_counts = {
            stream: stream.get_property(StreamProperty.FRAME_COUNT, c_int())
            for stream in self._streams
        }
        fps = min(device.list_modes(sensor)[0].fps for sensor in Sensor)
        self._max_skew_microseconds = 1e6 * _MAX_SKEW_PERIODS / max(fps, 1)
        device.set_property(DeviceProperty.PLAYBACK_REPEAT, c_int(0))
        device.set_property(DeviceProperty.PLAYBACK_SPEED, c_float(_SPEED_ON_DEMAND))
        device.start_streams()
        is_ps1080 = _has_ps1080_lens(self._depth)
        self.info = describe_camera("recording", fps, self._color, self._depth, is_ps1080)

    @override
    def read_frame(self, min_interval_seconds: float) -> RawFrame | None:
        pending = set(self._streams)
        while pending:
            if any(stream.read_frame_count == self._frame_counts[stream] for stream in pending):
                return None
            stream = self._device.openni.wait_for_frame(self._streams, _END_OF_FILE_TIMEOUT_SECONDS)
            if stream is None:
                self._require_complete_file()
                return None
            stream.read_frame()
            pending.discard(stream)
            pending = pending or self._find_unpaired_streams()
        color, depth = (view_image(stream, is_mirrored(stream)) for stream in self._streams)
        timestamp = self._depth.frame.timestamp_microseconds / 1e6
        return RawFrame(color, depth, timestamp, time.monotonic())

    def _find_unpaired_streams(self) -> set[Stream]:
        """Return the stream, if any, whose frame's counterpart was lost by the recorder."""
        older, newer = sorted(self._streams, key=lambda stream: stream.frame.timestamp_microseconds)
        skew = newer.frame.timestamp_microseconds - older.frame.timestamp_microseconds
        return {older} if skew > self._max_skew_microseconds else set()

    def _require_complete_file(self) -> None:
        read_count = self._depth.read_frame_count
        frame_count = self._frame_counts[self._depth] or 0  # -1 if the recorder was never closed
        if read_count < max(frame_count, 1):
            raise CaptureError(
                f"is truncated after {read_count} frames", "Copy or record it again."
            )


def _has_ps1080_lens(depth: Stream) -> bool:
    """A file names no vendor, so the camera is recognized by its depth field of view."""
    horizontal_radians, _ = read_fov(depth) or (0.0, 0.0)
    error_degrees = math.degrees(horizontal_radians) - _PS1080_DEPTH_FOV_DEGREES
    return abs(error_degrees) < _FOV_TOLERANCE_DEGREES


def _open_file(openni: OpenNI, path: str) -> Device:
    openni.initialize()
    try:
        # By descriptor, because OpenNI2 truncates a path to 255 bytes.
        return Device(openni, b"/proc/self/fd/%d" % os.open(path, os.O_RDONLY))
    except OSError as error:
        raise CaptureError(f"can't be read: {error.strerror}", "Check its path.") from error
    except OpenNIError as error:
        raise CaptureError("is not a complete .oni file", "Copy or record it again.") from error
