import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinedge import Event
from kinedge_export.datasets.annotations import Span
from kinedge_export.evaluation.scoring import FalseAlarmRate, match_events, merge_match_results


def make_event(t, label="wave", person=0):
    return Event(label, 0.9, person, (0, 0, 2), t - 1, t, t)


@pytest.mark.parametrize(("t", "count"), [(9.59, 0), (9.6, 1), (11, 1), (13.6, 1), (13.61, 0)])
def test_an_event_matches_within_the_early_and_late_tolerances(t, count):
    assert len(match_events([make_event(t)], [Span("wave", 10.1, 12.1)]).true_positives) == count


def test_events_match_the_nearest_end_and_duplicates_are_false_positives():
    first, second = Span("wave", 10, 10), Span("wave", 10.7, 10.7)
    matches = match_events(map(make_event, [11.2, 10.5, 11.0]), [first, second])
    assert [(e.t, span) for e, span in matches.true_positives] == [(10.5, second), (11.0, first)]
    assert matches.false_positives == (make_event(11.2),)
    assert matches.delays == pytest.approx([-0.2, 1.0])


def test_label_and_person_must_match():
    spans = [Span("wave", 1, 2, person="ann"), Span("none", 0, 9)]
    matches = match_events([make_event(2), make_event(2, "clap", "ann")], spans)
    assert (len(matches.true_positives), len(matches.false_positives)) == (0, 2)
    assert matches.false_negatives == (spans[0],)


def test_f1_is_micro_averaged_and_excludes_unscored_labels():
    first = match_events(
        [make_event(1), make_event(5, "walk")], [Span("wave", 1, 1), Span("walk", 8, 9)], ["walk"]
    )
    second = match_events(
        [make_event(1, "clap"), make_event(7), make_event(9)],
        [Span("clap", 1, 1), Span("clap", 4, 4)],
    )
    merged = merge_match_results([first, second])
    assert (merged.precision, merged.recall, merged.f1) == pytest.approx((2 / 4, 2 / 3, 4 / 7))
    f1_by_label = {label: matches.f1 for label, matches in merged.group_by_label().items()}
    assert f1_by_label == pytest.approx({"clap": 2 / 3, "wave": 2 / 4})


def test_false_alarm_rate_is_per_hour():
    assert FalseAlarmRate(3, 1800).per_hour == 6


times = st.integers(0, 60).map(lambda n: n / 4)
labels = st.sampled_from("ab")
spans = st.builds(lambda label, a, b: Span(label, min(a, b), max(a, b)), labels, times, times)


@given(st.lists(st.builds(make_event, times, labels), max_size=12), st.lists(spans, max_size=12))
def test_matching_equals_a_brute_force_reference(events, spans):
    unmatched, expected = sorted(spans, key=lambda span: span.end), []
    for e in sorted(events, key=lambda e: e.t):
        candidates = [
            s for s in unmatched if s.label == e.label and s.start - 0.5 <= e.t <= s.end + 1.5
        ]
        if candidates:
            expected.append((e, min(candidates, key=lambda s: abs(s.end - e.t))))
            unmatched.remove(expected[-1][1])
    matches = match_events(events, spans)
    assert (list(matches.true_positives), list(matches.false_negatives)) == (expected, unmatched)
    assert len(matches.false_positives) == len(events) - len(expected)
