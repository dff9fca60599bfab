"""Reloading the configuration of a running daemon."""

import logging
import os
import shutil

import pytest
import zmq
from msgspec.structs import replace

from daemon_helpers import (
    ANY_PORT,
    QueueSource,
    detect_events,
    make_config,
    make_frames,
    receive_messages,
    summarize_events,
    wait_for_health,
    wait_for_message,
    wait_until,
    write_config,
)
from kinedge import KinedgeError, Subscriber
from kinedge.model.file import STARTER_MODEL
from kinedge.service.config import load_config
from kinedge.service.runner import run_in_background

pytestmark = pytest.mark.usefixtures("fast_heartbeat")


def test_reload_swaps_the_model_and_refuses_a_damaged_one(tmp_path):
    model_path = shutil.copy(STARTER_MODEL, tmp_path / "second.kinedge")
    (tmp_path / "bad.kinedge").write_bytes(b"not a model")
    source, notices = QueueSource(), []
    with (
        run_in_background(make_config(), source) as daemon,
        Subscriber(daemon.endpoint, topics="", on_notice=notices.append) as subscriber,
    ):
        daemon.reload(lambda: make_config(model=str(model_path), sensitivity={"*": 0.6}))
        wait_for_message(subscriber, "health", lambda message: "second" in message.model)
        daemon.reload(lambda: make_config(model=str(tmp_path / "bad.kinedge")))
        report = wait_for_health(subscriber, "reload refused")
        assert "bad.kinedge" in report.state
        assert "second" in report.model
        source.put_frames(make_frames())
        expected = detect_events(make_frames(), sensitivity=0.6)
        assert summarize_events(receive_messages(subscriber, len(expected))) == summarize_events(
            expected
        )
    assert [notice for notice in notices if hasattr(notice, "missed")] == []


def test_reload_with_a_busy_port_changes_nothing(create_socket):
    blocker = create_socket(zmq.PUB)
    busy_endpoint = f"tcp://127.0.0.1:{blocker.bind_to_random_port('tcp://127.0.0.1')}"
    with (
        run_in_background(make_config(), QueueSource()) as daemon,
        Subscriber(daemon.endpoint, topics="") as subscriber,
    ):
        endpoint = daemon.endpoint
        daemon.reload(lambda: make_config(bind=busy_endpoint, device="elsewhere"))
        assert wait_for_health(subscriber, "already in use").device != "elsewhere"
        assert daemon.endpoint == endpoint


def test_reload_keeps_an_action_in_progress():
    expected = detect_events(make_frames())
    frames = list(make_frames())
    split_index = next(
        index for index, frame in enumerate(frames) if frame.t >= expected[0].end - 0.2
    )
    source = QueueSource(frames[:split_index])
    with (
        run_in_background(make_config(), source) as daemon,
        Subscriber(daemon.endpoint, topics="") as subscriber,
    ):
        recognizer = daemon.components.recognizer
        daemon.reload(lambda: replace(make_config(), budget_ms=50_000))
        wait_until(lambda: daemon.components.config.budget_ms == 50_000)
        source.put_frames(frames[split_index:])
        assert daemon.components.recognizer is recognizer
        assert receive_messages(subscriber, 1)[0].label == expected[0].label


@pytest.mark.parametrize(
    ("settings", "expected_text"),
    [
        ({"model": "~no-such-user/g.kinedge"}, "`model` is '~no-such-user/g.kinedge'"),
        ({"keys": "a\0b"}, "null character"),
        ({"source": "absent.csv"}, "absent.csv: can't be read"),
        ({"disabled_labels": ["clpa"]}, "'clpa'"),
    ],
)
def test_invalid_setting_is_refused_until_it_is_corrected(tmp_path, settings, expected_text):
    path = write_config(tmp_path / "k.toml", bind=ANY_PORT, **settings)
    with (
        run_in_background(make_config(), QueueSource()) as daemon,
        Subscriber(daemon.endpoint, topics="health/") as subscriber,
    ):
        daemon.reload(lambda: load_config(path))
        assert expected_text in wait_for_health(subscriber, "reload refused").state
        daemon.reload(make_config)
        wait_for_message(subscriber, "health", lambda health: "refused" not in health.state)


@pytest.mark.parametrize(
    "error", [RecursionError("deep"), KinedgeError(os.fsdecode(b"caf\xe9.toml: deep"))]
)
def test_unexpected_error_in_a_reload_does_not_stop_the_daemon(error, caplog):
    # pytest-xdist's worker crashes on a report whose captured log contains a surrogate.
    caplog.set_level(logging.ERROR, "kinedge")

    def raise_error():
        raise error

    with (
        run_in_background(make_config(), QueueSource()) as daemon,
        Subscriber(daemon.endpoint, topics="health/") as subscriber,
    ):
        daemon.reload(raise_error)
        assert "deep" in wait_for_health(subscriber, "reload refused").state


def test_source_that_cannot_be_restored_is_retried(tmp_path, recording_path):
    path = shutil.copy(recording_path, tmp_path / "first.csv")
    (tmp_path / "second.csv").write_text("not a recording")
    with (
        run_in_background(make_config(source=str(path))) as daemon,
        Subscriber(daemon.endpoint, topics="") as subscriber,
    ):
        path.unlink()
        daemon.reload(lambda: make_config(source=str(tmp_path / "second.csv")))
        assert "first.csv" in wait_for_health(subscriber, "can't restore").state
        shutil.copy(recording_path, tmp_path / "copy").rename(path)
        health = wait_for_message(subscriber, "health", lambda health: health.fps)
        assert "can't restore" not in health.state
