"""Runs the tutorial's commands as they are written, on real videos and a simulated webcam."""

import os
import re
import shlex
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import urlopen

import pytest

from cli_helpers import (
    ROOT,
    build_command_line,
    extract_code_blocks,
    require_dependency,
    run_command,
)
from kinedge.messaging.messages import DEFAULT_ENDPOINT
from vision_fixtures import get_data_path, read_video_images

TRAIN, SPOT, RUN, LISTEN, INSTALL = map(shlex.split, extract_code_blocks("tutorial.md", "sh"))
DIRECTORY_LAYOUT, LISTEN_OUTPUT = extract_code_blocks("tutorial.md", "text")
(VIEW_URL,) = re.findall("<(http://.*?)>", (ROOT / "docs/tutorial.md").read_text(encoding="utf-8"))
ACTION_LINE = re.compile(r"\S+  action +(\w+)  \(person \d+, score [01]\.\d\d\)")

UTD_ACTION_BY_LABEL = {"wave": 3, "clap": 4, "squat": 27, "none": 19}
UTD_SUBJECT_BY_NAME = {"ada": 1, "bo": 2}
TEST_VIDEO = "labelled_videos/gestures/a27_s6_t1.mp4"  # A third person squats.


@pytest.fixture(scope="module")
def directory(tmp_path_factory, pose_models):
    directory = tmp_path_factory.mktemp("tutorial")
    assert {Path(name).parts[0] for name in DIRECTORY_LAYOUT.split()[1:]} == {*UTD_ACTION_BY_LABEL}
    for label, action in UTD_ACTION_BY_LABEL.items():
        for name, subject in UTD_SUBJECT_BY_NAME.items():
            path = directory / "gestures" / label / name / "1.mp4"
            path.parent.mkdir(parents=True)
            shutil.copy(
                get_data_path(f"labelled_videos/gestures/a{action}_s{subject}_t1.mp4"), path
            )
    shutil.copy(get_data_path(TEST_VIDEO), directory / "test.mp4")
    result = run_command(*TRAIN, "--batches", "300", cwd=directory)
    assert result.returncode == 0, result.stderr
    return directory


@contextmanager
def run_until_interrupted(command, directory):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8"}
    with subprocess.Popen(build_command_line(*command), cwd=directory, **pipes) as process:
        try:
            yield process.stdout
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == 0
        finally:
            process.kill()


def is_port_free(url):
    try:
        socket.create_server(("127.0.0.1", urlsplit(url).port)).close()
    except OSError:
        return False
    return True


def test_spot_finds_a_new_persons_gesture(directory):
    _header, *rows = run_command(*SPOT, cwd=directory).stdout.splitlines()
    assert [row.split()[1] for row in rows] == ["squat"]


@pytest.mark.skipif(os.name != "posix", reason="sends Ctrl-C as a signal")
def test_listen_prints_the_gesture_from_the_webcam(directory, webcam):
    ports_are_free = is_port_free(DEFAULT_ENDPOINT) and is_port_free(VIEW_URL)
    require_dependency(ports_are_free, "the default ports to be free")
    assert all(map(ACTION_LINE.fullmatch, LISTEN_OUTPUT.splitlines()))
    # The video has 15 frames a second, and the webcam 30.
    webcam.set_images([image for image in read_video_images(TEST_VIDEO) for _ in range(2)])
    run = [webcam.source if word == "webcam" else word for word in RUN]

    with run_until_interrupted(run, directory) as log_lines:
        assert any("Publishing on" in line for line in log_lines)
        with run_until_interrupted(LISTEN, directory) as lines, urlopen(VIEW_URL) as page:
            assert "squat" in (match[1] for line in lines if (match := ACTION_LINE.match(line)))
            assert b"kinedge" in page.read()


@pytest.mark.skipif(sys.platform != "linux", reason="installs a systemd service")
def test_model_is_installed_into_a_system_image(directory, tmp_path):
    _sudo, program, *arguments = INSTALL
    result = run_command(Path(program).name, *arguments, "--root", tmp_path, cwd=directory)
    assert result.returncode == 0, result.stderr
    installed_model = (tmp_path / "etc/kinedge/model.kinedge").read_bytes()
    assert installed_model == (directory / "gestures.kinedge").read_bytes()
