import os
import re
import select
import signal
import subprocess
import sys
import time

import psutil
import pytest

from cli_helpers import build_command_line, get_error_output, run_command
from kinedge.performer import Performer
from kinedge.skeletons.recording_file import write_recording
from vision_fixtures import read_basketball_video

MAX_RESIDENT_BYTES = 80e6


def test_piped_output_is_plain_lines_and_next_steps():
    result = run_command("kinedge", "demo", "--seconds", 9.5)
    assert (result.returncode, result.stderr) == (0, "")
    assert re.search(r"^(\w+) +\1 [01]\.\d\d", result.stdout, re.MULTILINE)
    assert re.search("Recognized [12] of [12] moves", result.stdout)
    assert "docs/tutorial.md" in result.stdout
    assert "\x1b" not in result.stdout


def test_file_source_prints_its_last_event_and_ends(tmp_path):
    write_recording(tmp_path / "bend.csv", Performer().perform(["idle", "bend"]).recording)
    result = run_command("kinedge", "demo", "--source", tmp_path / "bend.csv")
    assert (result.returncode, result.stderr) == (0, "")
    assert "1 person in view." in result.stdout
    assert "Recognized bend (1)." in result.stdout


@pytest.mark.parametrize(
    ("arguments", "expected_error"),
    [(["--seconds", -1], "--seconds"), (["--source", "absent.csv"], "absent.csv")],
)
def test_invalid_option_is_named(arguments, expected_error):
    assert expected_error in get_error_output(run_command("kinedge", "demo", *arguments))


@pytest.mark.skipif(sys.platform != "linux", reason="uses a pseudo-terminal and Linux's RSS")
@pytest.mark.parametrize(
    ("label", "stop_signal"), [(b"side_kick", signal.SIGINT), (b"high_wave", signal.SIGTERM)]
)
def test_animation_stays_under_80_mb_and_restores_screen(label, stop_signal):
    controller, terminal = os.openpty()
    environment = os.environ | {"TERM": "xterm", "PYTHONUTF8": "1", "COLUMNS": "80", "LINES": "24"}
    output = bytearray()

    def wait_for_output(text):
        deadline = time.monotonic() + 60
        while text not in output:
            assert time.monotonic() < deadline, output[-2000:]
            if select.select([controller], [], [], 0.1)[0]:
                output.extend(os.read(controller, 65536))

    command = build_command_line("kinedge", "demo", "--seconds", 90)
    with psutil.Popen(command, stdout=terminal, stderr=subprocess.PIPE, env=environment) as process:
        try:
            wait_for_output(label)
            resident_bytes = process.memory_info().rss
            process.send_signal(stop_signal)
            wait_for_output(b"docs/tutorial.md")
            assert (process.wait(30), process.stderr.read()) == (0, b"")
        finally:
            if process.poll() is None:
                process.kill()
            os.close(controller)
            os.close(terminal)
    animation, summary = output.decode().split("\x1b[?1049l")  # leaves the alternate screen
    assert re.search("[\u2801-\u28ff]", animation)
    assert "\x1b[?25h" in animation + summary  # shows the cursor
    assert "Recognized" in summary
    assert resident_bytes < MAX_RESIDENT_BYTES


def test_webcam_source_finds_the_person(webcam, pose_models):
    webcam.set_images([color for color, _ in read_basketball_video(1)])
    command = build_command_line("kinedge", "demo", "--source", webcam.source)
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert "1 person in view.\n" in process.stdout
        finally:
            process.send_signal(signal.SIGINT)
        assert "docs/tutorial.md" in process.stdout.read()
    assert process.returncode == 0


def test_unplugged_webcam_is_an_error(webcam, pose_models):
    webcam.set_state("unplugged")
    result = run_command("kinedge", "demo", "--source", webcam.source)
    assert webcam.source in get_error_output(result)
