"""Tracks many videos in parallel. Threads suffice, as OpenCV and LiteRT release the GIL."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from pathlib import Path
from queue import SimpleQueue

from kinedge.errors import KinedgeError
from kinedge.progress import show_progress
from kinedge.skeletons.frames import Frame
from kinedge.skeletons.recording import Recording
from kinedge.skeletons.recording_file import recording_of
from kinedge.video.decoder import VideoDecoder
from kinedge.video.tracking import TrackingOptions, track_frames
from kinedge.vision.tracker import Tracker

_PROGRESS_INTERVAL_SECONDS = 0.2


def track_videos(
    paths: Sequence[Path], on_tracked: Callable[[Path, Recording], None], *, mirrored: bool
) -> list[str]:
    """Call `on_tracked`, in a worker thread, for each usable video. Return the others' errors."""
    core_count = os.process_cpu_count() or 1
    worker_count = min(core_count, len(paths))
    idle_trackers: SimpleQueue[Tracker] = SimpleQueue()
    for _ in range(worker_count):
        idle_trackers.put(TrackingOptions().create_tracker())
    completed_fractions = dict.fromkeys(paths, 0.0)
    is_canceled = threading.Event()

    def iterate_frames(path: Path, tracker: Tracker) -> Iterator[Frame]:
        decoder = VideoDecoder(path, mirrored=mirrored, thread_count=core_count // worker_count)
        for frame in track_frames(decoder, tracker):
            if is_canceled.is_set():
                raise CancelledError
            if frame.t < decoder.duration_seconds:
                completed_fractions[path] = frame.t / decoder.duration_seconds
            yield frame

    def track_file(path: Path) -> str | None:
        tracker = idle_trackers.get()
        try:
            on_tracked(path, recording_of(iterate_frames(path, tracker)))
        except KinedgeError as error:
            return str(error)
        finally:
            idle_trackers.put(tracker)
            completed_fractions[path] = 1.0
        return None

    stage = "Tracking the video" if len(paths) == 1 else f"Tracking {len(paths)} videos"
    with show_progress() as report_progress, ThreadPoolExecutor(worker_count) as executor:
        try:
            futures = [executor.submit(track_file, path) for path in paths]
            while wait(futures, _PROGRESS_INTERVAL_SECONDS).not_done:
                report_progress(stage, sum(completed_fractions.values()) / len(paths))
        finally:  # on Ctrl-C, stop at the next frame
            is_canceled.set()
            executor.shutdown(cancel_futures=True)
    return [error for future in futures if (error := future.result())]
