import csv
import time

import pytest

from cli_helpers import get_error_output, parse_json_lines, run_command
from history_helpers import STORED_MODEL, add_entries, make_entry, read_entries
from kinedge.history.database import DATABASE_FILENAME
from kinedge.performer import Performer
from kinedge_export.datasets.loading import load_dataset
from synthetic_data import save_recording


@pytest.fixture
def config_path(tmp_path):
    path = tmp_path / "kinedge.toml"
    path.write_text('bind = "tcp://127.0.0.1:*"\n[history]\n')
    return path


@pytest.fixture
def run_history(config_path):
    return lambda *arguments: run_command("kinedge", "history", *arguments, "--config", config_path)


def test_marks_on_daemons_events_are_exported_as_dataset(run_history, config_path, tmp_path):
    recording = Performer(8).perform(["idle", "squat", "t_pose", "idle"]).recording
    source = save_recording(tmp_path / "room.csv", recording)
    options = "--config", config_path, "--model", STORED_MODEL, "--source", source, "--speed", 100
    assert run_command("kinedge", "run", *options).returncode == 0
    squat, t_pose = parse_json_lines(run_history("--json"))
    assert list(squat) == ["id", "time", "kind", "label", "score", "threshold", "person", "mark"]
    assert (squat["label"], t_pose["label"]) == ("squat", "t_pose")
    assert "right" in run_history("mark", squat["id"], "right").stdout
    assert "wrong" in run_history("mark", t_pose["id"], "wrong").stdout

    for _ in range(2):
        assert run_history("export", "-o", tmp_path / "dataset").returncode == 0
    clips = load_dataset([tmp_path / "dataset"])
    assert sorted(clip.spans[0].label for clip in clips) == ["none", "squat"]
    [squat_path] = (tmp_path / "dataset").glob("squat_*.csv")
    events = parse_json_lines(run_command("kinedge", "spot", STORED_MODEL, squat_path, "--json"))
    assert [event["label"] for event in events] == ["squat"]


def test_export_rejects_dataset_with_outdated_mark(run_history, tmp_path):
    add_entries(tmp_path / "history", make_entry(label="=wave", mark="right"))
    assert run_history("export", "-o", tmp_path / "dataset").returncode == 0
    run_history("mark", 1, "wrong")
    assert "mark has changed" in get_error_output(run_history("export", "-o", tmp_path / "dataset"))
    with (tmp_path / "dataset/labels.csv").open(encoding="utf-8-sig") as file:
        assert len(list(csv.DictReader(file))) == 1


def test_listing_filters_and_escapes(run_history, tmp_path):
    old_entry = make_entry(time=time.time() - 7200)
    add_entries(tmp_path / "history", old_entry, make_entry(), make_entry(label="a\x1b[2J"))
    rows = parse_json_lines(run_history("--since", "1h", "--label", "wave", "--json"))
    assert [row["id"] for row in rows] == [2]
    result = run_history("--limit", 1)
    assert r"a\x1b[2J" in result.stdout
    assert "--limit" in result.stderr


def test_clear_deletes_marked_entries(run_history, tmp_path):
    add_entries(tmp_path / "history", make_entry(mark="wrong"))
    assert run_history("clear").stdout == "Entries deleted: 1\n"
    assert read_entries(tmp_path / "history") == []


def test_damaged_history_gives_error_and_can_be_cleared(run_history, tmp_path):
    (tmp_path / "history").mkdir()
    (tmp_path / "history" / DATABASE_FILENAME).write_bytes(b"not a database" * 100)
    assert "damaged" in get_error_output(run_history())
    assert run_history("clear").returncode == 0
    assert list((tmp_path / "history").iterdir()) == []


def test_config_without_history_table_gives_error(run_history, config_path):
    config_path.write_text("")
    assert "Add a [history] table" in get_error_output(run_history())
