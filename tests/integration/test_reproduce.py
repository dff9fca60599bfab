import shutil

import numpy as np
import pytest
from pytest import approx

from cli_helpers import get_error_output, parse_json_lines, run_command
from kinedge.errors import KinedgeError
from kinedge_export.baselines.experiments import ExperimentRunner
from kinedge_export.cli.commands.reproduce import reproduce

SWIPE_CLAP_SQUAT = (1, 4, 27)


def run_reproduce(*arguments):
    reproduce.main(list(map(str, arguments)), standalone_mode=False)


@pytest.fixture(scope="module")
def three_actions(public_dataset, tmp_path_factory):
    directory = tmp_path_factory.mktemp("three")
    for action in SWIPE_CLAP_SQUAT:
        for clip in public_dataset("utd-mhad").glob(f"a{action}_s[1-4]_*.mat"):
            shutil.copy(clip, directory)
    return directory


def test_dtw_accuracies_are_within_two_points_of_published(public_dataset):
    options = "--only", "dtw", "--convention", "sensor-ray", "--json"
    results = parse_json_lines(
        run_command("kinedge-export", "reproduce", public_dataset("utd-mhad"), *options)
    )
    assert [(result["method"], result["published"]) for result in results] == [
        ("DTW-cb", 81.4),
        ("DTW-euc", 86.1),
    ]
    assert [result["measured"] for result in results] == approx([81.4, 86.1], abs=2)


@pytest.mark.parametrize("method", ["BiLSTM", "FCN"])
def test_network_learns_three_actions_within_epoch_limit(three_actions, method):
    [result] = ExperimentRunner(three_actions, ["true-bone"], max_epochs=40).run_network(method)
    assert result.epochs == 40
    assert result.measured > 60  # chance is 33


def test_tables_show_measured_and_published_results(three_actions, capsys):
    run_reproduce(three_actions, "--only", "ldmlt,table2,confusion")
    printed = capsys.readouterr()
    table_1, *tables_2, confusion = printed.out.split("\n\n")[:6]
    assert table_1.splitlines()[2].split()[:2] == ["LDMLT", "sensor-ray"]
    assert "92.1 %" in table_1
    for table in tables_2:
        _, _, distance, *others = table.splitlines()
        assert distance.split()[::2] == ["DD", "(86.3)", "(83.0)", "(82.8)", "(79.1)", "(79.3)"]
        assert len(others) == 6
    assert "true-bone, majority vote" in tables_2[3]
    rows = [line.replace(".", "0").split() for line in confusion.splitlines()[2:]]
    assert [row[1] for row in rows] == ["swipe_left", "clap", "squat"]
    counts = np.array([row[2:] for row in rows], int)
    assert counts.sum(axis=1).tolist() == [8, 8, 8]
    assert f"{100 * counts.trace() / 24:.1f} % correct" in confusion
    assert counts.trace() > 20
    assert "LDMLT, DD+BPD(phi), true-bone" in printed.err


@pytest.mark.parametrize(
    ("option", "remedy"),
    [("--only=table3", "table1, table2"), ("--convention=rays", "sensor-ray or true-bone")],
)
def test_invalid_option_is_rejected_before_loading(tmp_path, option, remedy):
    with pytest.raises(KinedgeError, match=remedy):
        run_reproduce(tmp_path, option)


def test_dataset_without_test_subjects_is_rejected(three_actions, tmp_path):
    shutil.copy(three_actions / "a1_s1_t1_skeleton.mat", tmp_path)
    with pytest.raises(KinedgeError, match="whole of UTD-MHAD"):
        run_reproduce(tmp_path)


def test_other_dataset_is_rejected(public_dataset):
    message = get_error_output(run_command("kinedge-export", "reproduce", public_dataset("kard")))
    assert "not a UTD-MHAD clip" in message
