"""ctypes bindings to the part of OpenNI2's C API that kinedge uses. Any call may hang or crash."""

import ctypes
import os
import time
from collections.abc import Sequence
from ctypes import POINTER, Structure, byref, c_char, c_int, c_uint16, c_uint64, c_void_p
from enum import IntEnum
from typing import Any

from kinedge.cameras.faults import CaptureError

_API_VERSION = 2002
_STATUS_TIMED_OUT = 102


class Sensor(IntEnum):
    COLOR = 2
    DEPTH = 3


class OniPixelFormat(IntEnum):
    DEPTH_1_MM = 100
    DEPTH_100_UM = 101
    RGB888 = 200
    YUV422 = 201
    GRAY8 = 202
    YUYV = 205


class DeviceProperty(IntEnum):
    REGISTRATION = 5
    PLAYBACK_SPEED = 100
    PLAYBACK_REPEAT = 101


class StreamProperty(IntEnum):
    HORIZONTAL_FOV = 1
    VERTICAL_FOV = 2
    VIDEO_MODE = 3
    MIRRORING = 7
    FRAME_COUNT = 8


class VideoMode(Structure):
    _fields_ = [(name, c_int) for name in ("format", "width", "height", "fps")]


class SensorInfo(Structure):
    _fields_ = (("sensor", c_int), ("count", c_int), ("modes", POINTER(VideoMode)))


class DeviceInfo(Structure):
    _fields_ = (
        *((name, c_char * 256) for name in ("uri", "vendor", "name")),
        ("vendor_id", c_uint16),
        ("product_id", c_uint16),
    )


class OniFrame(Structure):
    _fields_ = (
        ("size", c_int),
        ("data", c_void_p),
        ("sensor", c_int),
        ("timestamp_microseconds", c_uint64),
        *((name, c_int) for name in ("index", "width", "height")),
        ("mode", VideoMode),
        *((name, c_int) for name in ("cropped", "crop_x", "crop_y", "stride")),
    )


class OpenNIError(CaptureError):
    """A call failed. `reason` is the library's message, or its status code."""

    def __init__(self, reason: str) -> None:
        super().__init__("OpenNI2 failed", f"It reports: {reason}")
        self.reason = reason


class OpenNI:
    """`library` is a path, or a name for the dynamic loader."""

    def __init__(self, library: str) -> None:
        self.api = ctypes.CDLL(library)
        self.api.oniGetExtendedError.restype = ctypes.c_char_p
        self.api.oniDeviceGetSensorInfo.restype = POINTER(SensorInfo)

    def initialize(self) -> None:
        """Load the drivers. Call it before opening a device."""
        self.check_status(self.api.oniInitialize(_API_VERSION))

    def get_library_path(self) -> str:
        """Return the path that the loader used. OpenNI2 looks for drivers beside it."""
        dl_info = (ctypes.c_char_p * 4)()
        ctypes.CDLL(None).dladdr(self.api.oniInitialize, dl_info)
        return (dl_info[0] or b"").decode(errors="replace")

    def check_status(self, status: int) -> None:
        """Raise OpenNIError unless `status`, the result of a C call, is 0."""
        if status:
            message = " ".join(self.api.oniGetExtendedError().decode(errors="replace").split())
            raise OpenNIError(message or f"status {status}")

    def list_uris(self) -> list[str]:
        """Return the URIs of the attached cameras."""
        devices, count = POINTER(DeviceInfo)(), c_int()
        self.check_status(self.api.oniGetDeviceList(byref(devices), byref(count)))
        uris = [os.fsdecode(device.uri) for device in devices[: count.value]]
        self.api.oniReleaseDeviceList(devices)
        return uris

    def wait_for_frame(self, streams: Sequence[Stream], timeout_seconds: float) -> Stream | None:
        """Return the first of `streams` that can be read without blocking, or None on timeout."""
        handles = (c_void_p * len(streams))(*(stream.handle for stream in streams))
        ready_index = c_int()
        status = self.api.oniWaitForAnyStream(
            handles, len(streams), byref(ready_index), round(timeout_seconds * 1000)
        )
        if status == _STATUS_TIMED_OUT:
            return None
        self.check_status(status)
        return streams[ready_index.value]


class Device:
    """`uri` is a camera's URI or a file's path. None opens the first camera."""

    def __init__(self, openni: OpenNI, uri: bytes | None) -> None:
        self.openni = openni
        self._api = openni.api
        self._handle = c_void_p()
        self._streams: list[Stream] = []
        openni.check_status(self._api.oniDeviceOpen(uri, byref(self._handle)))
        self.info = DeviceInfo()
        self._api.oniDeviceGetInfo(self._handle, byref(self.info))

    def list_modes(self, sensor: Sensor) -> list[VideoMode]:
        """Return the video modes of `sensor`, or none if the device lacks it."""
        info = self._api.oniDeviceGetSensorInfo(self._handle, sensor)
        return list(info.contents.modes[: info.contents.count]) if info else []

    def create_stream(self, sensor: Sensor) -> Stream:
        """Return a new, stopped stream of `sensor`, which `close` destroys."""
        handle = c_void_p()
        self.openni.check_status(
            self._api.oniDeviceCreateStream(self._handle, sensor, byref(handle))
        )
        self._streams.append(Stream(self.openni, handle))
        return self._streams[-1]

    def get_property(self, property_id: DeviceProperty, value: Any) -> Any:
        """Read a property into the ctypes scalar `value`. Return it, or None if unsupported."""
        return _get_property(self._api.oniDeviceGetProperty, self._handle, property_id, value)

    def set_property(self, property_id: DeviceProperty, value: Any) -> bool:
        """Return whether the driver accepted the ctypes object `value`."""
        return _set_property(self._api.oniDeviceSetProperty, self._handle, property_id, value)

    def enable_frame_sync(self) -> None:
        """Request paired color and depth frames. Otherwise they are up to one period apart."""
        self._api.oniDeviceEnableDepthColorSync(self._handle)

    def start_streams(self) -> None:
        """Start every stream that `create_stream` returned."""
        for stream in self._streams:
            self.openni.check_status(self._api.oniStreamStart(stream.handle))

    def close(self) -> None:
        """Destroy the streams, close the device, and shut down the library."""
        # In any other order, the library crashes intermittently.
        for stream in self._streams:
            stream.release_frame()
            self._api.oniStreamStop(stream.handle)
        time.sleep(0.05)
        for stream in self._streams:
            self._api.oniStreamDestroy(stream.handle)
        self._api.oniDeviceClose(self._handle)
        self._api.oniShutdown()


class Stream:
    """One sensor's frames. It holds one frame at a time."""

    def __init__(self, openni: OpenNI, handle: c_void_p) -> None:
        self.handle = handle
        self.read_frame_count = 0
        self._openni = openni
        self._frame = POINTER(OniFrame)()

    @property
    def frame(self) -> OniFrame:
        """The frame that was read last, valid until the next read."""
        return self._frame.contents

    def get_property(self, property_id: StreamProperty, value: Any) -> Any:
        """As `Device.get_property`."""
        return _get_property(self._openni.api.oniStreamGetProperty, self.handle, property_id, value)

    def set_property(self, property_id: StreamProperty, value: Any) -> bool:
        """As `Device.set_property`."""
        return _set_property(self._openni.api.oniStreamSetProperty, self.handle, property_id, value)

    def read_frame(self) -> None:
        """Replace `frame` with the next one, blocking until it arrives."""
        self.release_frame()
        self._openni.check_status(
            self._openni.api.oniStreamReadFrame(self.handle, byref(self._frame))
        )
        self.read_frame_count += 1

    def release_frame(self) -> None:
        """Return the buffer of `frame` to the library."""
        if self._frame:
            self._openni.api.oniFrameRelease(self._frame)
            self._frame = POINTER(OniFrame)()


def _get_property(getter: Any, handle: c_void_p, property_id: int, value: Any) -> Any:
    """Read a property into the ctypes scalar `value`. Return it, or None if it is unsupported."""
    failed = getter(handle, property_id, byref(value), byref(c_int(ctypes.sizeof(value))))
    return None if failed else value.value


def _set_property(setter: Any, handle: c_void_p, property_id: int, value: Any) -> bool:
    """Return whether the driver accepted the ctypes object `value`."""
    return not setter(handle, property_id, byref(value), ctypes.sizeof(value))
