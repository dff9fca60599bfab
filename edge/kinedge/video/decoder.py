"""Decodes a video file to upright RGB images with their timestamps."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Self, cast

from kinedge.errors import KinedgeError
from kinedge.vision.blazepose import ColorImage
from kinedge.vision.opencv import cv2

MAX_SIDE_PIXELS = 8192
MAX_DURATION_HOURS = 6
_MAX_OUTPUT_SIDE_PIXELS = 1920
_MIN_COMPLETE_FRACTION = 0.9
"""Of the declared duration, which is only an estimate in some containers."""
_MATROSKA_SEGMENT_ID, _MATROSKA_HEADER_BYTES = bytes.fromhex("18538067"), 128
_REMEDY = "Check that it plays, then copy or export it again."


class VideoDecoder:
    """An open video. Raises `KinedgeError` if it is unreadable, or over a limit."""

    def __init__(self, path: Path, *, mirrored: bool = False, thread_count: int = 1) -> None:
        _check_readable(path)
        self.path, self._mirrored = path, mirrored
        self._capture = _open_capture(path, cv2.CAP_PROP_N_THREADS, thread_count)
        get_property = self._capture.get
        width = int(get_property(cv2.CAP_PROP_FRAME_WIDTH))
        height = int(get_property(cv2.CAP_PROP_FRAME_HEIGHT))
        if not self._capture.isOpened() or min(width, height) < 1:
            raise KinedgeError(f"{path}: the video is damaged, or is not a video. {_REMEDY}")
        if max(width, height) > MAX_SIDE_PIXELS:
            raise KinedgeError(
                f"{path}: the video is {width}×{height} pixels, and the limit is "
                f"{MAX_SIDE_PIXELS} a side. Export it at a lower resolution."
            )
        self._declared_frame_count = max(0.0, get_property(cv2.CAP_PROP_FRAME_COUNT))
        self._frame_seconds = 1 / max(get_property(cv2.CAP_PROP_FPS), 1e-3)
        self.duration_seconds = self._declared_frame_count * self._frame_seconds
        """As the container declares it, or 0 if it does not."""
        self._check_duration(self.duration_seconds)
        # OpenCV applies the rotation tag to the size and the images, but not to the pixel aspect.
        aspect = get_property(cv2.CAP_PROP_SAR_NUM) / max(get_property(cv2.CAP_PROP_SAR_DEN), 1)
        is_rotated = get_property(cv2.CAP_PROP_ORIENTATION_META) % 180 != 0
        display_width = width * (aspect if aspect > 0 else 1) ** (-1 if is_rotated else 1)
        scale = min(1.0, _MAX_OUTPUT_SIDE_PIXELS / max(display_width, height))
        self.image_size = max(1, round(display_width * scale)), max(1, round(height * scale))
        """Width and height of the images that `read_image` returns."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception_info: object) -> None:
        self._capture.release()

    def iterate_timestamps(self) -> Iterator[float]:
        """Advance through the frames, yielding the time of each in seconds from the first."""
        origin, t = None, -self._frame_seconds
        while self._capture.grab():
            position = self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
            # Without a later timestamp, as in a raw stream or after a splice, assume the mean rate.
            if origin is None or position - origin <= t:
                origin = position - (t + self._frame_seconds)
            t = round(position - origin, 6)
            self._check_duration(t)
            yield t
        if origin is None:
            raise KinedgeError(
                f"{self.path}: no frame can be decoded: the video is damaged, or its codec is not "
                "supported. Export it again as H.264."
            )
        self._check_complete(t + self._frame_seconds)

    def read_image(self) -> ColorImage:
        """Convert the current frame. Frames that are never converted cost less."""
        is_decoded, image = self._capture.retrieve()
        if not is_decoded:
            raise KinedgeError(f"{self.path}: the video has a damaged frame. {_REMEDY}")
        if image.shape[1::-1] != self.image_size:
            image = cv2.resize(image, self.image_size)
        if self._mirrored:
            image = cv2.flip(image, 1)
        return cast("ColorImage", cv2.cvtColor(image, cv2.COLOR_BGR2RGB, dst=image))

    def _check_duration(self, seconds: float) -> None:
        if seconds > MAX_DURATION_HOURS * 3600:
            raise KinedgeError(
                f"{self.path}: the video lasts over {MAX_DURATION_HOURS} hours, which is the "
                "limit. Split it into shorter files."
            )

    def _check_complete(self, decoded_seconds: float) -> None:
        if decoded_seconds >= _MIN_COMPLETE_FRACTION * self.duration_seconds:
            return
        # A whole video is also short if its audio lasts longer, or an edit list trims it.
        if self._is_truncated():
            raise KinedgeError(
                f"{self.path}: the video is damaged: it ends after {decoded_seconds:.1f} of its "
                f"{self.duration_seconds:.1f} s. {_REMEDY}"
            )

    def _is_truncated(self) -> bool:
        with self.path.open("rb") as file:
            header = file.read(_MATROSKA_HEADER_BYTES)
        if _MATROSKA_SEGMENT_ID in header:  # it declares its size, but no frame count
            size_field = header.partition(_MATROSKA_SEGMENT_ID)[2]
            byte_count = 9 - size_field[0].bit_length()
            value_mask = (1 << 7 * byte_count) - 1  # all ones mean an unknown size
            declared_bytes = int.from_bytes(size_field[:byte_count]) & value_mask
            return self.path.stat().st_size < declared_bytes < value_mask
        demuxer, packet_count = _open_capture(self.path, cv2.CAP_PROP_FORMAT, -1), 0
        while demuxer.grab():
            packet_count += 1
        demuxer.release()
        return packet_count < _MIN_COMPLETE_FRACTION * self._declared_frame_count


def _check_readable(path: Path) -> None:
    """Raise `KinedgeError` with the cause if `path` can't be opened, which OpenCV doesn't name."""
    try:
        path.open("rb").close()
    except OSError as error:
        raise KinedgeError(f"{path}: can't be read: {error.strerror}.") from error


def _open_capture(path: Path, *parameters: int) -> cv2.VideoCapture:
    # The errors above replace the libraries' own lines on standard error.
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    # FFmpeg would take a relative name with a colon for a URL.
    return cv2.VideoCapture(str(path.absolute()), cv2.CAP_FFMPEG, parameters)
