"""Latency from a skeleton's sending to its event's arrival at each of 50 subscribers.

    cd tests && python -m system.load [SECONDS] [SCENARIO...]

The daemon is a process of its own, with a `zmq:` source. Six people act in front of it.
"""

import gc
import json
import signal
import sys
from contextlib import ExitStack
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic

import zmq

from daemon_helpers import find_free_port, start_process
from kinedge.messaging.messages import encode_message
from kinedge.outputs.zeromq import build_skeleton_message
from kinedge.performer import Performer, Step, together
from kinedge.performer.keyframes import STARTER_MOVES
from kinedge.service.load_shedding import compute_percentiles
from mqtt_broker import Broker

SUBSCRIBER_COUNT = 50
PERSON_COUNT = 6
RATE_HZ = 30
INVALID_BODIES = [
    b"{",
    b'{"t": "now"}',
    b"[" * 60_000,
    bytes(70_000),
    bytes(900_000),
    bytes(3_000_000),
]


def encode_scene(seconds):
    script = [Step(move, pause=0.5) for move in STARTER_MOVES] * int(seconds / 15 + 1)
    performances = [
        Performer(index, person=index).perform(["idle", *script[index:]])
        for index in range(PERSON_COUNT)
    ]
    frames = (frame for frame in together(*performances).recording if frame.t < seconds)
    return [(frame.t, encode_message(build_skeleton_message(frame))) for frame in frames]


class LoadTest:
    def __init__(self, cleanup, inject_faults):
        self._received = []
        self._context = zmq.Context()
        cleanup.callback(self._context.destroy, linger=0)
        directory = Path(cleanup.enter_context(TemporaryDirectory()))
        self.tracker = self._context.socket(zmq.XPUB)
        source = f"zmq:tcp://127.0.0.1:{self.tracker.bind_to_random_port('tcp://127.0.0.1')}"
        label_endpoint, skeleton_endpoint = (
            f"tcp://127.0.0.1:{find_free_port()}" for _ in range(2)
        )
        config_text = f"source = '{source}'\nbind = '{label_endpoint}'\n"
        if inject_faults:
            broker = Broker(directory, cleanup)
            broker.start()
            config_text += f"skeleton_bind = '{skeleton_endpoint}'\n[mqtt]\nport = {broker.port}"
        (directory / "k.toml").write_text(config_text)
        log_file = Path("/dev/full") if inject_faults else directory / "log"
        log = cleanup.enter_context(log_file.open("w"))
        self.daemon = cleanup.enter_context(
            start_process("run", "--config", directory / "k.toml", stderr=log)
        )
        self.tracker.recv()
        self._poller = zmq.Poller()
        for _ in range(SUBSCRIBER_COUNT):
            self._poller.register(self._connect_subscriber(label_endpoint), zmq.POLLIN)
        self.receive_until(monotonic() + 2)
        if inject_faults:
            broker.process.send_signal(signal.SIGSTOP)
            self._stalled = [
                self._connect_subscriber(endpoint, is_stalled=True)
                for endpoint in (label_endpoint, skeleton_endpoint)
            ]

    def receive_until(self, deadline):
        while (remaining_seconds := deadline - monotonic()) > 0:
            ready = self._poller.poll(1000 * remaining_seconds)
            self._received += [(socket.recv_multipart(), monotonic()) for socket, _ in ready]

    def parse_messages(self, prefix):
        """Parsed only now, or one subscriber's parsing would count against the next."""
        return [
            (json.loads(body), receive_time)
            for (topic, body), receive_time in self._received
            if topic.startswith(prefix)
        ]

    def _connect_subscriber(self, endpoint, is_stalled=False):
        socket = self._context.socket(zmq.SUB)
        if is_stalled:
            socket.rcvhwm, socket.rcvbuf = 1, 1024
        socket.subscribe("")
        socket.connect(endpoint)
        return socket


def measure_latency(seconds, speed, inject_faults):
    frames, invalid_bodies, send_times = encode_scene(seconds * speed), cycle(INVALID_BODIES), {}
    with ExitStack() as cleanup:
        test = LoadTest(cleanup, inject_faults)
        start_time = monotonic()
        for index, (t, parts) in enumerate(frames):
            test.receive_until(start_time + t / speed)
            send_times[t] = monotonic()
            test.tracker.send_multipart(parts)
            if inject_faults and index % 10 == 0:
                test.receive_until(start_time + (t + 0.5 / RATE_HZ) / speed)
                test.tracker.send_multipart([b"skeleton/", next(invalid_bodies)])
        test.receive_until(monotonic() + 0.5)
        test.daemon.terminate()
        stop_time = monotonic()
        assert test.daemon.wait() == 0
        exit_seconds = monotonic() - stop_time
    # An event that someone's leaving decides has no frame of its own.
    latencies = [
        1000 * (receive_time - send_times[event["t"]])
        for event, receive_time in test.parse_messages(b"action/")
        if event["t"] in send_times
    ]
    ms, (last, _) = compute_percentiles(latencies), test.parse_messages(b"health/")[-1]
    return (
        f"{len(latencies) / SUBSCRIBER_COUNT:g} events to each subscriber; p50 {ms.p50} ms, "
        f"p99 {ms.p99} ms; exit in {exit_seconds:.2f} s\n"
        f"  health: p99 {last['latency_ms']['p99']} ms, {last['dropped']} dropped, {last['state']}"
    )


SCENARIOS = {
    "plain": {"speed": 1, "inject_faults": False},
    # Stalled subscribers, a frozen broker, a full disk under the log, and invalid input.
    "faults": {"speed": 1, "inject_faults": True},
    "tenfold": {"speed": 10, "inject_faults": False},
}

if __name__ == "__main__":
    gc.disable()  # This process's pauses must not count as the daemon's.
    for name in sys.argv[2:] or SCENARIOS:
        print(
            f"{name}: {measure_latency(float((sys.argv[1:] or [60])[0]), **SCENARIOS[name])}",
            flush=True,
        )
