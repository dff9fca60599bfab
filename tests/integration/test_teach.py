import pytest

from cli_helpers import get_error_output, run_command
from kinedge.model.file import load_model
from kinedge.performer import Performer, Step
from kinedge_export.models.embedding_bank import decode_bank
from kinedge_export.training.teach import teach
from synthetic_data import GESTURES, save_recording
from training_helpers import detect_labels, perform_clip


def run_teach(model, label, move, directory):
    paths = [
        save_recording(directory / f"{subject}.csv", Performer(subject).perform([move]).recording)
        for subject in (1, 2, 3)
    ]
    output_path = directory / "taught.kinedge"
    result = run_command("kinedge-export", "teach", model, label, *paths, "-o", output_path)
    assert result.returncode == 0, result.stderr
    return output_path


def test_label_absent_from_training_is_detected_once_taught(gesture_model, tmp_path):
    script = ["side_kick", *GESTURES, Step("fidget", 20)]
    assert detect_labels(gesture_model, script) == list(GESTURES)
    taught = run_teach(gesture_model, "挥手", "side_kick", tmp_path)
    assert detect_labels(taught, script) == ["挥手", *GESTURES]


def test_starter_model_learns_a_label_and_more_examples_of_it(tmp_path):
    once = run_teach("starter", "squat", "squat", tmp_path)
    twice = run_teach(once, "squat", "squat", tmp_path)
    assert detect_labels(twice, ["squat", "high_wave"]) == ["squat", "high_wave"]
    training = load_model(twice).manifest.training
    assert (training.examples["squat"], training.added) == (6, ("squat",))
    assert [path.name for path in tmp_path.glob("*.kinedge")] == ["taught.kinedge"]


def test_taught_background_stays_silent_after_later_teaching(tmp_path):
    script = ["clap", "high_wave"]
    assert detect_labels("starter", script, 1) == script
    model = load_model(run_teach("starter", "None", "clap", tmp_path))
    assert detect_labels(model, script, 1) == ["high_wave"]
    first_group = decode_bank(model.files)
    for move in ("bend", "side_kick", "draw_x", "drink", "jumping_jack"):
        model = teach(model, "none", [perform_clip(move, label="none")])
    assert detect_labels(model, script, 1) == ["high_wave"]
    kept = decode_bank(model.files).embeddings[: len(first_group)]
    assert kept == pytest.approx(first_group.embeddings, abs=0.1)


def test_another_spelling_of_a_label_is_rejected(gestures, tmp_path):
    arguments = "starter", "Clap", next(gestures.glob("s1*")), "-o", tmp_path / "m"
    assert "'clap'" in get_error_output(run_command("kinedge-export", "teach", *arguments))
