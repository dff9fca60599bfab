"""Messages between the daemon and its capture process: JSON lines on standard input and output.

An `OpenRequest` is answered by `LibraryInfo` and then `CameraInfo`. Each `FrameRequest` is
answered by a `FrameHeader`, whose pixels stay in shared memory until the next request.
A `CameraFault` or `EndOfStream` may replace any response, and is the last.
"""

from enum import Enum, auto

from msgspec import Struct

from kinedge.cameras.faults import CameraFault

MAX_WIDTH, MAX_HEIGHT = 1920, 1200
MAX_IMAGE_BYTES = MAX_WIDTH * MAX_HEIGHT * 3
COLOR_OFFSET, DEPTH_OFFSET = 0, MAX_IMAGE_BYTES
SHARED_MEMORY_BYTES = 2 * MAX_IMAGE_BYTES


class OpenRequest(Struct):
    """The target is sent here and not in the arguments, as it may contain a password."""

    backend: str
    encoded_target: bytes
    """`SourceSpec.target` in the file system's encoding."""
    shared_memory_name: str
    openni_library: str
    uvc_path: str | None
    realsense_python: str | None


class FrameRequest(Struct):
    min_interval_seconds: float


class LibraryInfo(Struct, tag=True):
    description: str
    """The path or version of the backend's library."""


class CameraInfo(Struct, tag=True):
    name: str
    fps: float
    """The nominal frame rate."""
    fov_radians: tuple[float, float | None] | None = None
    """The color image's horizontal and vertical field of view. None: square pixels."""
    intrinsics: tuple[float, float, float, float] | None = None
    """The color image's calibrated (fx, fy, cx, cy). It takes precedence over `fov_radians`."""
    fov_warning: str | None = None
    """Why `fov_radians` may be inaccurate."""
    uvc_path: str | None = None
    """The separate video device that supplies a depth camera's color."""


class PixelFormat(Enum):
    RGB = auto()
    BGR = auto()
    UYVY = auto()
    YUYV = auto()
    GRAY = auto()
    I420_FULL_RANGE = auto()
    DEPTH_16 = auto()


class ImageHeader(Struct):
    pixel_format: PixelFormat
    width: int
    height: int
    stride: int
    """Bytes per row."""
    is_mirrored: bool = False
    depth_unit_mm: float = 1.0


class FrameHeader(Struct, tag=True):
    color: ImageHeader
    depth: ImageHeader | None
    timestamp: float
    """Seconds, on the monotonic clock for a camera and on its own clock for a file."""
    capture_time: float
    """`time.monotonic()` when the frame reached this host. Latency is measured from it."""
    skipped_count: int
    """Frames that the camera produced since the previous response and that were not sent."""


class EndOfStream(Struct, tag=True):
    pass


type WorkerResponse = LibraryInfo | CameraInfo | FrameHeader | CameraFault | EndOfStream
