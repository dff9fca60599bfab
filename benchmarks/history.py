"""The time of history operations with 100,000 entries, and the size of an entry.

    python benchmarks/history.py RECORDING

RECORDING is a real one of at least 7 s at 30 Hz, whose skeleton fills the clips.
"""

import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from kinedge import read_recording
from kinedge.history.correction_loader import load_corrections
from kinedge.history.entries import Clip, Entry, encode_clip
from kinedge.history.store import HistoryStore

_ENTRY_COUNT = 100_000
_MARK_COUNT = 100
_CLIP_FRAME_COUNT = 190
_LABELS = tuple(f"label_{index}" for index in range(10))


def make_clip(poses: np.ndarray) -> Clip:
    times = np.arange(len(poses), dtype=np.float32) / 30
    scores = np.zeros((len(poses), len(_LABELS)), np.float32)
    return Clip(times, poses, _LABELS, (0.4,) * len(_LABELS), scores, 3, 5)


def make_entry(index: int) -> Entry:
    label = _LABELS[index % len(_LABELS)]
    return Entry(time=index, kind="action", label=label, score=0.9, person=1, model="m.kinedge")


def print_time(name: str, operation: Callable[[], object]) -> None:
    times = []
    for _ in range(5):
        started_at = time.perf_counter()
        operation()
        times.append(time.perf_counter() - started_at)
    print(f"| {name} | {1000 * np.median(times):.1f} |")


def main(recording_path: Path, directory: Path) -> None:
    clip = make_clip(read_recording(recording_path).poses[:_CLIP_FRAME_COUNT, :20])
    empty_clip = make_clip(clip.poses[:0])
    config_path = directory / "kinedge.toml"
    config_path.write_text('[history]\ndirectory = "."\n')
    command = [sys.executable, "-m", "kinedge", "history", "--json", "--config", str(config_path)]
    with HistoryStore(directory, create=True) as store:
        store.add_entries(
            (make_entry(i), clip if i < _MARK_COUNT else empty_clip) for i in range(_ENTRY_COUNT)
        )
        for entry_id in range(1, _MARK_COUNT + 1):
            store.set_mark(entry_id, "wrong")
        print(
            f"A clip takes {len(encode_clip(clip)) / 1000:.0f} kB.\n\n| Operation | ms |\n|---|---|"
        )
        print_time("The newest 100 entries", store.list_entries)
        print_time("The oldest 100, by time", lambda: store.list_entries(until=100))
        print_time("The list of labels", store.list_labels)
        print_time("One clip", lambda: store.get_clip(1))
        print_time("A mark", lambda: store.set_mark(1, "wrong"))
        print_time("Storing an entry", lambda: store.add_entries([(make_entry(0), clip)]))
        print_time(f"Loading {_MARK_COUNT} corrections", lambda: load_corrections(directory))
    print_time(
        "`kinedge history --json`", lambda: subprocess.run(command, capture_output=True, check=True)
    )


if __name__ == "__main__":
    with TemporaryDirectory() as temporary_directory:
        main(Path(sys.argv[1]), Path(temporary_directory))
