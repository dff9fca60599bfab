from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinedge import Recognizer
from kinedge.performer import Performer, Step
from kinedge.recognition.replay import score_recording
from kinedge_export.datasets.annotations import LabeledRecording, Span
from kinedge_export.evaluation.activity_scoring import compare_activities, replay_activities
from kinedge_export.evaluation.evaluate import evaluate_model
from kinedge_export.evaluation.summary import summarize


@pytest.fixture(scope="module")
def walk():
    return Performer().perform([Step("idle", 3), Step("walk", 8), Step("idle", 4)])


def test_time_is_split_into_correct_confused_unreported_and_false():
    reported = [Span("sit", 1, 4, 0), Span("stand", 4, 12, 0)]
    assert compare_activities(reported, [Span("sit", 0, 10)]) == {
        ("sit", "none"): 1,
        ("sit", "sit"): 3,
        ("sit", "stand"): 6,
        ("none", "stand"): 2,
    }


def test_a_span_that_names_a_person_is_scored_on_that_person():
    confusion = compare_activities([Span("sit", 0, 5, "bo")], [Span("sit", 0, 5, "ann")])
    assert confusion == {("sit", "none"): 5, ("none", "sit"): 5}


def test_a_span_without_a_person_is_satisfied_by_anyone():
    reported = [Span("stand", 0, 5, "ann"), Span("sit", 0, 5, "bo")]
    assert compare_activities(reported, [Span("sit", 0, 5)]) == {("sit", "sit"): 5}


spans = st.builds(
    lambda label, start, duration, person: Span(label, start, start + duration, person),
    st.sampled_from("ab"),
    st.integers(0, 20),
    st.integers(0, 9),
    st.sampled_from([None, 1, 2]),
)


@given(st.lists(spans, max_size=8), st.lists(spans, max_size=8))
def test_all_labeled_time_is_counted_once(reported, expected):
    confusion = compare_activities(reported, expected)
    labeled_seconds = sum(seconds for (label, _), seconds in confusion.items() if label != "none")
    assert labeled_seconds == sum(span.end - span.start for span in expected)


def test_replayed_activities_equal_the_live_recognizers(walk):
    recognizer = Recognizer()
    scores = score_recording(recognizer, walk.recording)
    reported = replay_activities(scores, recognizer.model.manifest, 0.5)
    assert reported
    for frame in walk.recording:
        recognizer.push(frame)
        expected = [state.label for state in recognizer.activities() if state.label != "none"]
        assert [span.label for span in reported if span.start <= frame.t < span.end] == expected


def test_a_correctly_classified_clip_is_still_scored_over_time(walk):
    duration = walk.recording.times[-1]
    clip = LabeledRecording(Path(), "ann", walk.recording, (Span("walk", 0, duration, whole=True),))
    summary = summarize(evaluate_model(Recognizer().model, [clip]))
    assert summary.clips.accuracy == 1
    assert summary.activities.seconds == pytest.approx(duration, abs=0.01)
    assert summary.activities.accuracy == pytest.approx(8 / duration, abs=0.15)
    assert "activity figures" in summary.notes[0]
