import shutil

import pytest

from cli_helpers import get_error_output, parse_json_lines, run_command
from kinedge.model.file import STARTER_MODEL, load_model
from kinedge_export.datasets.loading import load_dataset
from kinedge_export.evaluation.evaluate import RecordingType, evaluate_model
from vision_fixtures import get_data_path

# The keys of `evaluate --json` in version 0.1.0: by label or subject, and only in the total.
RELEASED_KEYS = {
    "clips": ({"count", "right", "accuracy", "spotted"}, {"confusion"}),
    "streams": (
        {"hits", "missed", "false", "precision", "recall", "f1", "delay_median", "delay_p95"},
        {"recordings", "hours"},
    ),
    "false_alarms": ({"count", "hours", "per_hour"}, {"recordings"}),
}


def run_evaluate(*arguments):
    return run_command("kinedge-export", "evaluate", STARTER_MODEL, *arguments)


@pytest.fixture(scope="module")
def summary(mislabeled_dataset):
    [summary] = parse_json_lines(run_evaluate(mislabeled_dataset, "--json"))
    return summary


def test_json_keeps_the_released_keys(summary):
    assert summary.keys() >= {"model", "sensitivity", "subjects", "unscored", "optimistic", "notes"}
    for name, (metric_keys, total_keys) in RELEASED_KEYS.items():
        section = summary[name]
        assert section.keys() >= metric_keys | total_keys
        for row in [*section["labels"].values(), section["subjects"]["ann"]]:
            assert row.keys() >= metric_keys


def test_clips_are_scored_by_nearest_class(summary):
    clips = summary["clips"]
    assert (clips["count"], clips["right"]) == (3, 1)
    assert clips["confusion"] == {
        "<b>hi</b>": {"bend": 1},
        "high_wave": {"high_wave": 1, "none": 1},
    }


def test_streams_are_scored_by_matched_events(summary):
    streams = summary["streams"]
    assert [streams[key] for key in ("hits", "missed", "false")] == [1, 2, 2]
    assert streams["f1"] == pytest.approx(1 / 3, abs=1e-4)
    assert "walk" not in streams["labels"]


def test_background_recordings_give_a_false_alarm_rate(summary, mislabeled_dataset):
    alarms = summary["false_alarms"]
    [background] = (s for s in load_dataset([mislabeled_dataset]) if s.path.stem == "background")
    assert (alarms["count"], list(alarms["labels"])) == (1, ["side_kick"])
    assert alarms["per_hour"] == pytest.approx(3600 / background.spans[0].end, rel=0.03)


def test_a_note_lists_the_labels_that_the_model_lacks(summary):
    assert not summary["optimistic"]
    assert "<b>hi</b>, a/b, 挥手" in summary["notes"][0]


def test_scored_events_equal_the_output_of_spot(mislabeled_dataset):
    evaluation = evaluate_model(load_model(STARTER_MODEL), load_dataset([mislabeled_dataset]))
    [stream] = evaluation.filter_by_type(RecordingType.STREAM)
    expected = parse_json_lines(
        run_command("kinedge", "spot", STARTER_MODEL, stream.sample.path, "--json")
    )
    events = [*stream.matches.false_positives, *(e for e, _ in stream.matches.true_positives)]
    assert sorted((e.t, e.label) for e in events) == [(e["t"], e["label"]) for e in expected]


def test_tables_apply_subjects_and_unscored_labels(mislabeled_dataset):
    result = run_evaluate(mislabeled_dataset, "--subjects", "ann", "--unscored", "挥手,bend")
    lines = result.stdout.splitlines()
    assert "Clips: 100.0% right (1 of 1)." in lines
    assert any(line.startswith("Streams: F1 0.500 (1 found, 1 missed, 1 false)") for line in lines)


def test_an_unknown_subject_is_rejected(mislabeled_dataset):
    assert "no subject '7'" in get_error_output(run_evaluate(mislabeled_dataset, "--subjects", "7"))


def test_the_report_never_overwrites_another_file_type(mislabeled_dataset):
    result = run_evaluate(mislabeled_dataset, "--report", mislabeled_dataset / "labels.csv")
    assert ".html" in get_error_output(result)


def test_activities_in_streams_are_scored_over_time(summary):
    walk = summary["activities"]["labels"]["walk"]
    row = summary["activities"]["confusion"]["walk"]
    assert sum(row.values()) == pytest.approx(walk["seconds"], abs=0.02)
    assert walk["accuracy"] == pytest.approx(row["walk"] / walk["seconds"], abs=0.01)
    assert walk["accuracy"] > 0.5


def test_videos_are_scored_and_mirrored_changes_their_skeletons(pose_models, tmp_path):
    directory, report_path = tmp_path / "dataset" / "swipe", tmp_path / "report.html"
    directory.mkdir(parents=True)
    shutil.copy(get_data_path("labelled_videos/gestures/a1_s6_t1.mp4"), directory)
    reports = set()
    for options in ([], ["--mirrored"]):
        result = run_evaluate(directory.parent, "--json", "--report", report_path, *options)
        [summary] = parse_json_lines(result)
        [predicted_label] = summary["clips"]["confusion"]["swipe"]
        assert predicted_label != "none"
        reports.add(report_path.read_text(encoding="utf-8"))
    assert len(reports) == 2
