import pytest

from cli_helpers import get_error_output, run_command
from daemon_helpers import detect_events, receive_messages, start_daemon_process
from kinedge import Subscriber, read_recording
from kinedge.model.file import load_model
from kinedge.performer import Performer, Step
from synthetic_data import GESTURES, save_recording


@pytest.fixture(scope="module")
def model(gestures, tmp_path_factory):
    path = tmp_path_factory.mktemp("lstm") / "lstm.kinedge"
    result = run_command(
        "kinedge-export", "train", gestures, "-o", path, "--recipe", "lstm", "--batches", 250
    )
    assert result.returncode == 0, result.stderr
    return path


@pytest.fixture(scope="module")
def unseen_subject(tmp_path_factory):
    """An unseen subject who acts after idling for far longer than a training window."""
    recording = Performer(8).perform([Step("idle", 120), *GESTURES, "idle"]).recording
    return save_recording(
        tmp_path_factory.mktemp("unseen_subject") / "unseen_subject.csv", recording
    )


@pytest.mark.parametrize("runtime", ["litert", "onnxruntime"])
def test_both_runtimes_spot_gestures_of_unseen_subject(model, unseen_subject, runtime):
    events = detect_events(read_recording(unseen_subject), model=model, runtime=runtime)
    assert [event.label for event in events] == list(GESTURES)


def test_daemon_runs_lstm_model(model, unseen_subject):
    options = "--model", model, "--source", unseen_subject, "--speed", 0, "--wait-for-subscriber"
    with start_daemon_process(*options) as daemon, Subscriber(daemon.endpoint) as subscriber:
        assert [action.label for action in receive_messages(subscriber, 3)] == list(GESTURES)


def test_lstm_model_reads_only_egocentric_angles(model):
    assert load_model(model).manifest.training.descriptors == ("egocentric",)


def test_teach_rejects_lstm_model(model, unseen_subject, tmp_path):
    result = run_command(
        "kinedge-export", "teach", model, "new", unseen_subject, "-o", tmp_path / "new.kinedge"
    )
    assert "can't be taught" in get_error_output(result)
