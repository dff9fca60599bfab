import re
import signal
import time

import numpy as np
import pytest
import zmq

from cli_helpers import get_error_output, run_command
from daemon_helpers import TIMEOUT_SECONDS, start_process, wait_until
from kinedge import Frame, KinedgeError
from kinedge.cli.commands.record import record
from kinedge.messaging.messages import encode_message
from kinedge.outputs.zeromq import build_skeleton_message
from kinedge.performer import Performer, Step
from kinedge.skeletons.labels_file import read_labels
from kinedge.skeletons.recording_file import write_recording
from kinedge_export.datasets.loading import load_dataset

PERFORMER_OPTIONS = {"source": "performer", "speed": 0, "none_seconds": 4}


def run_record(directory, labels, subject, **options):
    """Run the command in this process, with `options` as its flags."""
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    record.main([str(directory), *labels, "--subject", subject, *flags], standalone_mode=False)


def test_session_writes_dataset_with_special_characters_in_labels(tmp_path):
    labels = ["<b>hi</b>", "a/b", "=1+1", "挥手", "[red]"]
    options = "--subject", "../Ann", "--takes", 2, "--source", "performer", "--speed", 0
    result = run_command("kinedge", "record", tmp_path / "new", *labels, *options)
    assert result.returncode == 0, result.stderr
    assert all(f"{label}, 2 takes" in result.stdout for label in labels)
    assert "Get ready, 1: in view at 2.8 m" in result.stdout
    dataset = load_dataset([tmp_path / "new"], ["../Ann"])
    assert [item.spans[0].label for item in dataset] == [*np.repeat(labels, 2), "none"]
    assert {item.path.parent for item in dataset} == {tmp_path / "new"}
    assert dataset[-1].spans[0].end == pytest.approx(30, abs=0.1)


def test_second_session_appends_to_dataset(tmp_path):
    run_record(tmp_path, ["squat"], "Ann", takes=1, **PERFORMER_OPTIONS)
    run_record(tmp_path, ["Squat"], "ann", takes=1, **PERFORMER_OPTIONS)
    run_record(tmp_path, ["walk"], "Bo", takes=1, seconds=3, **PERFORMER_OPTIONS)
    dataset = load_dataset([tmp_path])
    names = "squat_Ann_001 none_Ann_001 squat_Ann_002 walk_Bo_001 none_Bo_001"
    assert " ".join(item.path.stem for item in dataset) == names
    assert not np.array_equal(dataset[0].recording.poses, dataset[2].recording.poses)
    assert dataset[3].spans[0].end == pytest.approx(3, abs=0.1)


def test_suggested_command_trains_untrimmed_clips_as_activities(tmp_path, capsys):
    run_record(tmp_path, ["squat"], "Ann", takes=1, **PERFORMER_OPTIONS)
    assert capsys.readouterr().out.endswith(f"train {tmp_path} -o gestures.kinedge\n")
    run_record(
        tmp_path, ["walk", "lie down", "none"], "Ann", takes=1, seconds=1, **PERFORMER_OPTIONS
    )
    assert capsys.readouterr().out.endswith(" --lasting 'walk,lie down' -o gestures.kinedge\n")


def test_file_source_is_segmented_until_it_ends(tmp_path):
    clip = tmp_path / "clip.csv"
    script = ["idle", Step("squat", pause=2), Step("squat", pause=0)]
    write_recording(clip, Performer().perform(script).recording)
    with pytest.raises(KinedgeError, match="ended after 2 of 3 takes"):
        run_record(tmp_path / "new", ["squat"], "Ann", takes=3, source=str(clip), speed=0)
    assert [item.spans[0].label for item in load_dataset([tmp_path / "new"])] == ["squat"] * 2


def test_zmq_source_is_recorded(tmp_path):
    with zmq.Context() as context, context.socket(zmq.PUB) as publisher:
        source = f"zmq:tcp://127.0.0.1:{publisher.bind_to_random_port('tcp://127.0.0.1')}"
        options = "--subject", 1, "--takes", 1, "--seconds", 1, "--none-seconds", 0
        with start_process("record", tmp_path, "stand", "--source", source, *options) as recorder:
            pose, deadline = (
                Performer().perform(["idle"]).recording.poses[0],
                time.monotonic() + TIMEOUT_SECONDS,
            )
            t = 0
            while recorder.poll() is None and time.monotonic() < deadline:
                t += 1 / 30
                publisher.send_multipart(
                    encode_message(build_skeleton_message(Frame(t, {5: pose})))
                )
                time.sleep(0.003)
            assert recorder.poll() == 0
    [clip] = load_dataset([tmp_path])
    np.testing.assert_allclose(clip.recording.poses[-1], pose, atol=1e-3)


@pytest.mark.parametrize("signal_name", ["SIGKILL", "SIGINT"])
def test_signal_loses_no_saved_clip(tmp_path, signal_name):
    options = "--subject", 1, "--takes", 1000, "--source", "performer", "--speed", 0
    with start_process("record", tmp_path, "squat", *options) as recorder:
        wait_until(lambda: "3 of 1000: saved" in recorder.stdout.readline())
        recorder.send_signal(getattr(signal, signal_name))
        output, errors = recorder.communicate(timeout=TIMEOUT_SECONDS)
    assert "Traceback" not in errors
    saved_names = {"squat_1_003.csv", *re.findall(r": saved (\S+)", output)}
    assert saved_names <= {item.path.name for item in load_dataset([tmp_path])}


def test_invalid_label_or_directory_is_rejected_before_recording(tmp_path):
    command = "kinedge", "record", tmp_path, "--source", "performer", "--subject"
    assert "label is empty" in get_error_output(run_command(*command, "Ann", " "))
    (tmp_path / "wave").mkdir()
    (tmp_path / "wave" / "1.csv").touch()
    assert "would hide" in get_error_output(run_command(*command, "Ann", "squat"))
    assert not (tmp_path / "labels.csv").exists()


def test_edited_labels_table_keeps_its_rows(tmp_path):
    (tmp_path / "Labels.csv").write_text("Kitchen, day 2\nfile;label\nsquat_Ann_001.csv;old\n")
    run_record(tmp_path, ["squat"], "Ann", takes=1, **PERFORMER_OPTIONS)
    files = [row.file for row in read_labels(tmp_path / "Labels.csv")]
    assert files[:2] == ["squat_Ann_001.csv", "squat_Ann_002.csv"]
    assert (tmp_path / "Labels.csv").read_text().startswith("Kitchen, day 2\nfile;label;")


@pytest.mark.parametrize(
    ("label", "options", "expected_seconds"),
    [
        ("none", {"seconds": 3}, 3),
        ("none", {"seconds": 3, "none_seconds": 0}, 3),
        ("none", {"seconds": 3, "none_seconds": 2}, 2),
        ("walk", {"seconds": 3}, 30),
    ],
)
def test_background_clip_duration(tmp_path, label, options, expected_seconds):
    run_record(tmp_path, [label], "Ann", takes=1, source="performer", speed=0, **options)
    [span] = load_dataset([tmp_path])[-1].spans
    assert (span.label, span.end) == ("none", pytest.approx(expected_seconds, abs=0.1))
