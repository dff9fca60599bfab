"""Tracks the people in one video file."""

import math
from collections.abc import Generator
from dataclasses import dataclass
from pathlib import Path

from kinedge.skeletons.frames import Frame
from kinedge.video.decoder import VideoDecoder
from kinedge.vision.geometry import Intrinsics
from kinedge.vision.opencv import cv2
from kinedge.vision.rate_limiter import FrameRateLimiter
from kinedge.vision.tracker import Tracker
from kinedge.vision.zone import Zone

_UNLIMITED_ZONE = Zone(near=0.0, far=math.inf)


@dataclass(frozen=True)
class TrackingOptions:
    mirrored: bool = False
    fov_degrees: float | None = None
    """The horizontal field of view, or None for a typical camera's."""
    zone: Zone | None = None
    """None is unlimited, since distances in a video are rough."""
    max_people: int = 6
    pose_models: str | Path | None = None

    def create_tracker(self) -> Tracker:
        """Return a tracker with these options' zone, person limit and pose models."""
        cv2.setNumThreads(1)  # its pool costs more than it saves on crops this small
        zone = self.zone or _UNLIMITED_ZONE
        return Tracker(zone=zone, max_people=self.max_people, pose_models=self.pose_models)


def track_video(path: Path, options: TrackingOptions) -> Generator[Frame]:
    """Open the video at `path` now, and return a generator of its frames, at up to 15 Hz."""
    decoder = VideoDecoder(path, mirrored=options.mirrored)
    return track_frames(decoder, options.create_tracker(), options.fov_degrees)


def track_frames(
    decoder: VideoDecoder, tracker: Tracker, fov_degrees: float | None = None
) -> Generator[Frame]:
    """Reset `tracker`, yield its frames for the images of `decoder`, then close `decoder`."""
    intrinsics = None
    if fov_degrees is not None:
        intrinsics = Intrinsics.from_fov(*decoder.image_size, math.radians(fov_degrees))
    rate_limiter = FrameRateLimiter()
    tracker.reset()
    with decoder:
        for t in filter(rate_limiter.accept_frame, decoder.iterate_timestamps()):
            yield tracker.track(decoder.read_image(), None, intrinsics, t)
