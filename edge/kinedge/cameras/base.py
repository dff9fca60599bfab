"""The interface of a camera backend. Backends run only in the capture process."""

import math
from abc import ABC, abstractmethod
from collections.abc import Buffer
from typing import NamedTuple

from kinedge.cameras.protocol import CameraInfo, ImageHeader, OpenRequest

# The mode that backends request. The pose networks take crops of 256×256 pixels.
PREFERRED_WIDTH, PREFERRED_HEIGHT, PREFERRED_FPS = 640, 480, 30
STALL_TIMEOUT_SECONDS = 1.0


class RawImage(NamedTuple):
    """Unconverted pixels, and their layout."""

    header: ImageHeader
    pixels: Buffer


class RawFrame(NamedTuple):
    """Unconverted images, valid until the next read. `FrameHeader` documents the other fields."""

    color: RawImage
    depth: RawImage | None
    """Registered to `color`. None if the camera has no depth sensor."""
    timestamp: float
    capture_time: float
    skipped_count: int = 0


class Camera(ABC):
    """An open device or file. Any method may raise CaptureError, which ends the process."""

    info: CameraInfo

    @staticmethod
    @abstractmethod
    def load_library(request: OpenRequest) -> str:
        """Load the backend's library, and return its path or version. A failure is not retried."""

    @abstractmethod
    def __init__(self, target: str, request: OpenRequest) -> None:
        """Open `target`, or the default device if it is empty, and set `info`."""

    @abstractmethod
    def read_frame(self, min_interval_seconds: float) -> RawFrame | None:
        """Return the newest frame, once it is `min_interval_seconds` newer than the previous one.

        A file returns every frame in turn, and then None.
        """

    def close(self) -> None:  # noqa: B027 (process exit releases most devices)
        """Release the device."""


class RateLimiter:
    """Selects the frames nearest to a requested interval from a stream at `fps`."""

    def __init__(self, fps: float) -> None:
        self.min_interval_seconds = 0.0
        self.previous_timestamp = -math.inf
        self._tolerance_seconds = 0.5 / max(fps, 1)

    def is_due(self, timestamp: float) -> bool:
        """Return whether the frame at `timestamp` seconds is far enough from the previous one."""
        elapsed_seconds = timestamp - self.previous_timestamp
        return elapsed_seconds >= self.min_interval_seconds - self._tolerance_seconds
