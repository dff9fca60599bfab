"""Runs the daemon on the performer, and scores what a subscriber receives."""

from collections.abc import Generator, Iterator
from contextlib import closing, suppress

import numpy as np
from rich.console import Console
from rich.text import Text

from kinedge.demo.display import REDRAW_SECONDS, Screen, animate_screens
from kinedge.demo.metrics import DemoMetrics, GroundTruthAction
from kinedge.messaging.subscriber import Subscriber
from kinedge.performer.performer import SENSOR_HEIGHT, START_POSITION
from kinedge.performer.script import FIDGET, IDLE
from kinedge.service.config import Config
from kinedge.service.runner import run_in_background
from kinedge.skeletons.frames import Pose
from kinedge.sources.performer import PerformerSource

_LABEL_WIDTH = 17
_HEADING = Text(f"{'performed':{_LABEL_WIDTH}}recognized", "bold")
_DISPLAY_NAMES = {IDLE: "(standing)", FIDGET: "(fidgeting)"}
_FLOOR_ORIGIN = np.array([START_POSITION[0], -SENSOR_HEIGHT, START_POSITION[1]], np.float32)


def run_performer_demo(console: Console, duration_seconds: float | None) -> str:
    """Run for `duration_seconds`, or else for one pass of the script. Return the summary line."""
    metrics = DemoMetrics()
    screens = _generate_screens(metrics, duration_seconds)
    with suppress(KeyboardInterrupt), closing(screens):
        (_show_animation if console.is_interactive else _print_log)(console, metrics, screens)
    return metrics.format_summary()


def format_action(action: GroundTruthAction) -> Text:
    """Return the table row of `action`: its label, and what was recognized."""
    name = _DISPLAY_NAMES.get(action.label, action.label)
    row = Text.assemble((f"{name:{_LABEL_WIDTH}}", "" if action.has_ended else "bold cyan"))
    results = [
        Text(f"{prediction.label} {prediction.score:.2f}", "green")
        if prediction is action.true_positive
        else Text(f"{prediction.label} {prediction.score:.2f} (false)", "red")
        for prediction in action.predictions
    ]
    if not results and action.has_ended:
        results = [
            Text("nothing (correct)", "green") if action.is_background else Text("missed", "red")
        ]
    return row + Text(", ").join(results or [Text("...", "dim")])


def build_screen(endpoint: str, pose: Pose, metrics: DemoMetrics) -> Screen:
    """Return the screen of `metrics` and the performer's `pose`, which is in sensor coordinates."""
    rows = [format_action(action) for action in metrics.actions]
    return Screen(endpoint, pose - _FLOOR_ORIGIN, _HEADING, rows, metrics.format_summary())


def _generate_screens(metrics: DemoMetrics, duration_seconds: float | None) -> Generator[Screen]:
    source = PerformerSource()
    with (
        run_in_background(Config(bind="tcp://127.0.0.1:*"), source) as daemon,
        Subscriber(daemon.endpoint, topics=["action/", "activity/"]) as subscriber,
    ):
        while not daemon.finished.is_set():
            message = subscriber.receive(REDRAW_SECONDS)
            while source.started_moves:
                move = source.started_moves.popleft()
                if duration_seconds is None and metrics.started_count == len(source.script):
                    metrics.end_action()
                    return
                metrics.start_action(move.label, move.start)
            if message:
                metrics.record_message(message)
            if frame := source.latest_frame:
                if duration_seconds is not None and not frame.t < duration_seconds:
                    return
                yield build_screen(daemon.endpoint, frame.people[0], metrics)


def _show_animation(console: Console, metrics: DemoMetrics, screens: Iterator[Screen]) -> None:
    try:
        animate_screens(console, screens)
    finally:
        console.print(_HEADING, *map(format_action, metrics.actions), sep="\n")


def _print_log(console: Console, metrics: DemoMetrics, screens: Iterator[Screen]) -> None:
    """Print each action as it ends, for a pipe or a log."""
    console.print(_HEADING)
    printed_count = 0
    try:
        for _ in screens:
            for age in range(metrics.started_count - printed_count, 0, -1):
                console.print(format_action(metrics.actions[-1 - age]))
            printed_count = metrics.started_count
    finally:
        console.print(format_action(metrics.actions[-1]))
