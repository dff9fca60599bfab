import json
import os
import shutil
import subprocess
from collections import Counter
from contextlib import contextmanager

import pytest

from cli_helpers import ROOT, require_dependency, start_script_without_kinedge
from daemon_helpers import find_free_port
from kinedge import Recognizer, Subscriber
from kinedge.performer import Performer
from kinedge.service.config import Config
from kinedge.service.runner import run_in_background
from kinedge.sources.playback import RecordingSource

EXAMPLES = ROOT / "examples"
FAKES = ROOT / "tests" / "fakes"


@pytest.fixture(scope="module")
def recording():
    moves = ["high_wave", "side_kick", "bend", "two_hand_wave"]
    return Performer().perform(["idle", *moves * 2, "idle"]).recording


@pytest.fixture(scope="module")
def expected_labels(recording):
    recognizer = Recognizer()
    events = [event for frame in recording for event in recognizer.push(frame)]
    assert len({event.label for event in events}) >= 2
    return [event.label for event in events]


@pytest.fixture
def endpoint(recording):
    """A daemon that plays `recording` at full speed, once it has a subscriber."""
    config = Config(bind="tcp://127.0.0.1:*")
    with run_in_background(config, RecordingSource(recording, 0)) as daemon:
        yield daemon.endpoint


@contextmanager
def kill_on_exit(process):
    with process:
        try:
            yield process
        finally:
            process.kill()


def compile_c(*arguments):
    require_dependency(shutil.which("cc"), "a C compiler")
    subprocess.run(["cc", *arguments], check=True)


def test_count_actions_counts_each_label(endpoint, expected_labels):
    counts = Counter()
    process = start_script_without_kinedge(EXAMPLES / "count_actions.py", endpoint)
    with kill_on_exit(process):
        for label in expected_labels:
            counts[label] += 1
            assert process.stdout.readline() == f"person 0: {label} number {counts[label]}\n"


@pytest.mark.parametrize("is_filtered", [False, True])
def test_c_subscriber_prints_its_topic(endpoint, expected_labels, tmp_path, is_filtered):
    require_dependency(shutil.which("cc"), "a C compiler")
    probe = subprocess.run(["cc", "-E", "-"], input=b"#include <zmq.h>", capture_output=True)
    require_dependency(probe.returncode == 0, "libzmq3-dev")
    command = [tmp_path / "subscriber", endpoint]
    warnings = ["-std=c99", "-Wall", "-Wextra", "-Werror"]
    compile_c(*warnings, EXAMPLES / "subscriber.c", "-o", command[0], "-lzmq")
    if is_filtered:
        command.append(f"action/{expected_labels[-1]}/")
        expected_labels = [label for label in expected_labels if label == expected_labels[-1]]

    with kill_on_exit(subprocess.Popen(command, stdout=subprocess.PIPE, text=True)) as process:
        for label in expected_labels:
            topic, body = process.stdout.readline().split("\t")
            assert (topic, json.loads(body)["label"]) == (f"action/{label}/", label)


def test_ros2_bridge_forwards_actions_and_exits_cleanly_on_sigterm(endpoint, expected_labels):
    environment = os.environ | {"PYTHONPATH": str(FAKES / "ros2"), "ROS_ENDPOINT": endpoint}
    process = start_script_without_kinedge(EXAMPLES / "ros2_bridge.py", env=environment)
    with kill_on_exit(process):
        messages = (line.split(" ", 1) for line in process.stdout)
        labels = (json.loads(body)["label"] for name, body in messages if name == "kinedge/action")
        assert [next(labels) for _ in expected_labels] == expected_labels
        process.terminate()
        _, stderr_text = process.communicate(timeout=60)
        assert (process.returncode, stderr_text) == (0, "")


def test_nite2_sender_reads_every_user(tmp_path):
    compile_c("-shared", "-fPIC", FAKES / "nite2.c", "-o", tmp_path / "libNiTE2.so")
    shutil.copy(tmp_path / "libNiTE2.so", tmp_path / "libOpenNI2.so")
    endpoint = f"tcp://127.0.0.1:{find_free_port()}"
    process = start_script_without_kinedge(
        *(EXAMPLES / "nite2_sender.py", "--flip", "--bind", endpoint),
        env=os.environ | {"LD_LIBRARY_PATH": str(tmp_path)},
    )
    with kill_on_exit(process), Subscriber(endpoint, topics="skeleton/") as subscriber:
        subscriber.receive(60)  # In the first frame, nobody is tracked yet.
        message = subscriber.receive(60)
    assert message.t == 1.5
    assert {user.person: user.joints["left_shoulder"] for user in message.people} == {
        user_id: (-user_id, 0.2, 3.0) for user_id in (1, 2, 3)
    }
