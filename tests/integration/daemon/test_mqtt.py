"""The MQTT output, against a real Mosquitto."""

import json
import re
import signal
from contextlib import contextmanager
from itertools import groupby

import jinja2
import pytest
from paho.mqtt.client import topic_matches_sub

from daemon_helpers import (
    QueueSource,
    detect_events,
    make_config,
    make_frames,
    receive_messages,
    start_daemon_process,
    summarize_events,
    wait_for_health,
    wait_for_message,
    wait_until,
)
from kinedge import Frame, Subscriber
from kinedge.outputs.mqtt_config import MqttConfig
from kinedge.service.runner import run_in_background

pytestmark = pytest.mark.usefixtures("fast_heartbeat")

AVAILABILITY = "kinedge/hall/availability"
HEALTH = "kinedge/hall/health"


@contextmanager
def run_device(port, source=None, device="hall"):
    """Yield a ZeroMQ subscriber to a daemon that also publishes to the broker at `port`."""
    config = make_config(device=device, mqtt=MqttConfig(port=port))
    with (
        run_in_background(config, source or QueueSource()) as daemon,
        Subscriber(daemon.endpoint, topics="") as subscriber,
    ):
        yield subscriber


def get_discovery(log):
    [payload] = [payload for topic, payload in log.copy().items() if topic.endswith("/config")]
    return json.loads(payload)


def render_entity(log, name):
    """Return the successive states that an entity's template renders from the logged messages."""
    environment = jinja2.Environment(undefined=jinja2.StrictUndefined)
    environment.filters["to_json"] = json.dumps
    entity = get_discovery(log)["components"][name]
    template = environment.from_string(entity["value_template"])
    states = [
        template.render(value_json=json.loads(payload))
        for topic, payload in list(log.history)
        if topic_matches_sub(entity["state_topic"], topic)
    ]
    return [state for state, _ in groupby(states)]


def list_action_topics(log):
    return [topic for topic, _ in list(log.history) if "/action/" in topic]


def wait_for_heartbeats(log, count=3):
    expected_count = len(log.get_payloads(HEALTH)) + count
    wait_until(lambda: len(log.get_payloads(HEALTH)) >= expected_count)


def test_discovery_is_retained_and_declares_entities_and_triggers(broker):
    broker.start()
    log, source = broker.subscribe_all(), QueueSource()
    labels = [event.label for event in detect_events(make_frames())]
    base_topic = "kinedge/hall%2F%231"
    with run_device(broker.port, source, device="hall/#1"):
        wait_until(lambda: log.get(f"{base_topic}/availability") == "online")
        source.put_frames(make_frames())
        wait_until(lambda: len(list_action_topics(log)) == len(labels))
        wait_until(lambda: f"{base_topic}/health" in log)
    wait_until(lambda: log[f"{base_topic}/availability"] == "offline")

    retained = broker.subscribe_all()
    wait_until(lambda: len(retained) == 2)
    [topic] = retained.keys() - {f"{base_topic}/availability"}
    assert re.fullmatch(r"homeassistant/device/[a-zA-Z0-9_-]+/config", topic)
    discovery = get_discovery(retained)
    assert discovery["device"]["identifiers"]
    assert discovery["origin"]["name"]
    assert discovery["availability_topic"] == f"{base_topic}/availability"
    components = discovery["components"].values()
    assert len({entity["unique_id"] for entity in components if "unique_id" in entity}) == 8
    triggers = {entry["topic"]: entry["subtype"] for entry in components if "subtype" in entry}
    assert [triggers[topic] for topic in list_action_topics(log)] == labels
    assert {json.loads(text)["event_type"] for text in render_entity(log, "action")} == set(labels)
    assert set(labels) <= set(discovery["components"]["action"]["event_types"])
    assert render_entity(log, "health")[-1] == json.loads(log[f"{base_topic}/health"])["state"]


def test_occupancy_is_on_then_unknown_with_a_dead_source_then_off(broker):
    broker.start()
    log, source = broker.subscribe_all(), QueueSource()
    with run_device(broker.port, source):
        wait_for_heartbeats(log, 2)
        source.put_frames(list(make_frames())[:5])
        wait_until(lambda: len(render_entity(log, "occupancy")) == 3)
        source.put_frames([Frame(9.0, {})])
        wait_until(lambda: len(render_entity(log, "occupancy")) >= 4)
    assert render_entity(log, "occupancy")[:4] == ["None", "ON", "None", "OFF"]
    assert render_entity(log, "people")[:4] == ["None", "1", "None", "0"]
    assert render_entity(log, "activity")[:4] == ["None", "none", "None", "none"]
    assert log["kinedge/hall/nearest_activity"] == "none"


def test_zeromq_is_unaffected_and_no_action_is_late_with_the_broker_absent_or_frozen(broker):
    expected, source = summarize_events(detect_events(make_frames())), QueueSource()
    with run_device(broker.port, source) as subscriber:

        def play_gestures():
            source.put_frames(make_frames())
            return summarize_events(receive_messages(subscriber, len(expected)))

        wait_for_health(subscriber, "can't reach the MQTT broker")
        assert play_gestures() == expected
        broker.start()
        log = broker.subscribe_all()
        wait_for_heartbeats(log)
        broker.process.send_signal(signal.SIGSTOP)
        assert play_gestures() == expected  # Before the freeze is detected.
        wait_for_health(subscriber, "the MQTT broker does not answer")
        assert play_gestures() == expected
        wait_for_health(subscriber, "no frames; the MQTT broker does not answer")
        broker.process.send_signal(signal.SIGCONT)
        wait_for_message(subscriber, "health", lambda health: "MQTT" not in health.state)
        wait_for_heartbeats(log)
        assert list_action_topics(log) == []
        assert play_gestures() == expected
        wait_until(lambda: len(list_action_topics(log)) == len(expected))
        broker.process.kill()
        wait_for_health(subscriber, "can't reach the MQTT broker")
        assert play_gestures() == expected


def test_killed_daemon_shows_as_offline(broker, tmp_path):
    broker.start()
    log = broker.subscribe_all()
    (tmp_path / "k.toml").write_text(f"device = 'hall'\n[mqtt]\nport = {broker.port}")
    with start_daemon_process("--config", tmp_path / "k.toml", "--source", "performer"):
        wait_until(lambda: log.get(AVAILABILITY) == "online")
    wait_until(lambda: log[AVAILABILITY] == "offline")


def test_device_is_online_after_a_break_that_the_broker_did_not_see(broker):
    broker.start()
    log, proxy = broker.subscribe_all(), broker.start_proxy()
    with run_device(proxy.port):
        wait_for_heartbeats(log)
        proxy.break_client_side()
        wait_until(lambda: proxy.connection_count == 2)
        wait_for_heartbeats(log)
        offline_count = log.get_payloads(AVAILABILITY).count("offline")
        proxy.time_out_broker_side(0)
        wait_for_heartbeats(log)
        assert log[AVAILABILITY] == "online"
        assert log.get_payloads(AVAILABILITY).count("offline") == offline_count


def test_late_will_of_a_previous_process_is_overwritten(broker, tmp_path):
    broker.start()
    log, proxy = broker.subscribe_all(), broker.start_proxy()
    (tmp_path / "k.toml").write_text(f"device = 'hall'\n[mqtt]\nport = {proxy.port}")
    with start_daemon_process("--config", tmp_path / "k.toml", "--source", "performer"):
        wait_until(lambda: log.get(AVAILABILITY) == "online")
    with run_device(broker.port):
        wait_for_heartbeats(log)
        assert "offline" not in log.get_payloads(AVAILABILITY)
        proxy.time_out_broker_side(0)
        wait_until(lambda: log.get_payloads(AVAILABILITY)[-2:] == ["offline", "online"])


def test_second_device_with_the_same_name_warns_and_waits(broker, monkeypatch):
    broker.start()
    log, second_source = broker.subscribe_all(), QueueSource()
    first_config = make_config(device="hall", mqtt=MqttConfig(port=broker.port))
    with run_in_background(first_config, QueueSource(), wait_for_subscriber=False) as first:
        wait_for_heartbeats(log)
        with run_device(broker.port, second_source) as second:
            second_run = wait_for_health(second, "same name, so this one publishes nothing").run
            wait_until(lambda: "the same name: set `device`" in json.loads(log[HEALTH])["state"])
            second_source.put_frames(make_frames())
            receive_messages(second, 1)
            wait_for_heartbeats(log)
            assert list_action_topics(log) == []
            assert not any(second_run in payload for payload in log.get_payloads(HEALTH))
            assert "offline" not in log.get_payloads(AVAILABILITY)

            monkeypatch.setattr("kinedge.outputs.mqtt_ownership.CONFLICT_TIMEOUT_SECONDS", 1)
            first.stop()
            wait_until(lambda: second_run in log[HEALTH])
            assert log[AVAILABILITY] == "online"


def test_waiting_for_a_subscriber_shows_in_health_and_uses_no_seq(broker):
    broker.start()
    log = broker.subscribe_all()
    config = make_config(device="hall", mqtt=MqttConfig(port=broker.port))
    with run_in_background(config, QueueSource()) as daemon:
        wait_for_heartbeats(log)
        health = json.loads(log[HEALTH])
        assert (health["state"], health["tracking"]) == ("waiting for a subscriber", False)
        with Subscriber(daemon.endpoint, topics="health/") as subscriber:
            assert wait_for_message(subscriber, "health").seq == 1
