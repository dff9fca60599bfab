"""The daemon's resident memory, and its growth over a simulated day.

    python benchmarks/service_memory.py [HOURS]

First runs `kinedge run` as a process, without and with the pages and the history. Then plays HOURS
(24 by default) of frames at full speed, as people come and go, with the history on, a viewer of the
live view, a subscriber that reads and one that never does. There is a heartbeat for each simulated
second. Exits with 1 if memory grows by 2 MB or more.
"""

import random
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable
from contextlib import closing, suppress
from http.client import HTTPException
from math import inf
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread
from urllib.request import urlopen

import psutil
import zmq

from kinedge import Frame, Subscriber
from kinedge.history.config import HistoryConfig
from kinedge.history.store import HistoryStore
from kinedge.performer import Performer
from kinedge.performer.keyframes import STARTER_MOVES
from kinedge.service import daemon as daemon_module
from kinedge.service.config import Config
from kinedge.sources.base import EndOfSource, Source, TimestampedFrame
from kinedge.web.live_view import LiveView

RATE_HZ = 30
WARM_UP_MINUTES = 10
MAX_GROWTH_MB = 2
PROCESS_SECONDS = 20
RAM_DISK = Path("/dev/shm")
ANY_PORT = "tcp://127.0.0.1:*"


class VisitorSource(Source):
    """Someone new arrives about every 30 s, acts for up to a minute, and never returns."""

    def __init__(self, minutes: int) -> None:
        self.resident_mb_by_minute: list[float] = []
        self.visitor_count = 0
        self.on_second: Callable[[], None] = lambda: None
        self._poses = Performer().perform([*STARTER_MOVES, "walk", "fidget"] * 2).recording.poses
        self._visits: dict[int, range] = {}
        self._rng = random.Random(0)
        self._frame_indices = iter(range(minutes * 60 * RATE_HZ + 1))

    def read(self, timeout_seconds: float) -> TimestampedFrame:
        index = next(self._frame_indices, None)
        if index is None:
            raise EndOfSource
        daemon_module.HEARTBEAT_SECONDS = inf if index % RATE_HZ else 0
        if index % RATE_HZ == 0:
            self.on_second()
        if index % (60 * RATE_HZ) == 0:
            self.resident_mb_by_minute.append(get_resident_mb(psutil.Process()))
        if self._rng.random() < 1 / (30 * RATE_HZ):
            self.visitor_count += 1
            frame_count = self._rng.randint(1, 60 * RATE_HZ)
            self._visits[self.visitor_count] = range(index, index + frame_count)
        self._visits = {person: visit for person, visit in self._visits.items() if index in visit}
        people = {
            person: self._poses[(index - visit.start) % len(self._poses)].copy()
            for person, visit in self._visits.items()
        }
        return TimestampedFrame(Frame(index / RATE_HZ, people), time.monotonic())


def get_resident_mb(process: psutil.Process) -> float:
    return process.memory_info().rss / 1e6


def start_viewer(url: str, counts: Counter[str]) -> None:
    """Read the live view's event stream on a thread, until the server closes it."""
    stream = urlopen(f"{url}api/live")

    def read_stream() -> None:
        with suppress(OSError, HTTPException), stream:
            for line in stream:
                counts["page updates"] += line.startswith(b"event:")

    Thread(target=read_stream, daemon=True).start()


def measure_process_mb(directory: Path, settings: str) -> float:
    """Return the resident memory of `kinedge run` on the performer, with TOML `settings`."""
    config_path = directory / "kinedge.toml"
    config_path.write_text(f"source = 'performer'\nbind = '{ANY_PORT}'\n{settings}")
    command = [sys.executable, "-m", "kinedge", "run", "--config", str(config_path)]
    with psutil.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        for line in process.stderr:
            if "The live view is at" in line:
                start_viewer(line.split()[-1], Counter())
            if "Publishing on" in line:
                break
        time.sleep(PROCESS_SECONDS)
        resident_mb = get_resident_mb(process)
        process.terminate()
    return resident_mb


def measure_growth_mb(directory: Path, hours: float) -> float:
    source = VisitorSource(WARM_UP_MINUTES + round(60 * hours))
    config = Config(bind=ANY_PORT, view_port=0, history=HistoryConfig(directory=str(directory)))
    counts: Counter[str] = Counter()
    with (
        closing(daemon_module.Daemon(config, source)) as daemon,
        Subscriber(daemon.endpoint, topics="") as subscriber,
        zmq.Context() as context,
        context.socket(zmq.SUB) as stalled_subscriber,
    ):
        stalled_subscriber.rcvhwm = 1
        stalled_subscriber.subscribe("")
        stalled_subscriber.connect(daemon.endpoint)
        [view] = (output for output in daemon.components.outputs if isinstance(output, LiveView))
        start_viewer(view.url, counts)
        source.on_second = lambda: counts.update(
            message.kind for message in iter(lambda: subscriber.receive(0), None)
        )
        daemon.run(wait_for_subscriber=True)
    with HistoryStore(directory) as store:
        counts["history MB"] = round(store.get_size_bytes() / 1e6)
    initial_mb, *later_mb = source.resident_mb_by_minute[WARM_UP_MINUTES:]
    print(f"{hours:g} hours, {source.visitor_count} visitors, {dict(counts)}")
    print("Growth in MB, by hour:", *(f"{mb - initial_mb:.2f}" for mb in later_mb[59::60]))
    return max(later_mb) - initial_mb


def main() -> None:
    hours = float(sys.argv[1]) if sys.argv[1:] else 24
    # Time runs over 100 times as fast, so on a disk each fsync would look like a long stall, and
    # fill the history's queue.
    with TemporaryDirectory(dir=RAM_DISK if RAM_DISK.is_dir() else None) as name:
        directory = Path(name)
        print(f"Resident, skeleton source: {measure_process_mb(directory, ''):.1f} MB")
        resident_mb = measure_process_mb(directory, "view_port = 0\n[history]")
        print(f"Resident, with a viewer and the history: {resident_mb:.1f} MB")
        growth_mb = measure_growth_mb(directory / "day", hours)
    print(f"Greatest growth: {growth_mb:.2f} MB")
    sys.exit(growth_mb >= MAX_GROWTH_MB)


if __name__ == "__main__":
    main()
