"""The entry point through which every command reads recordings and videos."""

from collections.abc import Iterable, Iterator
from os import PathLike
from pathlib import Path

from kinedge.errors import KinedgeError
from kinedge.skeletons.csv_table import read_lines
from kinedge.skeletons.recording import Recording
from kinedge.skeletons.recording_file import parse_recording
from kinedge.skeletons.validation import SkeletonFault, find_joint_fault, find_recording_fault
from kinedge.sources.skeleton_log import is_skeleton_log, parse_skeleton_log
from kinedge.video import is_video
from kinedge.video.reader import read_videos


def read_recording(path: str | PathLike[str], *, mirrored: bool = False) -> Recording:
    """Read a CSV recording, a log of skeleton messages or a video. Iterate over it for frames.

    Args:
        mirrored: Whether a video is a mirror image, as a selfie video is.
    """
    path = Path(path)
    if is_video(path):
        return read_videos([path], mirrored=mirrored)[path]
    return _read_skeleton_file(path)


def read_recordings(
    paths: Iterable[str | PathLike[str]], *, mirrored: bool = False, main_person_only: bool = False
) -> Iterator[Recording]:
    """Yield the recording at each of `paths` for recognition, after tracking all videos at once.

    Unlike `read_recording`, it rejects a file whose joints give no recognizable person.

    Args:
        mirrored: Whether the videos are mirror images.
        main_person_only: Whether to drop the bystanders in videos, with a warning.
    """
    file_paths = [Path(path) for path in paths]
    videos = read_videos(
        filter(is_video, file_paths), mirrored=mirrored, main_person_only=main_person_only
    )
    for path in file_paths:
        recording = videos.get(path) or _read_skeleton_file(path)
        _raise_for_fault(path, find_joint_fault(recording))
        yield recording


def _read_skeleton_file(path: Path) -> Recording:
    lines = read_lines(path)
    recording = (parse_skeleton_log if is_skeleton_log(lines) else parse_recording)(path, lines)
    _raise_for_fault(path, find_recording_fault(recording))
    return recording


def _raise_for_fault(path: Path, fault: SkeletonFault | None) -> None:
    if fault:
        raise KinedgeError(f"{path}: {fault.format_message()}")
