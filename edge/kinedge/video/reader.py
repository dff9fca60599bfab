"""Video files in, recordings out."""

from collections.abc import Iterable
from pathlib import Path

from kinedge.errors import KinedgeError
from kinedge.extras import require_extra
from kinedge.skeletons.recording import Recording
from kinedge.video.main_person import select_main_person

_MAX_LISTED_ERRORS = 10


def read_videos(
    paths: Iterable[str | Path], *, mirrored: bool = False, main_person_only: bool = False
) -> dict[Path, Recording]:
    """Return the recording of each video, from the cache or else tracked on all cores.

    Args:
        paths: The videos. Each one's clock starts at 0.
        mirrored: The videos are mirror images, as selfie videos are.
        main_person_only: Keep one person in each video, and log a warning if there were others.

    Raises:
        KinedgeError: Names each video that is unreadable, damaged, over a limit or has nobody in
            it. The others are cached.
    """
    video_paths = list(dict.fromkeys(map(Path, paths)))
    if not video_paths:
        return {}
    require_extra("camera", f"Reading the video {video_paths[0]}")
    from kinedge.video import cache

    entry_paths = {path: cache.compute_entry_path(path, mirrored=mirrored) for path in video_paths}
    recordings, errors = {}, []
    for path, entry_path in entry_paths.items():
        if (recording := cache.load_entry(entry_path)) is not None:
            recordings[path] = recording
    if uncached_paths := [path for path in video_paths if path not in recordings]:
        from kinedge.video.batch import track_videos  # loads OpenCV and LiteRT

        def store_recording(path: Path, recording: Recording) -> None:
            recordings[path] = recording
            cache.store_entry(entry_paths[path], recording)

        errors = track_videos(uncached_paths, store_recording, mirrored=mirrored)
        cache.evict_entries()
    errors += [
        f"{path}: nobody was found in the video. Show the head and torso, upright and well lit."
        for path in video_paths
        if path in recordings and not any(recordings[path].people)
    ]
    if errors:
        omitted_count = len(errors) - _MAX_LISTED_ERRORS
        summary = [f"{omitted_count} more videos can't be used."] if omitted_count > 0 else []
        raise KinedgeError("\n".join(errors[:_MAX_LISTED_ERRORS] + summary))
    if main_person_only:
        return {path: select_main_person(recordings[path], path) for path in video_paths}
    return {path: recordings[path] for path in video_paths}
