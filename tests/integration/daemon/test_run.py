"""`kinedge run` and `kinedge listen`, as processes."""

import json
import os
import signal
import socket
import time
from pathlib import Path

import pytest
import zmq

from cli_helpers import get_error_output, parse_json_lines, require_dependency, run_command
from daemon_helpers import (
    ANY_PORT,
    TIMEOUT_SECONDS,
    detect_events,
    find_free_port,
    receive_messages,
    start_daemon_process,
    start_process,
    summarize_events,
    wait_for_health,
    wait_for_message,
    write_config,
)
from kinedge import Subscriber, read_recording
from kinedge.model.file import STARTER_MODEL

FULL_SPEED_OPTIONS = ("--speed", 0, "--wait-for-subscriber")


def test_plain_subscriber_receives_the_events_of_spot(public_dataset, create_socket):
    streams = sorted(public_dataset("msrc12").rglob("*.csv"), key=lambda file: file.stat().st_size)
    options = ("--sensitivity", 1)  # the starter model knows other gestures than these
    spotted = parse_json_lines(
        run_command("kinedge", "spot", STARTER_MODEL, *streams[-8:], "--json", *options)
    )
    stream = spotted[0]["file"]
    fields = ("label", "score", "person", "start", "end", "t")
    with start_daemon_process("--source", stream, *FULL_SPEED_OPTIONS, *options) as daemon:
        subscriber = create_socket(zmq.SUB, subscribe=b"action/")
        subscriber.connect(daemon.endpoint)
        assert daemon.wait(TIMEOUT_SECONDS) == 0
    received = []
    while subscriber.poll(500):
        topic, body = subscriber.recv_multipart()
        received.append(json.loads(body))
        assert topic.decode() == f"action/{received[-1]['label']}/"
    assert [[event[field] for field in fields] for event in received] == [
        [event[field] for field in fields] for event in spotted if event["file"] == stream
    ]


@pytest.mark.parametrize("as_json", [True, False])
def test_listen_prints_each_action(recording_path, as_json):
    expected = [event.label for event in detect_events(read_recording(recording_path))]
    with (
        start_daemon_process("--source", recording_path, *FULL_SPEED_OPTIONS) as daemon,
        start_process("listen", daemon.endpoint, *["--json"] * as_json) as listener,
    ):
        if as_json:
            labels = [json.loads(listener.stdout.readline())["label"] for _ in expected]
        else:
            actions = (line.split() for line in listener.stdout if " action " in line)
            labels = [next(actions)[2] for _ in expected]
        listener.send_signal(signal.SIGINT)
        assert (labels, listener.wait(TIMEOUT_SECONDS), daemon.wait(TIMEOUT_SECONDS)) == (
            expected,
            0,
            0,
        )


def test_busy_port_exits_with_one_message(recording_path):
    with socket.create_server(("127.0.0.1", 0)) as blocker:
        endpoint = f"tcp://127.0.0.1:{blocker.getsockname()[1]}"
        result = run_command("kinedge", "run", "--source", recording_path, "--bind", endpoint)
    [message] = get_error_output(result).splitlines()
    assert f"{endpoint} is already in use" in message
    assert result.returncode == 1


def test_invalid_config_exits_with_status_78():
    result = run_command("kinedge", "run", "--source", "nonsense", "--bind", ANY_PORT)
    assert "is not a source" in get_error_output(result)
    assert result.returncode == 78


def test_sighup_reloads_and_systemd_is_notified_of_each_stage(tmp_path):
    config = write_config(tmp_path / "k.toml", source="performer", device="hall")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(tmp_path / "notify"))
        systemd.settimeout(TIMEOUT_SECONDS)
        environment = os.environ | {"NOTIFY_SOCKET": systemd.getsockname()}
        with (
            start_daemon_process("--config", config, env=environment) as daemon,
            Subscriber(daemon.endpoint, topics="health/") as subscriber,
        ):
            before = wait_for_message(subscriber, "health")
            write_config(config, source="performer", device="porch")
            daemon.send_signal(signal.SIGHUP)
            after = wait_for_message(
                subscriber, "health", lambda message: message.device == "porch"
            )
            daemon.terminate()
            assert daemon.wait(TIMEOUT_SECONDS) == 0
        notifications = list(iter(lambda: systemd.recv(1000).decode(), "STOPPING=1"))
    assert after.run == before.run
    assert notifications[0] == "READY=1"
    assert notifications[1].startswith("WATCHDOG=1\nSTATUS=")


def test_full_disk_does_not_stop_the_daemon(recording_path, tmp_path):
    require_dependency(Path("/dev/full").exists(), "/dev/full")
    endpoint = f"ipc://{tmp_path}/s"
    expected = detect_events(read_recording(recording_path))
    arguments = ("run", "--source", recording_path, "--bind", endpoint, *FULL_SPEED_OPTIONS)
    with (
        Path("/dev/full").open("w") as full,
        start_process(*arguments, stdout=full, stderr=full) as daemon,
        Subscriber(endpoint, topics="") as subscriber,
    ):
        assert summarize_events(receive_messages(subscriber, len(expected))) == summarize_events(
            expected
        )
        wait_for_health(subscriber, "")
        assert daemon.wait(TIMEOUT_SECONDS) == 0


def test_file_plays_at_the_requested_speed(recording_path):
    seconds = read_recording(recording_path).times[-1] / 10
    with start_daemon_process(
        "--source", recording_path, "--speed", 10, "--wait-for-subscriber"
    ) as daemon:
        start_time = time.monotonic()
        with Subscriber(daemon.endpoint):
            assert daemon.wait(TIMEOUT_SECONDS) == 0
    assert time.monotonic() - start_time >= seconds


def test_bench_reports_each_stage_and_a_budget_above_them():
    arguments = ("bench", "--source", "performer", "--seconds", 1.5, "--json")
    *stages, summary = parse_json_lines(run_command("kinedge", *arguments))
    assert {stage["stage"] for stage in stages} == {"source", "recognition", "publication"}
    assert summary["budget_ms"] > max(stage["p99_ms"] for stage in stages) > 0
    assert summary["source_measured"]


@pytest.mark.parametrize("name", ["absent.csv", "absent.oni", "absent.mp4", "invalid.csv"])
def test_check_rejects_a_missing_or_invalid_source_file(tmp_path, name):
    (tmp_path / "invalid.csv").write_text("not a recording")
    result = run_command("kinedge", "run", "--check", "--source", tmp_path / name)
    assert name in get_error_output(result)


def test_check_accepts_a_valid_source_file(recording_path):
    assert run_command("kinedge", "run", "--check", "--source", recording_path).returncode == 0


def test_rtsp_password_is_in_no_log_line_or_message(pose_models, tmp_path):
    def build_url(port):
        return f"rtsp://ann:hunter2@127.0.0.1:{port}/live?password=hunter2"

    config = write_config(tmp_path / "k.toml", source=build_url(find_free_port()))
    with (
        start_daemon_process("--config", config) as daemon,
        Subscriber(daemon.endpoint, topics="health/") as subscriber,
    ):
        health = wait_for_message(
            subscriber, "health", lambda m: m.state not in ("ok", "no frames")
        )
        texts = [health.state]
        write_config(config, source=build_url("port"))
        daemon.send_signal(signal.SIGHUP)
        texts.append(wait_for_health(subscriber, "reload refused").state)
        daemon.terminate()
        texts += [daemon.startup_log, daemon.stderr.read()]
    assert "from rtsp://127.0.0.1:" in daemon.startup_log
    assert "hunter2" not in " ".join(texts)
