"""IP cameras, through OpenCV's FFmpeg backend. No message may quote the URL or FFmpeg's log."""

import math
import os
import re
import sys
import time

from kinedge.cameras.base import PREFERRED_FPS
from kinedge.cameras.faults import STALLED, CaptureError
from kinedge.cameras.opencv_camera import OpenCVCamera
from kinedge.cameras.protocol import CameraInfo, OpenRequest
from kinedge.vision.opencv import cv2

_CONNECT_TIMEOUT_MS = 8_000
_READ_TIMEOUT_MS = 10_000  # the first frame waits for a keyframe
_MAX_FPS = 120  # without a rate in the stream, FFmpeg reports its 90 kHz clock
_MAX_LAG_SECONDS = 3.0
_MAX_CLOCK_DRIFT = 0.02
# Cameras lock an account after a few failed logins in quick succession.
_LOGIN_RETRY_DELAY_SECONDS = 60.0
_MAX_LOG_BYTES = 65536


class StreamClock:
    """Maps a stream's timestamps, which are free of network jitter, to the monotonic clock."""

    def __init__(self) -> None:
        self._offset_seconds = math.inf
        self._previous_stream_time = -math.inf

    def map_timestamp(self, stream_time: float, arrival_time: float) -> float:
        """Return when the frame would have arrived with the least delay seen recently."""
        step_seconds = stream_time - self._previous_stream_time
        self._previous_stream_time = stream_time
        max_offset = self._offset_seconds + _MAX_CLOCK_DRIFT * step_seconds
        self._offset_seconds = arrival_time - stream_time
        if step_seconds > 0:  # otherwise the stream's clock was reset, or does not run
            self._offset_seconds = min(self._offset_seconds, max_offset)
        return stream_time + self._offset_seconds


class RtspCamera(OpenCVCamera):
    """`target` is the URL."""

    first_frame_timeout_seconds = _READ_TIMEOUT_MS / 1000
    stall_timeout_seconds = 3.0
    stall_remedy = "The stream sends no frames. Check the camera's power and network link."

    def __init__(self, target: str, request: OpenRequest) -> None:
        log_descriptor = _capture_native_log()
        os.environ["OPENCV_FFMPEG_CAPTURE_OPTIONS"] = "rtsp_transport;tcp"
        os.environ.pop("OPENCV_FFMPEG_LOGLEVEL", None)  # it would divert the log
        parameters = [
            *(cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, _CONNECT_TIMEOUT_MS),
            *(cv2.CAP_PROP_READ_TIMEOUT_MSEC, _READ_TIMEOUT_MS),
            *(cv2.CAP_PROP_N_THREADS, 1),  # each further thread delays the output by a frame
        ]
        url = f"rtsp:{target.partition(':')[2]}"  # FFmpeg needs the scheme in lower case
        self._capture = cv2.VideoCapture(url, cv2.CAP_FFMPEG, parameters)
        if not self._capture.isOpened():
            os.write(2, b"\n")  # so that the read returns even if nothing was logged
            raise _diagnose_open_failure(os.read(log_descriptor, _MAX_LOG_BYTES))
        fps = self._capture.get(cv2.CAP_PROP_FPS)
        self.info = CameraInfo("RTSP stream", fps if 0 < fps <= _MAX_FPS else PREFERRED_FPS)
        numerator, denominator = map(
            self._capture.get, (cv2.CAP_PROP_SAR_NUM, cv2.CAP_PROP_SAR_DEN)
        )
        if numerator > 0 and denominator > 0:
            self._pixel_aspect_ratio = numerator / denominator
        self._clock = StreamClock()
        self._start_thread()

    def _grab_frame(self) -> float:
        if not self._capture.grab():
            raise CaptureError(STALLED, self.stall_remedy)
        now = time.monotonic()
        timestamp = self._clock.map_timestamp(self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000, now)
        if now - timestamp > _MAX_LAG_SECONDS:
            raise CaptureError(
                "camera stream lags",
                f"Frames are over {_MAX_LAG_SECONDS:g} s late, as the network or the decoder is "
                "too slow. Use the camera's sub-stream, at about 640 pixels wide.",
            )
        return timestamp


def _capture_native_log() -> int:
    """Redirect descriptor 2 to a pipe that drops what does not fit, and return its read end."""
    sys.stderr = os.fdopen(os.dup(2), "w")
    read_descriptor, write_descriptor = os.pipe()
    os.set_blocking(write_descriptor, False)
    os.dup2(write_descriptor, 2)
    return read_descriptor


def _diagnose_open_failure(log: bytes) -> CaptureError:
    """OpenCV reports no cause, but FFmpeg logs the server's status code."""
    match = re.search(rb"method \w+ failed: (\d{3})", log)
    if match is None:
        return CaptureError(
            "camera unreachable",
            "No RTSP video could be opened. Check the URL's host and port, the camera's power "
            "and network link, and that RTSP is enabled in its settings.",
        )
    status = int(match[1])
    if status in (401, 403):
        return CaptureError(
            "camera rejected the login",
            f"It answered {status}. Check the user name and password in the URL, and write % in "
            f"them as %25. The daemon retries every {_LOGIN_RETRY_DELAY_SECONDS:g} s.",
            _LOGIN_RETRY_DELAY_SECONDS,
        )
    return CaptureError(
        "no stream at that URL",
        f"The camera answered {status}. Check the URL's path against its manual, and that it "
        "allows one more client, over TCP.",
    )
