from hypothesis import given
from hypothesis import strategies as st

from kinedge import Event, Recognizer, read_recording
from kinedge.outputs.base import FrameResult, ModelInfo
from kinedge.recognition.events import NearMiss, PersonState
from kinedge.service.pipeline import Pipeline
from kinedge.sources.base import TimestampedFrame
from kinedge.web.scene import (
    DEPARTED_HOLD_SECONDS,
    PALETTE_SIZE,
    PEAK_HOLD_SECONDS,
    SceneTracker,
)


def make_scene(thresholds=None):
    thresholds = thresholds or {"clap": 0.5}
    scene = SceneTracker()
    scene.set_model(ModelInfo("test", tuple(thresholds), tuple(thresholds), thresholds))
    return scene


def update_scene(scene, time, score_by_person, **fields):
    people = [
        PersonState(person, (0, 0, 3), (score,), None, None)
        for person, score in score_by_person.items()
    ]
    result = FrameResult(capture_time=time, people=people, **fields)
    scene.update(result)
    return {int(view.id): view for view in scene.build_views(result)}


def test_each_persons_peak_is_held_and_then_expires():
    scene = make_scene()
    update_scene(scene, 100, {1: 0.0, 2: 0.94})
    assert update_scene(scene, 101.4, {1: 0.0, 2: 0.1})[2].peaks[0].score == 0.94
    assert update_scene(scene, 101 + PEAK_HOLD_SECONDS, {2: 0.1})[2].peaks[0].score == 0.1


def test_a_departed_person_keeps_their_peak_until_they_are_removed():
    scene = make_scene()
    update_scene(scene, 100, {1: 0.94})
    view = update_scene(scene, 99 + DEPARTED_HOLD_SECONDS, {})[1]
    assert (view.departed_at, view.peaks[0].score) == (100, 0.94)
    assert update_scene(scene, 101 + DEPARTED_HOLD_SECONDS, {}) == {}


def test_an_event_decided_as_its_person_leaves_is_shown():
    event = Event("clap", 0.8, 7, (0, 0, 3), 1, 2, 3)
    assert update_scene(make_scene(), 100, {}, events=[event])[7].peaks[0].fired_at == 100


def test_a_near_miss_replaces_an_event_only_after_its_highlight():
    scene, tail = make_scene(), NearMiss("clap", 0.6, 7, (0, 0, 3), 2, 3, 3, "cooldown")
    update_scene(scene, 100, {7: 0.94}, events=[Event("clap", 0.94, 7, (0, 0, 3), 1, 2, 2)])
    [peak] = update_scene(scene, 101, {7: 0.1}, near_misses=[tail])[7].peaks
    assert (peak.score, peak.fired_at, peak.suppression_reason) == (0.94, 100, None)
    [peak] = update_scene(scene, 104, {7: 0.1}, near_misses=[tail])[7].peaks
    assert (peak.score, peak.fired_at, "too soon" in peak.suppression_reason) == (0.6, None, True)


def test_a_new_model_resets_the_peaks():
    scene = make_scene({"clap": 0.5})
    update_scene(scene, 100, {1: 0.94})
    scene.set_model(ModelInfo("other", ("wave",), ("wave",), {"wave": 0.5}))
    assert update_scene(scene, 101, {1: 0.1})[1].peaks[0].score == 0.1


@given(st.lists(st.sets(st.integers(0, 30), max_size=4), max_size=30))
def test_colors_are_distinct_and_stable_and_the_scene_is_bounded(people_by_frame):
    scene, previous_colors = make_scene(), {}
    for index, people in enumerate(people_by_frame):
        views = update_scene(scene, 100 + index, dict.fromkeys(people, 0.0))
        colors = {person: views[person].color_index for person in people}
        assert len(set(colors.values())) == len(people)
        assert all(
            colors[person] == previous_colors[person] for person in people & {*previous_colors}
        )
        assert len(views) <= PALETTE_SIZE
        previous_colors = colors


def test_on_a_real_stream_every_high_peak_fires_or_gives_a_reason(public_dataset):
    recognizer = Recognizer()
    pipeline, scene = Pipeline(recognizer, "test"), make_scene(recognizer.thresholds)
    events, fired, unexplained_since = set(), set(), {}
    for frame in read_recording(public_dataset("utkinect") / "s04_e01.csv"):
        now = 100 + frame.t
        result = pipeline.process_frame(TimestampedFrame(frame, now))
        scene.update(result)
        events |= {(event.label, now) for event in result.events}
        for view in scene.build_views(result):
            for label, peak in zip(recognizer.labels, view.peaks, strict=False):
                is_action = label in recognizer.action_labels
                is_high = is_action and peak.score >= recognizer.thresholds[label]
                if peak.fired_at:
                    assert peak.score >= recognizer.thresholds[label] - 0.001
                    fired.add((label, peak.fired_at))
                if is_high and not (peak.fired_at or peak.suppression_reason):
                    assert now - unexplained_since.setdefault(label, now) < 3, (label, frame.t)
                else:
                    unexplained_since.pop(label, None)
    assert fired == events != set()
