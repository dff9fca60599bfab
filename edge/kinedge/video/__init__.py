"""Video files as recordings. This module imports neither OpenCV nor NumPy."""

from pathlib import Path

VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm")


def is_video(path: str | Path) -> bool:
    """Return whether the suffix of `path`, in any letter case, is a video's."""
    return Path(path).suffix.lower() in VIDEO_SUFFIXES
