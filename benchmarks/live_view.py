"""What the live view costs the daemon in latency and CPU time, for several kinds of client.

Usage: python benchmarks/live_view.py [SECONDS for each case]
"""

import multiprocessing
import sys
import time
from contextlib import suppress
from urllib.request import urlopen

import kinedge
from kinedge.service.config import Config
from kinedge.service.runner import run_in_background
from kinedge.web.live_view import LiveView

WARMUP_SECONDS = 3


def read_stream(url):
    with suppress(OSError), urlopen(f"{url}api/live") as stream:
        while stream.read1():
            pass


def stall_stream(url):
    with urlopen(f"{url}api/live"):
        time.sleep(3600)


def repeat_requests(url):
    while True:
        with suppress(OSError), urlopen(url) as page:
            page.read()


CLIENTS_BY_CASE = {
    "off": None,
    "on, unwatched": [],
    "one viewer": [read_stream],
    "eight viewers": [read_stream] * 8,
    "a viewer that never reads": [stall_stream],
    "requests without pause": [repeat_requests] * 2,
}


def measure_daemon(clients, seconds):
    """Return the latency percentiles, and the fraction of one core that the daemon used."""
    port = None if clients is None else 0
    config = Config(source="performer", bind="tcp://127.0.0.1:*", view_port=port)
    with (
        run_in_background(config) as daemon,
        kinedge.Subscriber(daemon.endpoint, topics=["health/"]) as subscriber,
    ):
        context = multiprocessing.get_context("spawn")
        processes = [
            context.Process(target=client, args=[output.url], daemon=True)
            for output in daemon.components.outputs
            if isinstance(output, LiveView)
            for client in clients
        ]
        for process in processes:
            process.start()
        # Health is published each second, and its percentiles cover the last ten.
        for _ in range(WARMUP_SECONDS):
            subscriber.receive(5)
        start_time = time.process_time()
        for _ in range(seconds):
            health = subscriber.receive(5)
        cpu_fraction = (time.process_time() - start_time) / seconds
        for process in processes:
            process.kill()
    return health.latency_ms, cpu_fraction


if __name__ == "__main__":
    seconds = int(sys.argv[1]) if len(sys.argv) > 1 else 10
    print("| Live view | Median latency | 99 % | Of one core |\n|---|---|---|---|")
    for case, clients in CLIENTS_BY_CASE.items():
        latency, cpu = measure_daemon(clients, seconds)
        print(f"| {case} | {latency.p50:.1f} ms | {latency.p99:.1f} ms | {100 * cpu:.1f} % |")
