"""Playback of a file at a multiple of real time, without skipping frames."""

from collections.abc import Generator, Iterable
from time import monotonic, sleep
from typing import override

from kinedge.skeletons.frames import Frame
from kinedge.sources.base import EndOfSource, Source, TimestampedFrame


class PacedSource(Source):
    """Delays each frame of a file `source` until it is due. A `speed` of 0 delays none."""

    is_live = False

    def __init__(self, source: Source, speed: float) -> None:
        self._source = source
        self._time_scale = 1 / speed if speed else 0.0
        self._clock_offset: float | None = None
        self._pending_frame: Frame | None = None
        self._processing_seconds = 0.0

    @override
    def read(self, timeout_seconds: float) -> TimestampedFrame | None:
        if self._pending_frame is None:
            capture = self._source.read(timeout_seconds)
            if capture is None:
                return None
            self._pending_frame = capture.frame
            self._processing_seconds = monotonic() - capture.capture_time
        frame = self._pending_frame
        scaled_time = frame.t * self._time_scale
        if self._clock_offset is None:
            self._clock_offset = monotonic() - scaled_time
        delay_seconds = self._clock_offset + scaled_time - monotonic()
        if delay_seconds > 0:
            sleep(min(delay_seconds, timeout_seconds))
        if delay_seconds > timeout_seconds:
            return None
        self._pending_frame = None
        # Latency includes the time to produce the frame, but not the pacing delay.
        return TimestampedFrame(frame, monotonic() - self._processing_seconds)

    @override
    def close(self) -> None:
        self._source.close()


class RecordingSource(PacedSource):
    """Plays `frames` at `speed` times real time. A generator is closed with the source."""

    def __init__(self, frames: Iterable[Frame], speed: float) -> None:
        super().__init__(_IterableSource(frames), speed)


class _IterableSource(Source):
    is_live = False

    def __init__(self, frames: Iterable[Frame]) -> None:
        self._frames = iter(frames)

    @override
    def read(self, timeout_seconds: float) -> TimestampedFrame:
        frame = next(self._frames, None)
        if frame is None:
            raise EndOfSource
        return TimestampedFrame(frame, monotonic())

    @override
    def close(self) -> None:
        if isinstance(self._frames, Generator):
            self._frames.close()
