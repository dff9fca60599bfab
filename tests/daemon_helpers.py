"""Frames, sources and processes for tests of the daemon."""

import re
import socket
import subprocess
import time
from contextlib import contextmanager
from functools import cache
from queue import Empty, Queue

import msgspec

from cli_helpers import build_command_line
from kinedge import Recognizer
from kinedge.messaging.messages import ActionMessage, HealthMessage
from kinedge.performer import Performer
from kinedge.service.config import Config
from kinedge.sources.base import Source, TimestampedFrame

ANY_PORT = "tcp://127.0.0.1:*"
TIMEOUT_SECONDS = 60


def make_config(**settings):
    """Return a config with an ephemeral port, and a budget that a busy machine can't exceed."""
    return Config(**{"bind": ANY_PORT, "budget_ms": 60_000, **settings})


@cache
def make_frames(start=0.0):
    script = ["idle", "high_wave", "side_kick", "bend", "two_hand_wave", "idle"]
    return Performer(start=start).perform(script).recording


def detect_events(frames, **options):
    recognizer = Recognizer(**options)
    events = [event for frame in frames for event in recognizer.push(frame)]
    assert events, "the frames must contain an action"
    return events


def summarize_events(events):
    return [(event.label, event.person, event.t) for event in events]


def make_action(label="wave", seq=1, run="a"):
    return ActionMessage(label, 0.9, 0, (0, 1, 2), 0, 1, 1, 0.5, seq=seq, run=run, device="hall")


def make_health(seq, published):
    return HealthMessage("ok", 30, None, 100, [], 0, "m", published, seq=seq, run="a")


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_until(condition):
    """Poll `condition`, and return its first truthy result."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline, f"the condition was false for {TIMEOUT_SECONDS} s"
        time.sleep(0.01)
    return result


def wait_for_message(subscriber, kind, condition=lambda message: True):
    def receive_match():
        while message := subscriber.receive(0):
            if message.kind == kind and condition(message):
                return message
        return None

    return wait_until(receive_match)


def wait_for_health(subscriber, expected_text):
    return wait_for_message(subscriber, "health", lambda message: expected_text in message.state)


def receive_messages(subscriber, count):
    """Return the next `count` action messages."""
    return [wait_for_message(subscriber, "action") for _ in range(count)]


def write_config(path, **settings):
    lines = [f"{key} = {msgspec.json.encode(value).decode()}" for key, value in settings.items()]
    path.write_text("\n".join(lines), encoding="utf-8")
    return path


class QueueSource(Source):
    """A live source whose frames the test supplies."""

    def __init__(self, frames=()):
        self._frames = Queue()
        self.put_frames(frames)

    def put_frames(self, frames):
        for frame in frames:
            self._frames.put(frame)

    def read(self, timeout_seconds):
        try:
            return TimestampedFrame(self._frames.get(timeout=timeout_seconds), time.monotonic())
        except Empty:
            return None


@contextmanager
def start_process(*arguments, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, **options}
    with subprocess.Popen(build_command_line("kinedge", *arguments), **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def start_daemon_process(*arguments, **options):
    with start_process("run", "--bind", ANY_PORT, *arguments, **options) as process:
        stderr_text = ""
        while not (match := re.search(r"Publishing on (\S+),", stderr_text)):
            line = process.stderr.readline()
            assert line, stderr_text
            stderr_text += line
        process.endpoint, process.startup_log = match[1], stderr_text
        yield process
