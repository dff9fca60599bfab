"""Files of each released format. They are never regenerated: later versions must open them."""

from pathlib import Path

import pytest

from cli_helpers import parse_json_lines, run_command
from kinedge import read_recording
from kinedge_export.datasets.loading import load_dataset

STORED = Path(__file__).parent / "stored" / "1"


@pytest.mark.parametrize("runtime", ["litert", "onnxruntime"])
def test_model_spots_recording(runtime):
    files = STORED / "model.kinedge", STORED / "recording.csv"
    events = parse_json_lines(
        run_command("kinedge", "spot", *files, "--json", "--runtime", runtime)
    )
    assert [(event["label"], event["person"]) for event in events] == [("squat", 1), ("t_pose", 2)]


def test_model_can_be_taught(tmp_path):
    arguments = STORED / "model.kinedge", "squat", STORED / "dataset" / "s1_000.csv"
    assert (
        run_command("kinedge-export", "teach", *arguments, "-o", tmp_path / "m.kinedge").returncode
        == 0
    )
    clip = STORED / "dataset" / "s2_001.csv"
    [prediction] = parse_json_lines(
        run_command("kinedge", "classify", tmp_path / "m.kinedge", clip, "--json")
    )
    assert prediction["label"] == "t_pose"


def test_recording_is_read_completely():
    recording = read_recording(STORED / "recording.csv")
    assert recording.poses.shape == (119, 20, 3)
    assert recording.poses[-1, 0].tolist() == pytest.approx([0.7917, 0.5458, 2.891])


def test_dataset_is_read_completely():
    recordings = load_dataset([STORED / "dataset"])
    assert [(item.subject, item.spans[0].label) for item in recordings] == [
        (subject, label) for subject in "12" for label in ("squat", "t_pose")
    ]
