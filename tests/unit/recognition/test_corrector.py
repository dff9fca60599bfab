from types import SimpleNamespace

import pytest

from kinedge import Event
from kinedge.model.manifest import SpotterConfig
from kinedge.recognition.corrections import Correction, CorrectionSet
from kinedge.recognition.corrector import Corrector
from kinedge.recognition.motion_matching import MotionIndex, MotionTemplate


@pytest.fixture
def make_corrections(monkeypatch):
    """Builds corrections from pairs of a true label and the distance to any query."""

    def make_correction_set(*pairs, is_missed=False):
        def find_nearest(_index, _query, max_distance):
            return {i: distance for i, (_, distance) in enumerate(pairs) if distance < max_distance}

        monkeypatch.setattr(MotionIndex, "find_nearest", find_nearest)
        template = MotionTemplate([], [])
        return CorrectionSet([Correction(template, label, is_missed) for label, _ in pairs])

    return make_correction_set


def make_corrector(**config):
    return Corrector(SimpleNamespace(thresholds={"wave": 0.4}, spotter=SpotterConfig(**config)))


def make_event(score, end=0.0):
    return Event("wave", score, 0, (0, 0, 2), end - 1, end, end)


def correct_events(corrections, *events):
    corrector = make_corrector()
    return [corrector.correct_event(event, None, corrections) for event in events]


def test_confident_event_needs_closer_match(make_corrections):
    corrections = make_corrections(("none", 0.45))
    assert correct_events(corrections, make_event(0.5), make_event(1.0, 60)) == ["none", "wave"]


@pytest.mark.parametrize(
    ("distances", "score", "expected"),
    [
        ([0.3], 0.85, "none"),
        ([0.3], 0.95, "wave"),
        ([0.3, 0.35], 0.95, "none"),
        ([0.1], 0.95, "none"),
    ],
)
def test_protected_score_needs_two_marks_or_identical_motion(
    make_corrections, distances, score, expected
):
    corrections = make_corrections(*(("none", distance) for distance in distances))
    corrector = make_corrector(protected_score=0.88)
    assert corrector.correct_event(make_event(score), None, corrections) == expected


def test_limit_is_wider_shortly_after_suppression(make_corrections):
    events = make_event(0.4), make_event(0.8, 5), make_event(0.8, 12), make_event(0.8, 30)
    expected = ["none", "none", "none", "wave"]
    assert correct_events(make_corrections(("none", 0.55)), *events) == expected


@pytest.mark.parametrize(
    ("pairs", "retry", "expected"),
    [
        ([("none", 0.25)], make_event(0.95, 3), "wave"),
        ([("none", 0.25)], make_event(0.95, 1), "none"),
        ([("none", 0.25)], make_event(0.95, 10), "none"),
        ([("none", 0.25)], make_event(0.6, 3), "none"),
        ([("none", 0.25), ("none", 0.3)], make_event(0.95, 3), "none"),
    ],
)
def test_prompt_confident_retry_overrides_single_mark(make_corrections, pairs, retry, expected):
    assert correct_events(make_corrections(*pairs), make_event(0.95), retry) == ["none", expected]


@pytest.mark.parametrize(
    ("pairs", "expected"),
    [([("wave", 0.2), ("none", 0.3)], "wave"), ([("wave", 0.2), ("none", 0.22)], "none")],
)
def test_nearest_correction_wins_and_newest_breaks_ties(make_corrections, pairs, expected):
    assert correct_events(make_corrections(*pairs), make_event(0.6)) == [expected]


@pytest.mark.parametrize(
    ("is_missed", "reason", "expected"),
    [(True, "below_threshold", "clap"), (False, "below_threshold", None), (True, "cooldown", None)],
)
def test_only_missed_mark_promotes_near_miss(make_corrections, is_missed, reason, expected):
    corrections = make_corrections(("clap", 0.3), is_missed=is_missed)
    assert (
        make_corrector().correct_near_miss(make_event(0.2), reason, None, corrections) == expected
    )
