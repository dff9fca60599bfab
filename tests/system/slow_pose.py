"""Shows how the daemon sheds load while its pose stage is five times slower.

    cd tests && python -m system.slow_pose [BUDGET_MS...]

The real OpenNI2 and pose models read a test driver that shows two people at 30 Hz.
"""

import sys
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic, sleep
from unittest.mock import patch

from camera_fixtures import FakeOpenNiCamera, compile_library
from daemon_helpers import make_config
from kinedge import Subscriber, Tracker
from kinedge.service.runner import run_in_background
from vision_fixtures import load_five_people_frame

# (name, slowdown factor, duration in seconds)
PHASES = (("normal", 1, 4), ("five times slower", 5, 14), ("normal again", 1, 22))


def slow_down_tracker(factor, track=Tracker.track):
    def track_slowly(*arguments, **options):
        start_time = monotonic()
        frame = track(*arguments, **options)
        sleep((factor - 1) * (monotonic() - start_time))
        return frame

    return patch.object(Tracker, "track", track_slowly)


def print_health_by_phase(camera, budget_ms):
    with (
        run_in_background(make_config(camera=camera.make_config(), budget_ms=budget_ms)) as daemon,
        Subscriber(daemon.endpoint, topics="health/") as subscriber,
    ):
        for phase, factor, duration_seconds in PHASES:
            print(f"budget {budget_ms:g} ms, {phase}")
            with slow_down_tracker(factor):
                reports = [subscriber.receive() for _ in range(duration_seconds)]
            for state, group in groupby(reports, lambda report: report.state):
                *earlier, last = group
                p99 = last.latency_ms and last.latency_ms.p99
                print(f"  {len(earlier) + 1:2} s, ending at {last.fps} fps, p99 {p99} ms: {state}")


if __name__ == "__main__":
    with TemporaryDirectory() as directory:
        driver = compile_library("openni_driver", Path(directory))
        camera = FakeOpenNiCamera(Path(directory) / "camera", driver, *load_five_people_frame())
        for budget_ms in sys.argv[1:] or (100, 40):
            print_health_by_phase(camera, float(budget_ms))
