"""Sources that track people in the images of a camera or a `.oni` file."""

import logging
import math
import sys
import time
from typing import override

from kinedge.cameras.config import CameraConfig
from kinedge.cameras.faults import HUNG, CameraFault, CaptureError
from kinedge.cameras.frames import CameraFrame
from kinedge.cameras.registry import BACKENDS
from kinedge.cameras.worker_client import CaptureProcess
from kinedge.errors import KinedgeError
from kinedge.skeletons.frames import Frame
from kinedge.sources.base import EndOfSource, Source, TimestampedFrame
from kinedge.sources.spec import SourceSpec
from kinedge.vision.depth_shading import measure_brightness
from kinedge.vision.opencv import cv2
from kinedge.vision.tracker import Tracker

_MIN_BACKOFF_SECONDS, _MAX_BACKOFF_SECONDS = 0.4, 1.6
_MIN_TIME_STEP_SECONDS = 1e-3
_MIN_BRIGHTNESS = 20  # the detector starts to miss people at about this mean, of 255

_log = logging.getLogger(__name__)


class CameraSource(Source):
    """A live camera. After any fault, a new capture process opens it again."""

    def __init__(self, spec: SourceSpec, config: CameraConfig) -> None:
        self._spec, self._config = spec, config
        self._tracker = create_tracker(config)
        self.degradation_levels = self._tracker.degradation_levels
        self._restart_time: float | None = None
        self._backoff_seconds = _MIN_BACKOFF_SECONDS
        self._logged_fault_name: str | None = None
        self._start_time: float | None = None
        self._previous_t = -math.inf
        self._process = start_capture_process(spec, config)
        try:
            self._process.wait_until_loaded()
        except CaptureError as error:
            # A timeout may only mean a busy boot. Any other fault here is in the configuration.
            if error.fault.name != HUNG:
                self.close()
                raise KinedgeError(str(error)) from error
            self._schedule_restart(error.fault)

    @override
    def read(self, timeout_seconds: float) -> TimestampedFrame | None:
        if self._start_time is None:
            self._start_time = time.monotonic()
        interval_seconds = self._tracker.frame_interval_seconds
        images = self._read_images(timeout_seconds, interval_seconds)
        if images is None:
            return None
        t = max(images.timestamp - self._start_time, self._previous_t + _MIN_TIME_STEP_SECONDS, 0.0)
        self.dropped_frame_count += _count_dropped_frames(
            images.skipped_count, t - self._previous_t, interval_seconds
        )
        self._previous_t, self._backoff_seconds = t, _MIN_BACKOFF_SECONDS
        frame = track_images(self._tracker, images, t)
        self._set_fault(None if frame.people else find_image_fault(images))
        return TimestampedFrame(frame, images.capture_time)

    @override
    def wait_until_ready(self) -> None:
        try:
            while self._process.read_frame(1.0) is None:
                pass
        except CaptureError as error:
            raise KinedgeError(f"{self._spec}: {error}") from error

    @override
    def set_degradation_level(self, level: int) -> None:
        self._tracker.set_degradation_level(level)

    @override
    def close(self) -> None:
        self._process.close()

    def _read_images(self, timeout_seconds: float, interval_seconds: float) -> CameraFrame | None:
        if self._restart_time is not None:
            time.sleep(max(0.0, min(timeout_seconds, self._restart_time - time.monotonic())))
            if time.monotonic() >= self._restart_time:
                self._restart_process()
            return None
        try:
            return self._process.read_frame(timeout_seconds, interval_seconds)
        except CaptureError as error:
            self._process.disconnect()
            self._schedule_restart(error.fault)
            return None

    def _restart_process(self) -> None:
        self._process.close(grace_seconds=0)  # the backoff was its grace period
        try:
            self._process = start_capture_process(self._spec, self._config)
            self._restart_time = None
        except OSError as error:
            self._schedule_restart(CameraFault("capture can't start", f"{error.strerror}."))

    def _schedule_restart(self, fault: CameraFault) -> None:
        self._set_fault(fault)
        delay_seconds = max(self._backoff_seconds, fault.min_retry_delay_seconds)
        self._restart_time = time.monotonic() + delay_seconds
        self._backoff_seconds = min(2 * self._backoff_seconds, _MAX_BACKOFF_SECONDS)

    def _set_fault(self, fault: CameraFault | None) -> None:
        if fault and fault.name != self._logged_fault_name:  # at dusk, "too dark" toggles often
            _log.warning("%s: %s", fault.name, fault.remedy)
            self._logged_fault_name = fault.name
        self.fault, self.remedy = (fault.name, fault.remedy) if fault else (None, None)


class OniSource(Source):
    """Every frame of a `.oni` file. A fault is an error, and is not retried."""

    is_live = False

    def __init__(self, spec: SourceSpec, config: CameraConfig) -> None:
        self._spec = spec
        self._tracker = create_tracker(config)
        self._process = start_capture_process(spec, config)
        try:
            self._process.wait_until_opened()
        except CaptureError as error:
            self.close()
            raise KinedgeError(f"{spec}: {error}") from error

    @override
    def read(self, timeout_seconds: float) -> TimestampedFrame | None:
        try:
            images = self._process.read_frame(timeout_seconds)
        except CaptureError as error:
            raise KinedgeError(f"{self._spec}: {error}") from error
        if self._process.has_ended:
            raise EndOfSource
        if images is None:
            return None
        frame = track_images(self._tracker, images, images.timestamp)
        return TimestampedFrame(frame, images.capture_time)

    @override
    def close(self) -> None:
        self._process.close()


def start_capture_process(spec: SourceSpec, config: CameraConfig) -> CaptureProcess:
    """Start the process for `spec`, or raise KinedgeError if this platform lacks its backend."""
    if BACKENDS[spec.kind].requires_linux and sys.platform != "linux":
        raise KinedgeError(
            f"The source {spec} works only on Linux. For this computer's camera, "
            "use --source webcam."
        )
    return CaptureProcess(spec.kind, spec.target, config)


def create_tracker(config: CameraConfig) -> Tracker:
    """Return a tracker with the zone, person limit and pose models of `config`."""
    cv2.setNumThreads(1)  # on images this small, the thread pool costs more than it saves
    return Tracker(zone=config.zone, max_people=config.max_people, pose_models=config.pose_models)


def track_images(tracker: Tracker, images: CameraFrame, t: float) -> Frame:
    """Return the people that `tracker` finds in `images`, as the frame at `t` seconds."""
    return tracker.track(images.color, images.depth, images.intrinsics, t)


def has_depth_readings(images: CameraFrame) -> bool:
    """Return whether `images` has a depth image with any reading, judged by a sample."""
    return images.depth is not None and bool(images.depth[::16, ::16].any())


def find_image_fault(images: CameraFrame) -> CameraFault | None:
    """Return why the tracker may miss people in `images`, or None if they are usable."""
    if measure_brightness(images.color) < _MIN_BRIGHTNESS:
        return CameraFault("too dark", "Light the room, and uncover the lens.")
    if images.depth is not None and not has_depth_readings(images):
        return CameraFault("no depth readings", "Uncover the camera, and keep sunlight off it.")
    return None


def _count_dropped_frames(
    skipped_count: int, elapsed_seconds: float, interval_seconds: float
) -> int:
    """Return how many of the skipped frames the tracker would have used, given the time."""
    if not (skipped_count and interval_seconds):
        return skipped_count
    return math.floor(max(0, min(skipped_count, elapsed_seconds / interval_seconds - 0.75)))
