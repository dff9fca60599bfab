"""The daemon in a thread, over real sockets."""

import json
import time
from itertools import cycle, groupby

import pytest
import zmq

from daemon_helpers import (
    TIMEOUT_SECONDS,
    QueueSource,
    detect_events,
    find_free_port,
    make_config,
    make_frames,
    receive_messages,
    summarize_events,
    wait_for_health,
    wait_for_message,
)
from kinedge import Frame, KinedgeError, Subscriber
from kinedge.performer import Performer, Step
from kinedge.service.runner import run_in_background
from kinedge.sources.base import Source, TimestampedFrame
from kinedge.sources.playback import RecordingSource

pytestmark = pytest.mark.usefixtures("fast_heartbeat")

ENVELOPE = {"v", "device", "run", "seq", "time"}
FIELDS = {
    "action": {"label", "score", "person", "position", "start", "end", "t", "latency_ms"},
    "activity": {"person", "label", "score", "since"},
    "presence": {"people"},
    "posture": {"person", "posture", "since"},
    "health": {
        "state",
        "fps",
        "latency_ms",
        "budget_ms",
        "shed",
        "dropped",
        "model",
        "published",
        "tracking",
    },
}


def collect_messages(source, create_socket):
    with run_in_background(make_config(device="hall"), source) as daemon:
        subscriber = create_socket(zmq.SUB, subscribe=b"")
        subscriber.connect(daemon.endpoint)
        assert daemon.finished.wait(TIMEOUT_SECONDS)
    messages = []
    while subscriber.poll(300):
        topic, body = subscriber.recv_multipart()
        messages.append((topic.decode(), json.loads(body)))
    return messages


def test_every_topic_has_its_fields_and_consecutive_seq(create_socket):
    start_time = time.time()
    messages = collect_messages(RecordingSource(make_frames(), 0), create_socket)
    assert {topic.partition("/")[0] for topic, _ in messages} == FIELDS.keys()
    for topic, message in messages:
        assert message.keys() == ENVELOPE | FIELDS[topic.partition("/")[0]]
        assert (message["v"], message["device"]) == (1, "hall")
        assert start_time <= message["time"] <= time.time()
    for topic in {topic for topic, _ in messages}:
        counts = [message["seq"] for entry, message in messages if entry == topic]
        assert counts == list(range(1, len(counts) + 1))


def test_file_source_loses_no_message_to_a_slow_subscriber(create_socket):
    pose = next(iter(make_frames())).people[0]
    frames = [Frame(2.0 * person, {person: pose}) for person in range(2500)]
    messages = collect_messages(RecordingSource(frames, 0), create_socket)
    person_ids = [entry["person"] for _, message in messages for entry in message.get("people", ())]
    assert [person for person, _ in groupby(person_ids)] == list(range(2500))


def test_activity_change_is_published_immediately(create_socket):
    walk = Performer().perform(["idle", Step("walk", 8), Step("idle", 4)]).recording
    messages = collect_messages(RecordingSource(walk, 0), create_socket)
    labels = [message["label"] for topic, message in messages if topic == "activity/"]
    assert [label for label, _ in groupby(labels)][:2] == ["none", "walk"]


def receive_until_health(subscriber, expected_text):
    """Return the messages up to and including the first health that has `expected_text`."""
    messages = []
    while not messages or expected_text not in getattr(messages[-1], "state", ""):
        messages.append(subscriber.receive(TIMEOUT_SECONDS))
        assert messages[-1]
    return messages


def test_dead_source_is_not_published_as_an_empty_room():
    source = QueueSource(list(make_frames())[:5])
    with (
        run_in_background(make_config(), source) as daemon,
        Subscriber(daemon.endpoint, topics="") as subscriber,
    ):
        *messages, health = receive_until_health(subscriber, "no frames")
        presences = [message for message in messages if message.kind == "presence"]
        assert presences
        assert all(presence.people for presence in presences)
        assert not health.tracking
        assert [message.kind for message in receive_until_health(subscriber, "no frames")] == [
            "health"
        ]
        source.put_frames([Frame(9.0, {})])
        assert wait_for_message(subscriber, "presence").people == []


def test_camera_with_a_fault_is_not_published_as_an_empty_room():
    source = QueueSource([*list(make_frames())[:5], *(Frame(1 + n / 30, {}) for n in range(90))])
    source.fault = "too dark"
    with (
        run_in_background(make_config(), source) as daemon,
        Subscriber(daemon.endpoint, topics="") as subscriber,
    ):
        *messages, health = receive_until_health(subscriber, "too dark")
    assert {len(message.people) for message in messages if message.kind == "presence"} == {1}
    assert not health.tracking


def test_wall_clock_jumps_affect_only_the_time_field(monkeypatch):
    expected = detect_events(make_frames())
    wall_times = cycle([0.0, 2e9, 1e9])
    monkeypatch.setattr("kinedge.service.pipeline.time", lambda: next(wall_times))
    with (
        run_in_background(make_config(), QueueSource(make_frames())) as daemon,
        Subscriber(daemon.endpoint) as subscriber,
    ):
        received = receive_messages(subscriber, len(expected))
    assert summarize_events(received) == summarize_events(expected)
    assert all(0 <= event.latency_ms < 1000 * TIMEOUT_SECONDS for event in received)


def test_source_clock_jumps_give_the_same_events():
    year_seconds = 365 * 86400
    later = [Frame(frame.t + year_seconds, frame.people) for frame in make_frames()]
    expected = detect_events(make_frames())
    source = QueueSource([*make_frames(), *later, *make_frames()])
    with (
        run_in_background(make_config(), source) as daemon,
        Subscriber(daemon.endpoint) as subscriber,
    ):
        received = receive_messages(subscriber, 3 * len(expected))
    assert [
        (entry.label, entry.score, round(entry.t % year_seconds, 4)) for entry in received
    ] == 3 * [(entry.label, entry.score, round(entry.t, 4)) for entry in expected]


def test_events_are_unchanged_when_two_frames_in_three_are_dropped():
    assert [event.label for event in detect_events(list(make_frames())[::3])] == [
        event.label for event in detect_events(make_frames())
    ]


class SlowSource(Source):
    """Each frame is already `latencies_seconds[level]` old when it is read."""

    degradation_levels = ("search less often", "follow at most 1")
    level = 0

    def __init__(self, latencies_seconds):
        self.latencies_seconds = latencies_seconds

    def read(self, timeout_seconds):
        time.sleep(0.01)
        return TimestampedFrame(
            Frame(time.monotonic(), {}), time.monotonic() - self.latencies_seconds[self.level]
        )

    def set_degradation_level(self, level):
        self.level = level


def test_load_is_shed_reported_and_restored():
    camera = SlowSource([30, 20, 0])
    with (
        run_in_background(make_config(budget_ms=10_000), camera) as daemon,
        Subscriber(daemon.endpoint, topics="health/") as subscriber,
    ):
        report = wait_for_message(subscriber, "health", lambda message: len(message.shed) == 2)
        assert report.state == "over budget; shedding work: search less often, follow at most 1"
        assert report.latency_ms.p99 >= 20_000
        camera.latencies_seconds = [0, 0, 0]
        assert (
            wait_for_message(subscriber, "health", lambda message: message.state == "ok").shed == []
        )
        assert camera.level == 0


def test_stalled_subscriber_blocks_neither_other_subscribers_nor_shutdown(create_socket):
    skeleton_endpoint = f"tcp://127.0.0.1:{find_free_port()}"
    pose = next(iter(make_frames())).people[0]
    # Long ids make large messages, which fill the kernel's buffers as well as ZeroMQ's.
    large_frames = [Frame(2.0 * n - 9000, {f"{n:05000}": pose}) for n in range(1500)]
    expected, source = detect_events(make_frames()), QueueSource()
    with run_in_background(make_config(skeleton_bind=skeleton_endpoint), source) as daemon:
        for endpoint in (daemon.endpoint, skeleton_endpoint):
            stalled = create_socket(zmq.SUB, subscribe=b"", rcvhwm=1, rcvbuf=1024)
            stalled.connect(endpoint)
        with Subscriber(daemon.endpoint, topics=["action/", "health/"]) as subscriber:
            wait_for_health(subscriber, "")
            source.put_frames([*large_frames, *make_frames()])
            assert summarize_events(
                receive_messages(subscriber, len(expected))
            ) == summarize_events(expected)
        daemon.stop()
        assert daemon.finished.wait(10)


def test_ipc_socket_is_private_and_not_taken_over(tmp_path):
    endpoint = f"ipc://{tmp_path}/s"
    with (
        run_in_background(make_config(bind=endpoint), QueueSource(make_frames())),
        Subscriber(endpoint) as subscriber,
    ):
        assert receive_messages(subscriber, 1)
        assert (tmp_path / "s").stat().st_mode & 0o777 == 0o660
        with (
            pytest.raises(KinedgeError, match="already in use"),
            run_in_background(make_config(bind=endpoint)),
        ):
            pass


def test_ipc_bind_does_not_replace_a_file(tmp_path):
    (tmp_path / "notes").write_text("mine")
    with (
        pytest.raises(KinedgeError, match="a file is there"),
        run_in_background(make_config(bind=f"ipc://{tmp_path}/notes")),
    ):
        pass
    assert (tmp_path / "notes").read_text() == "mine"
