"""Corrections from end to end: an event is stored, marked, loaded and applied."""

from contextlib import closing
from dataclasses import replace

import msgspec
import pytest

from daemon_helpers import wait_until
from history_helpers import STORED_MODEL, add_entries, make_entry, read_entries
from kinedge import Recognizer
from kinedge.history.config import HistoryConfig
from kinedge.history.correction_loader import CorrectionLoader, load_corrections
from kinedge.history.database import DATABASE_FILENAME
from kinedge.history.store import HistoryStore
from kinedge.model.file import load_model
from kinedge.outputs.base import ModelInfo
from kinedge.outputs.history import HistoryOutput
from kinedge.performer import Performer, Step
from kinedge.recognition.offline import find_events
from kinedge.service.pipeline import Pipeline
from kinedge.sources.base import TimestampedFrame

MODEL = load_model(STORED_MODEL)
INSENSITIVE = {"t_pose": 0.0}


def make_recording(*moves, seed=0, **options):
    return Performer(8, seed=seed, **options).perform(["idle", *moves, "idle"]).recording


def store_decisions(directory, recording, **options):
    """Return the entries that a daemon would store for `recording`."""
    recognizer = Recognizer(MODEL, **options)
    if (directory / DATABASE_FILENAME).exists():
        recognizer.corrections = load_corrections(directory)
    pipeline = Pipeline(recognizer, "test")
    with closing(HistoryOutput(HistoryConfig(directory=str(directory)))) as output:
        output.set_model(ModelInfo("", recognizer.labels, (), recognizer.thresholds))
        for frame in recording:
            output.write(pipeline.process_frame(TimestampedFrame(frame, 0.0)))
    return read_entries(directory)


def set_mark(directory, entry, *mark):
    with HistoryStore(directory) as store:
        store.set_mark(entry.id, *mark)


def detect_labels(directory, recording, model=MODEL, **options):
    recognizer = Recognizer(model, **options)
    recognizer.corrections = load_corrections(directory)
    return [event.label for event in find_events(recognizer, recording)]


@pytest.fixture
def t_pose_entry(tmp_path):
    [entry] = store_decisions(tmp_path, make_recording("t_pose"))
    return entry


def test_wrong_mark_suppresses_only_that_motion_until_undone(tmp_path, t_pose_entry):
    later = make_recording("t_pose", "squat", seed=1, position=(0.6, 3.2), heading=0.4)
    set_mark(tmp_path, t_pose_entry, "wrong")
    assert detect_labels(tmp_path, later) == ["squat"]
    set_mark(tmp_path, t_pose_entry, None)
    assert detect_labels(tmp_path, later) == ["t_pose", "squat"]


def test_correction_applies_under_model_with_other_labels_and_rate(tmp_path, t_pose_entry):
    labels = ("squat", "arms_out")
    manifest = msgspec.structs.replace(
        MODEL.manifest,
        labels=labels,
        rate=20,
        thresholds=dict.fromkeys(labels, 0.3),
        durations=dict.fromkeys(labels, 2.0),
    )
    model, later = replace(MODEL, manifest=manifest), make_recording("t_pose", seed=1)
    assert detect_labels(tmp_path, later, model) == ["arms_out"]
    set_mark(tmp_path, t_pose_entry, "wrong")
    assert detect_labels(tmp_path, later, model) == []


def test_missed_mark_makes_near_miss_fire_once(tmp_path):
    weak_move = Step("t_pose", extent=0.65)
    [entry] = store_decisions(tmp_path, make_recording(weak_move), sensitivity=INSENSITIVE)
    assert entry.reason == "below_threshold"
    later = make_recording(weak_move, Step("fidget", 10), seed=1)
    assert detect_labels(tmp_path, later, sensitivity=INSENSITIVE) == []
    set_mark(tmp_path, entry, "missed")
    assert detect_labels(tmp_path, later, sensitivity=INSENSITIVE) == ["t_pose"]
    assert detect_labels(tmp_path, later, sensitivity=INSENSITIVE, disabled_labels=["t_pose"]) == []


def test_missed_mark_with_label_relabels_action(tmp_path, t_pose_entry):
    set_mark(tmp_path, t_pose_entry, "missed", "squat")
    assert detect_labels(tmp_path, make_recording("t_pose", seed=1)) == ["squat"]


def test_newer_missed_mark_overrides_wrong_mark(tmp_path, t_pose_entry):
    set_mark(tmp_path, t_pose_entry, "wrong")
    suppressed = store_decisions(tmp_path, make_recording("t_pose"))[-1]
    assert (suppressed.kind, suppressed.reason) == ("near_miss", "corrected")
    set_mark(tmp_path, suppressed, "missed")
    assert detect_labels(tmp_path, make_recording("t_pose")) == ["t_pose"]


def test_loader_follows_marks_and_keeps_them_while_database_is_unreadable(tmp_path, t_pose_entry):
    set_mark(tmp_path, t_pose_entry, "wrong")
    with closing(CorrectionLoader(tmp_path)) as loader:
        wait_until(lambda: len(loader.corrections) == 1)
        add_entries(tmp_path, make_entry(mark="wrong"), make_entry(kind="fall", mark="wrong"))
        wait_until(lambda: len(loader.corrections) == 2)
        (tmp_path / "corrupt").write_bytes(b"not a database" * 100)
        (tmp_path / "corrupt").replace(tmp_path / DATABASE_FILENAME)
        loader._has_polled.clear()
        for _ in range(2):  # the first poll may have begun before the replacement
            wait_until(loader._has_polled.is_set)
            loader._has_polled.clear()
    assert len(loader.corrections) == 2


def test_loader_drops_corrections_when_database_is_deleted(tmp_path):
    add_entries(tmp_path, make_entry(mark="wrong"))
    with closing(CorrectionLoader(tmp_path)) as loader:
        wait_until(lambda: len(loader.corrections) == 1)
        (tmp_path / DATABASE_FILENAME).unlink()
        wait_until(lambda: len(loader.corrections) == 0)
