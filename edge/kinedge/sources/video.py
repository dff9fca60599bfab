"""A video file as a source. It shares its tracking with `kinedge spot`, so the events agree."""

from dataclasses import replace
from pathlib import Path

from kinedge.cameras.config import CameraConfig
from kinedge.sources.playback import RecordingSource
from kinedge.video.tracking import TrackingOptions, track_video


def open_video_source(path: Path, config: CameraConfig, speed: float) -> RecordingSource:
    """Return a source that tracks the video at `path` as it plays, at `speed` times real time."""
    return RecordingSource(track_video(path, make_tracking_options(config)), speed)


def make_tracking_options(config: CameraConfig) -> TrackingOptions:
    """Settings that `config` leaves at a camera's defaults get a video's defaults."""
    defaults = CameraConfig()
    options = TrackingOptions(
        mirrored=config.mirrored,
        fov_degrees=config.color_fov_degrees,
        zone=None if config.zone == defaults.zone else config.zone,
        pose_models=config.pose_models,
    )
    if config.max_people == defaults.max_people:
        return options
    return replace(options, max_people=config.max_people)
