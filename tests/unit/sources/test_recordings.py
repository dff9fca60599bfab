import json

import numpy as np
import pytest

from kinedge import Frame, KinedgeError, read_recording
from kinedge.cli.message_formatter import print_json
from kinedge.outputs.zeromq import build_skeleton_message
from kinedge.performer import Performer, together
from kinedge.sources.recordings import read_recordings
from synthetic_data import mask_joints, save_recording

RECORDING = together(
    Performer(person="ann").perform(["clap"]),
    Performer(person=2, position=(1, 3)).perform(["clap"]),
).recording


@pytest.fixture
def log_lines(capsys):
    """The lines that `kinedge listen --json` prints for `RECORDING`."""
    print_json(map(build_skeleton_message, RECORDING))
    return capsys.readouterr().out.splitlines()


@pytest.fixture
def read_log(tmp_path):
    def read_lines(lines, encoding="utf-8"):
        (tmp_path / "log.txt").write_text("\n".join(lines), encoding)
        return read_recording(tmp_path / "log.txt")

    return read_lines


def assert_equals_recording(actual):
    assert actual.people == RECORDING.people
    np.testing.assert_allclose(actual.times, RECORDING.times)
    np.testing.assert_allclose(actual.poses, RECORDING.poses, atol=1e-4)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_listen_output_is_read_back(read_log, log_lines, encoding):
    assert_equals_recording(read_log(log_lines, encoding))


def test_other_topics_and_a_truncated_last_line_are_skipped(read_log, log_lines):
    lines = ['{"topic": "health/", "state": "ok"}', "", *log_lines, log_lines[0][:70]]
    assert_equals_recording(read_log(lines))


def test_messages_with_one_time_are_merged(read_log, capsys):
    frames = (Frame(f.t, {person: pose}) for f in RECORDING for person, pose in f.people.items())
    print_json(map(build_skeleton_message, frames))
    assert_equals_recording(read_log(capsys.readouterr().out.splitlines()))


def test_time_going_back_is_rejected(read_log, log_lines):
    with pytest.raises(KinedgeError, match=r"log\.txt, line 3: time goes back"):
        read_log([*log_lines[:2], *log_lines])


def test_two_poses_with_one_time_and_person_are_rejected(read_log, log_lines):
    log_lines[1] = json.dumps(json.loads(log_lines[1]) | {"t": 0})
    with pytest.raises(KinedgeError, match="line 2: person 'ann' has a second pose"):
        read_log(log_lines)


def test_second_device_is_rejected(read_log, log_lines):
    log_lines[1] = json.dumps(json.loads(log_lines[1]) | {"device": "hall"})
    with pytest.raises(KinedgeError, match="line 2: is from a second device"):
        read_log(log_lines)


def test_log_without_skeletons_is_rejected(read_log):
    with pytest.raises(KinedgeError, match=r"no skeleton message.*--topic skeleton/"):
        read_log(['{"topic": "action/wave/", "t": 1}'])


def test_commands_reject_joints_that_give_no_usable_person(tmp_path):
    path = save_recording(tmp_path / "clip.csv", mask_joints(RECORDING, "left_shoulder"))
    with pytest.raises(KinedgeError, match=r"clip\.csv: no skeleton .*no left_shoulder"):
        list(read_recordings([path]))
