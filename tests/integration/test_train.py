import re
import shutil
import signal
import subprocess

import numpy as np
import pytest

from cli_helpers import build_command_line, get_error_output, run_command
from kinedge import Recognizer
from kinedge.model.file import load_model
from kinedge.performer import Performer, Step, together
from kinedge_export.augmentation.motion_prior import BUNDLED_PRIOR, load_motion_prior
from kinedge_export.datasets.loading import load_dataset
from kinedge_export.models.checkpoint import BUNDLED_CHECKPOINT, load_checkpoint
from synthetic_data import GESTURES, mask_joints, save_recording, write_dataset
from training_helpers import detect_labels, mirror_recording

SHORT_RUN = ("--batches", "150")


def run_train(data, model, *options):
    result = run_command("kinedge-export", "train", data, "-o", model, *options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_one_label_from_five_examples_is_detected_on_either_side(tmp_path, gesture_model):
    move = "raise_left_hand"
    data = write_dataset(tmp_path / "data", [move], subjects=[1], takes=5)
    background = write_dataset(tmp_path / "background", ["none", move], subjects=[2], streams=True)
    stdout = run_train(
        data, tmp_path / "m.kinedge", "--either-side", move, "--background", background, *SHORT_RUN
    )
    assert "optimistic" in stdout
    assert re.search(r"False events: [\d.]+ an hour", stdout)
    assert f"Record more of {move}" in stdout
    script = [move, "squat", Step("fidget", 20), move]
    assert detect_labels(tmp_path / "m.kinedge", script) == [move, move]
    assert detect_labels(tmp_path / "m.kinedge", [move], transform=mirror_recording) == [move]
    assert detect_labels(gesture_model, [move], transform=mirror_recording) == []


def test_gestures_recorded_without_legs_are_detected_with_legs(tmp_path):
    data = write_dataset(tmp_path / "data", ["t_pose", "raise_left_hand", "idle"])
    for sample in load_dataset([data]):
        save_recording(sample.path, mask_joints(sample.recording, "knee", "ankle", "foot"))
    stdout = run_train(data, tmp_path / "m.kinedge", "--recipe", "plain", *SHORT_RUN)
    assert [line.split()[0] for line in stdout.splitlines() if "--lasting" in line] == ["idle"]
    events = detect_labels(tmp_path / "m.kinedge", ["t_pose", "raise_left_hand"])
    assert [label for label in events if label != "idle"] == ["t_pose", "raise_left_hand"]


def test_plain_learns_from_streams_and_the_same_seed_gives_the_same_file(tmp_path):
    data = write_dataset(tmp_path / "data", streams=True)
    for name in "ab":
        run_train(data, tmp_path / f"{name}.kinedge", "--recipe", "plain", *SHORT_RUN)
    assert (tmp_path / "a.kinedge").read_bytes() == (tmp_path / "b.kinedge").read_bytes()
    assert detect_labels(tmp_path / "a.kinedge", GESTURES) == list(GESTURES)


def test_imbalanced_labels_static_activity_and_mislabeled_recording(tmp_path):
    for subject in (1, 2):
        performer = Performer(subject)
        for label, move, count in [
            ("squat", "squat", 12),
            ("t", "t_pose", 2),
            ("stand", Step("idle", 5), 2),
        ]:
            (directory := tmp_path / "data" / label / str(subject)).mkdir(parents=True)
            for index in range(count):
                save_recording(directory / f"{index}.csv", performer.perform([move]).recording)
    wrong = save_recording(
        tmp_path / "data/squat/1/wrong.csv", Performer(1).perform(["t_pose"]).recording
    )
    stdout = run_train(tmp_path / "data", tmp_path / "m.kinedge", "--lasting", "stand", *SHORT_RUN)
    assert f"Check {wrong}: it is labeled squat, but is like t." in stdout
    assert "had not seen subject" in stdout
    assert detect_labels(tmp_path / "m.kinedge", ["t_pose", "squat"]) == ["t", "squat"]
    recognizer = Recognizer(tmp_path / "m.kinedge")
    for frame in Performer(8).perform([Step("idle", 4)]).recording:
        recognizer.push(frame)
    assert [activity.label for activity in recognizer.activities()] == ["stand"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--subjects", "1,9"], "no subject '9'"),
        (["--recipe", "best"], "no recipe 'best'"),
        (["--lasting", "jog"], "--lasting: the data has no label 'jog'"),
        (["--descriptors", "colour"], "distance"),
        (["--joints", "head,neck,tail"], "'tail'"),
        (["--bones", "head"], "two joints"),
    ],
)
def test_invalid_option_is_named(gestures, tmp_path, options, message):
    assert message in get_error_output(
        run_command("kinedge-export", "train", gestures, "-o", tmp_path / "m", *options)
    )
    assert not list(tmp_path.iterdir())


def test_output_path_that_is_no_model_is_rejected(gestures, tmp_path):
    archive = shutil.make_archive(tmp_path / "data", "zip", gestures)
    for target in (gestures / "labels.csv", archive, tmp_path, tmp_path / "absent" / "m.kinedge"):
        assert str(target) in get_error_output(
            run_command("kinedge-export", "train", gestures, "-o", target)
        )


def test_clip_with_two_people_is_rejected(tmp_path):
    (tmp_path / "squat").mkdir()
    both = [Performer(1, person=person).perform([Step("squat", 2)]) for person in (1, 2)]
    save_recording(tmp_path / "squat" / "a.csv", together(*both).recording)
    assert "`person` column" in get_error_output(
        run_command("kinedge-export", "train", tmp_path, "-o", tmp_path / "m")
    )


@pytest.mark.parametrize("interruption", [signal.SIGINT, signal.SIGKILL])
def test_interruption_keeps_the_existing_model(gestures, gesture_model, tmp_path, interruption):
    model = tmp_path / "old.kinedge"
    model.write_bytes(gesture_model.read_bytes())
    command = build_command_line("kinedge-export", "train", gestures, "-o", model, "--seed", "1")
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if "Learning" in line)
        process.send_signal(interruption)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode != 0
    assert list(tmp_path.iterdir()) == [model]
    assert load_model(model).files == load_model(gesture_model).files


def test_pretrain_writes_files_that_training_can_load(public_dataset, tmp_path):
    arguments = public_dataset("rocketbox"), "-o", tmp_path, "--batches", 100
    assert run_command("kinedge-export", "pretrain", *arguments).returncode == 0
    prior = load_motion_prior(tmp_path / BUNDLED_PRIOR.name)
    assert np.isfinite(prior.sample_windows(10, np.random.default_rng(0))).all()
    weights = load_checkpoint(tmp_path / BUNDLED_CHECKPOINT.name)
    assert weights["entry"]["matrix"].shape == load_checkpoint()["entry"]["matrix"].shape
