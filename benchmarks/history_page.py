"""The history page's response times by number of entries, and the memory that the pages add.

Usage: python benchmarks/history_page.py
"""

import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from unittest.mock import patch
from urllib.request import Request, urlopen

import numpy as np
import psutil

from kinedge.history.entries import Clip, Entry, encode_clip
from kinedge.history.store import HistoryStore
from kinedge.performer import Performer
from kinedge.web.access import read_page_url

ENTRY_COUNTS = (10_000, 100_000)
HISTORY_SECONDS = 6 * 86400
REPEAT_COUNT = 15
LABELS = tuple(f"label_{index}" for index in range(18))
PAGES_CONFIG = "view_port = 0\n[history]\nmax_megabytes = 10000\n"


def fill_history(directory, entry_count):
    poses = Performer().perform(["idle", "clap", "idle"]).recording.poses[:180]
    times = np.arange(len(poses), dtype=np.float32) / 30
    scores = np.zeros((len(poses), len(LABELS)), np.float32)
    clip = Clip(times, poses, LABELS, (0.4,) * len(LABELS), scores, 1.0, 3.0)
    entries = (
        Entry(
            time=t,
            kind="action",
            label=LABELS[index % 18],
            score=0.9,
            threshold=0.4,
            person=1,
            model="m",
        )
        for index, t in enumerate(
            np.linspace(time.time() - HISTORY_SECONDS, time.time(), entry_count).tolist()
        )
    )
    encoded_clip = encode_clip(clip)  # once, as all entries share it
    with (
        patch("kinedge.history.store.encode_clip", lambda _: encoded_clip),
        HistoryStore(directory, create=True) as store,
    ):
        store.add_entries((entry, clip) for entry in entries)


@contextmanager
def start_daemon(directory, config_text):
    config_path = directory / "kinedge.toml"
    config_path.write_text(f'source = "performer"\nbind = "tcp://127.0.0.1:*"\n{config_text}')
    command = [sys.executable, "-m", "kinedge", "run", "--config", config_path]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            next(line for line in process.stderr if "Publishing" in line)
            time.sleep(5)  # until the first event
            yield psutil.Process(process.pid)
        finally:
            process.terminate()


def time_requests(page_url):
    """Return the median response time of each kind of request, in milliseconds."""
    base_url, _, token = page_url.partition("history#token=")
    requests = {
        "Labels for the filter": ("metadata", None),
        "The newest 50 entries": ("entries", None),
        "50 of one label": ("entries?label=label_3", None),
        "50 of the oldest day": (f"entries?until={time.time() - HISTORY_SECONDS + 86400}", None),
        "A time that has no entry": ("entries?since=0&until=1", None),
        "A label and kind that have no entry": ("entries?label=label_3&kind=fall", None),
        "A clip": ("entries/5000/clip", None),
        "A mark": ("entries/5000/mark", b'{"mark": "right"}'),
    }

    def time_request(path, body):
        headers = {"Authorization": f"Bearer {token}"}
        url, method = f"{base_url}api/history/{path}", "PUT" if body else "GET"
        time.sleep(0.02)  # to stay under the server's rate limit
        start_time = time.perf_counter()
        with urlopen(Request(url, body, headers, method=method)) as response:
            response.read()
        return 1000 * (time.perf_counter() - start_time)

    return {
        name: median(time_request(*request) for _ in range(REPEAT_COUNT))
        for name, request in requests.items()
    }


def measure_pages(entry_count):
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        fill_history(directory / "history", entry_count)
        with start_daemon(directory, PAGES_CONFIG) as daemon:
            page_url = read_page_url(directory / "history")
            with urlopen(page_url.partition("history#")[0] + "api/live") as stream:
                stream.read(100_000)
            return time_requests(page_url), daemon.memory_info().rss / 1e6


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name, start_daemon(Path(name), "") as daemon:
        base_megabytes = daemon.memory_info().rss / 1e6
    timings, megabytes = zip(*map(measure_pages, ENTRY_COUNTS), strict=True)
    print("| Request |", " | ".join(f"{count:,} entries" for count in ENTRY_COUNTS), "|")
    print("|---" * (1 + len(ENTRY_COUNTS)) + "|")
    for name in timings[0]:
        print(f"| {name} |", " | ".join(f"{timing[name]:.1f} ms" for timing in timings), "|")
    print(
        f"\nResident: {base_megabytes:.0f} MB, and {max(megabytes):.0f} MB with pages and history"
    )
