"""Postures and falls, from the performer to ZeroMQ, MQTT and the history."""

import json
import signal
from functools import cache
from itertools import groupby

import pytest

from daemon_helpers import (
    TIMEOUT_SECONDS,
    QueueSource,
    make_config,
    wait_for_health,
    wait_for_message,
    wait_until,
)
from kinedge import Frame, Subscriber
from kinedge.history.config import HistoryConfig
from kinedge.history.store import HistoryStore
from kinedge.outputs.mqtt_config import MqttConfig
from kinedge.performer import Performer, Step
from kinedge.service.config import FallConfig
from kinedge.service.runner import run_in_background
from kinedge.sources.playback import RecordingSource

pytestmark = pytest.mark.usefixtures("fast_heartbeat")

DOWN_TIME_SECONDS = 6


@cache
def make_fall_frames():
    """Someone stands, falls at 3 s, is down at `DOWN_TIME_SECONDS`, and gets up."""
    script = [Step("idle", 3, pause=0), Step("fall", 10), Step("idle", 4)]
    return list(Performer().perform(script).recording)


def get_frames_until_down():
    return [frame for frame in make_fall_frames() if frame.t < DOWN_TIME_SECONDS]


def get_frames_from_down():
    return [frame for frame in make_fall_frames() if frame.t >= DOWN_TIME_SECONDS]


def play_file(frames, **settings):
    """Return every message of a run on `frames`, by kind."""
    with (
        run_in_background(make_config(**settings), RecordingSource(frames, 0)) as daemon,
        Subscriber(daemon.endpoint, topics="") as subscriber,
    ):
        assert daemon.finished.wait(TIMEOUT_SECONDS)
        messages = {}
        while message := subscriber.receive(0.3):
            messages.setdefault(message.kind, []).append(message)
    return messages


def list_changes(values):
    return [value for value, _ in groupby(values)]


def test_postures_and_fall_states_are_published_by_default_and_stored(tmp_path):
    messages = play_file(
        make_fall_frames(),
        falls=FallConfig(still_down_seconds=3),
        history=HistoryConfig(directory=str(tmp_path)),
    )
    falls = messages["fall"]
    assert list_changes(fall.state for fall in falls) == ["fallen", "still_down", "recovered"]
    assert {(fall.id, fall.person) for fall in falls} == {(1, 0)}
    assert [fall.seq for fall in falls] == list(range(1, len(falls) + 1))
    postures = [m.posture for m in messages["posture"] if m.posture in ("standing", "lying")]
    assert list_changes(postures) == ["standing", "lying", "standing"]
    with HistoryStore(tmp_path) as store:
        assert [entry.kind for entry in store.list_entries()].count("fall") == 1


def test_falls_can_be_disabled():
    messages = play_file(make_fall_frames(), falls=FallConfig(enabled=False))
    assert "posture" in messages
    assert "fall" not in messages


def test_person_whom_the_tracker_lost_on_the_floor_is_still_present():
    empty_frames = [Frame(DOWN_TIME_SECONDS + index / 30, {}) for index in range(300)]
    messages = play_file([*get_frames_until_down(), *empty_frames])
    assert all(message.people for message in messages["presence"])
    assert messages["fall"][-1].state == "fallen"


def test_fall_outlasts_a_dead_source_and_a_reload_and_reaches_a_late_subscriber():
    source = QueueSource(get_frames_until_down())
    with run_in_background(make_config(), source) as daemon:
        with Subscriber(daemon.endpoint, topics="health/") as first_subscriber:
            wait_for_health(first_subscriber, "no frames")
        with Subscriber(daemon.endpoint, topics="fall/") as subscriber:
            assert wait_for_message(subscriber, "fall").state == "fallen"
            falls = FallConfig(still_down_seconds=4)
            daemon.reload(lambda: make_config(sensitivity=0.6, falls=falls))
            wait_for_message(subscriber, "fall", lambda fall: fall.state == "still_down")
            source.put_frames(get_frames_from_down())
            fall = wait_for_message(subscriber, "fall", lambda fall: fall.state == "recovered")
    assert fall.id == 1


def test_open_fall_reaches_a_broker_that_was_unavailable(broker):
    source = QueueSource(get_frames_until_down())
    config = make_config(device="hall", mqtt=MqttConfig(port=broker.port))
    with (
        run_in_background(config, source) as daemon,
        Subscriber(daemon.endpoint, topics="fall/") as subscriber,
    ):
        wait_for_message(subscriber, "fall")
        broker.start()
        log = broker.subscribe_all()
        wait_until(lambda: "kinedge/hall/fall" in log and "kinedge/hall/summary" in log)
        assert json.loads(log["kinedge/hall/fall"])["state"] == "fallen"
        assert json.loads(log["kinedge/hall/summary"])["fall"] == "fallen"
        source.put_frames(get_frames_from_down())
        wait_until(lambda: json.loads(log["kinedge/hall/fall"])["state"] == "recovered")
        assert "kinedge/hall/posture" in log


def test_fall_that_ended_while_the_broker_was_frozen_is_delivered_late(broker):
    broker.start()
    log, source = broker.subscribe_all(), QueueSource()
    config = make_config(device="hall", mqtt=MqttConfig(port=broker.port))
    with (
        run_in_background(config, source) as daemon,
        Subscriber(daemon.endpoint, topics="") as subscriber,
    ):
        wait_until(lambda: "kinedge/hall/health" in log)
        broker.process.send_signal(signal.SIGSTOP)
        wait_for_health(subscriber, "does not answer")
        source.put_frames(make_fall_frames())
        wait_for_message(subscriber, "fall", lambda fall: fall.state == "recovered")
        broker.process.send_signal(signal.SIGCONT)
        wait_until(lambda: "kinedge/hall/fall" in log)
    assert json.loads(log["kinedge/hall/fall"])["state"] == "recovered"
