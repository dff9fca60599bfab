from pathlib import Path

import pytest

from kinedge.performer import Performer, Step
from kinedge_export.datasets.annotations import LabeledRecording, Span
from kinedge_export.datasets.sequences import extract_sequences


@pytest.mark.parametrize(
    ("script", "expected_seconds", "tolerance"),
    [
        ([Step("idle", 2, pause=0), Step("walk", 6, pause=0)], (2, 8), 0.6),
        ([Step("squat", 2, pause=0), Step("idle", 6, pause=0)], (0, 8), 0.1),
    ],
)
def test_activity_is_trimmed_to_its_motion_unless_it_is_static(script, expected_seconds, tolerance):
    recording = Performer().perform(script).recording
    span = Span("activity", 0, float(recording.times[-1]), whole=True)
    [sequence] = extract_sequences(LabeledRecording(Path(), None, recording, (span,)), ["activity"])
    [(_, start, end, _)] = sequence.annotations
    assert (start / 15, end / 15) == pytest.approx(expected_seconds, abs=tolerance)
