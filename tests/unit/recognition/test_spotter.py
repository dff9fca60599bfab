from itertools import zip_longest

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from kinedge import KinedgeError
from kinedge.model.manifest import GraphSignature, Manifest, SpotterConfig, TrainingMetadata
from kinedge.recognition.arming import ArmingConfig
from kinedge.recognition.inference import StepOutput
from kinedge.recognition.spotter import Spotter
from kinedge.skeletons.joints import CORE_JOINTS
from kinedge.skeletons.resampling import ResampledPose

RATE_HZ = 15
LABELS = ("wave", "clap", "kick", "walk")
MANIFEST = Manifest(
    labels=LABELS,
    lasting=("walk",),
    rate=RATE_HZ,
    thresholds=dict.fromkeys(LABELS, 0.6),
    durations=dict.fromkeys(LABELS, 1.0),
    subjects=(),
    training=TrainingMetadata("default", 0, "0", {}),
    graphs={"step": GraphSignature(CORE_JOINTS, {}, {"scores": (-1, 1, len(LABELS))})},
)


def make_peak(at_seconds, score=0.9):
    return [0.0] * round(at_seconds * RATE_HZ) + [score] * 4


def make_steps(person=0, padding=30, **scores_by_label):
    columns = [scores_by_label.get(label, []) for label in LABELS]
    rows = [*zip_longest(*columns, fillvalue=0.0), *[(0.0,) * len(LABELS)] * padding]
    joints, mask = np.ones((len(CORE_JOINTS), 3), np.float32), np.ones(len(CORE_JOINTS), np.float32)
    return [
        StepOutput(
            person,
            index / RATE_HZ,
            ResampledPose(index * 10**6 // RATE_HZ, joints, mask),
            list(row),
        )
        for index, row in enumerate(rows)
    ]


def make_departure(steps):
    return steps[-1]._replace(scores=None)


def make_spotter(manifest=MANIFEST, **options):
    return Spotter(manifest, manifest.thresholds, tracks_near_misses=True, **options)


def run_spotter(steps, **options):
    """Return the labels of the events, and the label and reason of each near miss."""
    spotter = make_spotter(**options)
    events = spotter.push([*steps, make_departure(steps)])
    return [event.label for event in events], [(m.label, m.reason) for m in spotter.near_misses]


@given(st.lists(st.floats(0.5, 1), max_size=60))
def test_sustained_score_fires_once(scores):
    assert run_spotter(make_steps(wave=[0, 0.9, 0.9, *scores]))[0] == ["wave"]


def test_single_step_spike_gives_no_event():
    assert run_spotter(make_steps(wave=[0, 0, 1])) == ([], [("wave", "below_threshold")])
    assert run_spotter(make_steps(wave=[0, 0, 1, 0.3])) == ([], [("wave", "too_brief")])


def test_fast_repetitions_each_fire():
    assert run_spotter(make_steps(wave=([0.9] * 5 + [0.05] * 5) * 4)) == (["wave"] * 4, [])


def test_min_interval_comes_from_manifest():
    manifest = replace(MANIFEST, spotter=SpotterConfig(min_interval_seconds=1.2))
    steps = make_steps(wave=([0.9] * 5 + [0.05] * 5) * 4)
    assert run_spotter(steps, manifest=manifest) == (["wave"] * 2, [("wave", "cooldown")] * 2)


def test_stronger_competing_label_wins():
    steps = make_steps(wave=[0, 0.7, 0.7, 0.1], clap=[0, 0.2, 0.3, 0.9, 1, 1])
    assert run_spotter(steps) == (["clap"], [("wave", "outscored")])


def test_weak_peak_after_event_is_in_cooldown():
    steps = make_steps(wave=make_peak(1, 1.0), clap=make_peak(1.9, 0.65))
    assert run_spotter(steps) == (["wave"], [("clap", "cooldown")])


def test_near_miss_has_peak_score_and_time():
    spotter = make_spotter()
    assert spotter.push(make_steps(wave=[0] * 15 + [0.2, 0.4, 0.5, 0.3])) == []
    [near_miss] = spotter.near_misses
    assert (near_miss.score, near_miss.reason) == (0.45, "below_threshold")
    assert near_miss.end == pytest.approx(17 / RATE_HZ)
    assert near_miss.t < near_miss.end + 0.3
    spotter.push([])
    assert spotter.near_misses == ()


def test_negligible_peak_and_side_effect_of_event_are_not_near_misses():
    assert run_spotter(make_steps(wave=make_peak(1, 0.05))) == ([], [])
    assert run_spotter(make_steps(wave=make_peak(1), clap=make_peak(1.3, 0.3))) == (["wave"], [])


@given(st.lists(st.tuples(st.floats(0, 1), st.floats(0, 1)), min_size=1, max_size=40))
def test_every_threshold_crossing_is_reported_and_near_misses_change_no_event(rows):
    wave, clap = map(list, zip(*rows, strict=True))
    steps = make_steps(wave=wave, clap=clap)
    spotter, events, reported, crossed = make_spotter(), [], set(), set()
    for step in steps:
        events += spotter.push([step])
        reported |= {miss.label for miss in spotter.near_misses if miss.reason != "below_threshold"}
        [state] = spotter.get_person_states()
        crossed |= {label for label, s in zip(LABELS, state.scores, strict=True) if s >= 0.6}
    assert crossed == reported | {event.label for event in events}
    assert events == Spotter(MANIFEST, MANIFEST.thresholds).push(steps)


def test_person_state_has_smoothed_scores():
    spotter = make_spotter()
    spotter.push(make_steps(padding=0, wave=[0.1, 0.3], walk=[0.0, 0.85]))
    [state] = spotter.get_person_states()
    assert state.scores == pytest.approx((0.2, 0, 0, 0.1))
    assert (state.activity.label, state.armed_until) == ("none", None)


def test_disabled_action_does_not_fire_as_competing_label():
    steps = make_steps(wave=make_peak(1, 0.7), clap=make_peak(1, 0.9), kick=make_peak(4))
    assert run_spotter(steps, disabled_labels=["clap"]) == (
        ["kick"],
        [("clap", "disabled"), ("wave", "outscored")],
    )


@pytest.mark.parametrize(("disabled_labels", "expected"), [([], "walk"), (["walk"], "none")])
def test_disabled_activity_is_reported_as_none(disabled_labels, expected):
    spotter = make_spotter(disabled_labels=disabled_labels)
    spotter.push(make_steps(padding=0, walk=[0.9] * 45))
    assert [activity.label for activity in spotter.get_activities()] == [expected]


@pytest.mark.parametrize(
    ("clap_seconds", "expected"),
    [
        (1, (["wave"], [("clap", "not_armed")])),
        (7.5, (["wave", "clap"], [])),
        (8.5, (["wave"], [("clap", "not_armed")])),
    ],
)
def test_gated_action_fires_only_within_arming_window(clap_seconds, expected):
    steps = make_steps(wave=make_peak(3), clap=make_peak(clap_seconds))
    assert run_spotter(steps, arming=ArmingConfig("wave")) == expected


def test_arming_gates_only_listed_labels():
    steps = make_steps(clap=make_peak(1), kick=make_peak(4))
    arming = ArmingConfig("wave", labels=("kick",))
    assert run_spotter(steps, arming=arming) == (["clap"], [("kick", "not_armed")])


def test_arming_applies_to_one_person_until_departure():
    spotter = make_spotter(arming=ArmingConfig("wave"))
    arming_steps = make_steps("ann", padding=3, wave=make_peak(0.5))
    [event] = spotter.push(arming_steps)
    assert spotter.get_person_states()[0].armed_until == event.t + 5
    assert spotter.push(make_steps("bob", clap=make_peak(2))) == []
    spotter.push([make_departure(arming_steps)])
    assert spotter.push(make_steps("ann", clap=make_peak(3))) == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"disabled_labels": ["clpa"]}, "disabled_labels names 'clpa'.*wave, clap"),
        ({"disabled_labels": "clap"}, "must be a list"),
        ({"arming": ArmingConfig("walk")}, "arming.label names 'walk', which is not an action"),
        ({"arming": ArmingConfig("wave", labels=("open",))}, "arming.labels names 'open'"),
        ({"arming": ArmingConfig("wave", labels=("wave",))}, "other than 'wave'"),
        ({"arming": ArmingConfig("wave", labels=())}, "Omit it"),
        ({"arming": ArmingConfig("wave", float("nan"))}, "arming.seconds"),
        ({"arming": ArmingConfig("wave"), "disabled_labels": ["wave"]}, "nobody could be armed"),
    ],
)
def test_invalid_gating_option_is_rejected(options, message):
    with pytest.raises(KinedgeError, match=message):
        make_spotter(**options)
