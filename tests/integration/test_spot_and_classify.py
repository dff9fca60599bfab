import json

import pytest

from cli_helpers import get_error_output, parse_json_lines, run_command
from kinedge import Recognizer, read_recording
from kinedge.performer import Performer, Step
from synthetic_data import save_recording


def save_performance(path, *script):
    return save_recording(path, Performer(8).perform(script).recording)


def test_classify_prints_nearest_class_and_known_flag(gesture_model, tmp_path):
    files = [save_performance(tmp_path / f"{move}.csv", move) for move in ("squat", "side_kick")]
    known, unknown = parse_json_lines(
        run_command("kinedge", "classify", gesture_model, *files, "--json")
    )
    assert known == {
        "file": str(files[0]),
        "label": "squat",
        "score": known["score"],
        "known": True,
    }
    assert not unknown["known"]


def test_spot_prints_documented_fields_or_table(gesture_model, tmp_path):
    file = save_performance(tmp_path / "two.csv", "idle", "t_pose", "squat")
    events = parse_json_lines(run_command("kinedge", "spot", gesture_model, file, "--json"))
    assert [event["label"] for event in events] == ["t_pose", "squat"]
    assert list(events[0]) == ["file", "label", "score", "person", "start", "end", "t"]
    table = run_command("kinedge", "spot", gesture_model, file).stdout.splitlines()
    assert [line.split()[1] for line in table] == ["label", "t_pose", "squat"]


def test_spot_reports_continuous_walking_as_one_activity(tmp_path):
    file = save_performance(
        tmp_path / "walk.csv", Step("idle", 3), Step("walk", 60), Step("idle", 4)
    )
    changes = parse_json_lines(
        run_command("kinedge", "spot", "starter", file, "--activities", "--json")
    )
    assert [change["label"] for change in changes] == ["none", "walk", "none"]
    assert [change["since"] for change in changes] == pytest.approx([0, 5.5, 66], abs=2)


@pytest.mark.parametrize("command", ["classify", "spot"])
@pytest.mark.parametrize("content", ["", "t,head_x\nsoon,1\n"])
def test_invalid_recording_gives_single_error_naming_file(command, content, tmp_path):
    (tmp_path / "bad.csv").write_text(content)
    message = get_error_output(run_command("kinedge", command, "starter", tmp_path / "bad.csv"))
    assert message.count("\n") == 1
    assert "bad.csv" in message


def test_classify_is_accurate_on_utd_mhad_under_both_runtimes(utd_model, public_dataset, tmp_path):
    directory = tmp_path / "utd"
    assert (
        run_command(
            "kinedge-export", "convert", public_dataset("utd-mhad"), "-o", directory
        ).returncode
        == 0
    )
    rows = [
        line.split(",") for line in (directory / "labels.csv").read_text("utf-8-sig").splitlines()
    ]
    expected = {str(directory / row[0]): row[2] for row in rows if row[1] in "2468"}
    predicted = [
        [
            line["label"]
            for line in parse_json_lines(
                run_command("kinedge", "classify", utd_model, *expected, *flags)
            )
        ]
        for flags in (["--json"], ["--json", "--runtime", "onnxruntime"])
    ]
    assert predicted[0] == predicted[1]
    assert len(expected) == 430
    assert sum(map(str.__eq__, predicted[0], expected.values(), strict=False)) >= 0.96 * 430


def test_spot_lists_postures_and_falls(tmp_path):
    path = save_performance(
        tmp_path / "fall.csv", Step("idle", 3), Step("fall", 8), Step("idle", 3)
    )
    spans = parse_json_lines(
        run_command("kinedge", "spot", "starter", path, "--postures", "--json")
    )
    assert list(spans[0]) == ["file", "person", "posture", "start", "end"]
    postures = [span["posture"] for span in spans]
    assert postures[0] == postures[-1] == "standing"
    assert "lying" in postures
    falls = parse_json_lines(run_command("kinedge", "spot", "starter", path, "--falls", "--json"))
    assert list(falls[0]) == ["file", "person", "state", "t"]
    assert [fall["state"] for fall in falls] == ["fallen", "recovered"]


def test_spot_rejects_two_modes():
    result = run_command("kinedge", "spot", "starter", "any.csv", "--falls", "--postures")
    assert "can't be combined" in get_error_output(result)


def test_classify_in_batches_keeps_order_and_results_before_invalid_file(tmp_path):
    moves = ["bend", "high_wave", "side_kick", "clap", "drink"] * 2
    paths = [
        save_performance(tmp_path / f"{index}.csv", Step("idle", 0.3 * (10 - index)), move)
        for index, move in enumerate(moves)
    ]
    result = run_command("kinedge", "classify", "starter", *paths, tmp_path / "no.csv", "--json")
    assert "no.csv" in get_error_output(result)
    recognizer = Recognizer()
    for line, path in zip(result.stdout.splitlines(), paths, strict=True):
        row, expected = json.loads(line), recognizer.classify(read_recording(path))
        assert (row["file"], row["label"]) == (str(path), expected.label)
        assert row["score"] == pytest.approx(expected.score, abs=0.002)
