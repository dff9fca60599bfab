"""Newest-frame delivery for color cameras whose library or pipe queues frames."""

import threading
import time
from abc import abstractmethod
from typing import override

from kinedge.cameras.base import STALL_TIMEOUT_SECONDS, Camera, RateLimiter, RawFrame, RawImage
from kinedge.cameras.faults import STALLED, CaptureError


class ThreadedCamera(Camera):
    """A thread drains the queue, and converts only the frames that are due."""

    first_frame_timeout_seconds = 5.0
    stall_timeout_seconds = STALL_TIMEOUT_SECONDS
    stall_remedy: str

    @abstractmethod
    def _grab_frame(self) -> float:
        """Block until the next frame arrives, and return its timestamp on the monotonic clock."""

    @abstractmethod
    def _retrieve_image(self) -> RawImage:
        """Return the grabbed frame's image, in a buffer that later frames do not overwrite."""

    def _start_thread(self) -> None:
        """Start draining, and wait for the first frame. Subclasses call it last in `__init__`."""
        self._rate_limiter = RateLimiter(self.info.fps)
        self._condition = threading.Condition()
        self._error: CaptureError | None = None
        self._newest_frame: RawFrame | None = None
        self._newest_index = 0
        self._delivered_index: int | None = None
        threading.Thread(target=self._drain_frames, daemon=True).start()
        with self._condition:
            self._wait_for_frame(self.first_frame_timeout_seconds)

    @override
    def read_frame(self, min_interval_seconds: float) -> RawFrame:
        with self._condition:
            self._rate_limiter.min_interval_seconds = min_interval_seconds
            frame = self._wait_for_frame(min_interval_seconds + self.stall_timeout_seconds)
            self._rate_limiter.previous_timestamp = frame.timestamp
            previous_index, self._delivered_index = self._delivered_index, self._newest_index
            self._newest_frame = None
            if previous_index is None:
                return frame
            return frame._replace(skipped_count=self._newest_index - previous_index - 1)

    def _wait_for_frame(self, timeout_seconds: float) -> RawFrame:
        result = self._condition.wait_for(self._get_result, timeout_seconds)
        if isinstance(result, RawFrame):
            return result
        raise result or CaptureError(STALLED, self.stall_remedy)

    def _get_result(self) -> RawFrame | CaptureError | None:
        frame = self._newest_frame
        is_due = frame is not None and self._rate_limiter.is_due(frame.timestamp)
        return self._error or (frame if is_due else None)

    def _drain_frames(self) -> None:
        frame_index = 0
        try:
            while True:
                timestamp = self._grab_frame()
                capture_time = time.monotonic()
                frame_index += 1
                if self._rate_limiter.is_due(timestamp):
                    frame = RawFrame(self._retrieve_image(), None, timestamp, capture_time)
                    with self._condition:
                        self._newest_frame, self._newest_index = frame, frame_index
                        self._condition.notify()
        except CaptureError as error:
            with self._condition:
                self._error = error
                self._condition.notify()
