from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from kinedge import JOINTS, Frame, KinedgeError, Recognizer
from kinedge.performer import Performer, Step, together
from kinedge.recognition.offline import find_events
from kinedge.recognition.replay import replay_scores, score_recording
from synthetic_data import mask_joints

SCRIPT = ["squat", "t_pose", "raise_left_hand"]


@pytest.fixture
def recognizer(gesture_model):
    return Recognizer(gesture_model)


def detect_labels(recognizer, frames):
    return [event.label for event in find_events(recognizer, frames)]


def make_recording(script=SCRIPT, subject=8, **options):
    return Performer(subject, **options).perform(["idle", *script]).recording


def test_event_has_person_position_and_times(recognizer):
    recording, spans = Performer(8, person="ann", position=(0.7, 3.1)).perform(["idle", *SCRIPT])
    events = find_events(recognizer, recording)
    assert [(event.label, event.person) for event in events] == [(name, "ann") for name in SCRIPT]
    for event, span in zip(events, spans, strict=True):
        assert event.start < event.end <= event.t
        assert (event.start, event.end) == pytest.approx((span.start, span.end), abs=0.6)
        assert event.position[::2] == pytest.approx((0.7, 3.1), abs=0.2)


def test_runtimes_and_replay_give_same_events(recognizer, gesture_model):
    events = find_events(recognizer, make_recording())
    assert (
        replay_scores(score_recording(recognizer, make_recording()), recognizer.model.manifest)
        == events
    )
    onnx_events = find_events(Recognizer(gesture_model, runtime="onnxruntime"), make_recording())
    assert [(event.label, event.t) for event in onnx_events] == [
        (event.label, event.t) for event in events
    ]


@pytest.mark.parametrize("person_count", [2, 5, 8])
def test_batched_people_get_same_events_as_alone(recognizer, person_count):
    performances = [
        Performer(person, person=person, start=person // 3 / 3).perform(
            ["idle", SCRIPT[person % 3]]
        )
        for person in range(person_count)
    ]
    alone = {
        (e.person, e.label, e.end)
        for performance in performances
        for e in find_events(recognizer, performance.recording)
    }
    assert len(alone) == person_count
    assert {
        (e.person, e.label, e.end)
        for e in find_events(recognizer, together(*performances).recording)
    } == alone


@pytest.mark.parametrize("seated", [False, True])
def test_idling_and_fidgeting_give_no_events(recognizer, seated):
    assert (
        detect_labels(
            recognizer, make_recording([Step("idle", 20), Step("fidget", 60)], seated=seated)
        )
        == []
    )


def test_consecutive_repetitions_count_and_partial_ones_do_not(recognizer):
    script = [Step("squat", extent=extent, pause=0) for extent in (1, 1, 0.3, 1, 1, 0.3, 1)]
    assert detect_labels(recognizer, make_recording(script)) == ["squat"] * 5


def test_consecutive_different_actions_each_fire(recognizer):
    assert (
        detect_labels(recognizer, make_recording([Step(name, pause=0) for name in SCRIPT * 2]))
        == SCRIPT * 2
    )


@pytest.mark.parametrize(
    "options", [{"seated": True}, {"heading": 1.0}, {"rate": 8}, {"noise": 0.02}]
)
def test_recognition_is_robust_to_posture_heading_rate_and_noise(recognizer, options):
    assert detect_labels(recognizer, make_recording(SCRIPT[1:], **options)) == SCRIPT[1:]


@pytest.mark.parametrize(
    "occluded_parts", [("knee", "ankle", "foot"), ("hip", "knee", "ankle", "foot")]
)
def test_recognition_is_robust_to_occluded_legs(recognizer, occluded_parts):
    assert (
        detect_labels(recognizer, mask_joints(make_recording(SCRIPT[1:]), *occluded_parts))
        == SCRIPT[1:]
    )


def test_recognition_is_robust_to_camera_tilt(recognizer):
    recording = make_recording()
    tilt = Rotation.from_euler("x", 15, degrees=True).as_matrix().astype(np.float32)
    assert detect_labels(recognizer, replace(recording, poses=recording.poses @ tilt)) == SCRIPT


def test_short_frame_gaps_are_interpolated(recognizer):
    assert (
        detect_labels(recognizer, [frame for frame in make_recording() if frame.t % 1.3 > 0.25])
        == SCRIPT
    )


def test_earlier_occlusion_does_not_affect_later_events(recognizer):
    recording = make_recording([Step("idle", 8), *SCRIPT])
    occluded = mask_joints(recording, "elbow", "wrist", "hand", "head", rows=slice(10, 50))
    assert find_events(recognizer, occluded) == find_events(recognizer, recording) != []


def test_too_few_joints_give_no_event(recognizer):
    recording = mask_joints(make_recording(), "head", "elbow", "hip", "knee", "ankle", "foot")
    assert find_events(recognizer, recording) == []
    with pytest.raises(KinedgeError, match="nobody is seen"):
        recognizer.classify(recording)


def test_person_leaves_after_one_second_unseen(recognizer):
    frame = next(iter(make_recording()))
    recognizer.push(frame)
    recognizer.push(Frame(0.99, {}))
    assert list(recognizer.positions()) == [0]
    recognizer.push(Frame(1.0, {}))
    assert recognizer.positions() == {}


def test_repeated_time_is_dropped_and_earlier_time_restarts(recognizer):
    frames = list(make_recording())
    duplicated = [copy for frame in frames for copy in (frame, Frame(frame.t, frames[70].people))]
    assert find_events(recognizer, duplicated + frames) == find_events(recognizer, frames) * 2


def test_named_joints_give_same_events_as_arrays(recognizer):
    named = [
        Frame(frame.t, {0: dict(zip(JOINTS, frame.people[0].tolist(), strict=True))})
        for frame in make_recording()
    ]
    assert find_events(recognizer, named) == find_events(recognizer, make_recording())


def test_finish_reports_action_at_end_of_recording(recognizer):
    assert detect_labels(recognizer, make_recording([Step("t_pose", pause=0)])) == ["t_pose"]


def test_sensitivity_adjusts_thresholds_overall_or_by_label(gesture_model, recognizer):
    adjusted = Recognizer(gesture_model, sensitivity={"squat": 0.1, "*": 0.9}).thresholds
    assert adjusted["squat"] > recognizer.thresholds["squat"]
    assert adjusted["t_pose"] < recognizer.thresholds["t_pose"]
    for invalid, message in (({"sqat": 0.1}, "sqat"), (1.5, "0 to 1"), (float("nan"), "0 to 1")):
        with pytest.raises(KinedgeError, match=message):
            Recognizer(gesture_model, sensitivity=invalid)


@pytest.mark.parametrize(
    ("pose", "message"),
    [
        ({"tail": (0, 1, 2)}, "no known joint, only such as 'tail'"),
        ({"head": (0, 1)}, r"\(x, y, z\)"),
        ({"head": 1.5}, r"\(x, y, z\)"),
        ({"head": ("a", "b", "c")}, r"\(x, y, z\)"),
        ([[0, 1, 2]] * 25, r"shape \(25, 3\)"),
    ],
)
def test_malformed_pose_error_names_cause(pose, message):
    with pytest.raises(KinedgeError, match=message):
        Frame(0, {1: pose})


def test_pose_accepts_nested_lists():
    assert Frame(0, {1: [[0, 1, 2]] * len(JOINTS)}).people[1][-1].tolist() == [0, 1, 2]
