import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from pytest import approx

from cli_helpers import extract_code_blocks
from kinedge import JOINTS, Frame, KinedgeError
from kinedge.performer import REPERTOIRE, Performer, Step
from kinedge.recognition.posture_monitor import PostureMonitor, find_falls, find_posture_spans
from kinedge.recognition.posture_states import FallState

LEGS = [index for index, name in enumerate(JOINTS) if name.endswith(("knee", "ankle", "foot"))]
FALL_START, IMPACT, FALL_END = 3.0, 4.0, 11.0
FALL_SCRIPT = [Step("idle", FALL_START, pause=0), Step("fall", FALL_END - FALL_START, pause=2)]


def generate_frames(script, subject=0, **options):
    return list(Performer(subject, **options).perform(script).recording)


def map_poses(frames, transform):
    return [
        Frame(frame.t, {person: transform(pose.copy()) for person, pose in frame.people.items()})
        for frame in frames
    ]


def pitch_camera(frames, degrees):
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    rotation = np.array([[1, 0, 0], [0, cos, -sin], [0, sin, cos]])
    return map_poses(frames, lambda pose: (pose - (0, degrees / 30, 0)) @ rotation)


def hide_legs(frames):
    return map_poses(frames, lambda pose: np.where(np.isin(range(20), LEGS)[:, None], np.nan, pose))


def lose_tracking(frames, start, end=math.inf):
    return [Frame(frame.t, {}) if start <= frame.t < end else frame for frame in frames]


def renumber_person(frames, start):
    return [
        Frame(frame.t, {"new": frame.people[0]}) if frame.t >= start and frame.people else frame
        for frame in frames
    ]


def truncate_frames(frames, end):
    return [frame for frame in frames if frame.t <= end]


def run_monitor(frames, **options):
    monitor = PostureMonitor(**options)
    for frame in frames:
        monitor.push(frame)
    return monitor


def get_postures(frames):
    return [span.posture for span in find_posture_spans(frames)]


def get_fall_states(frames, **options):
    return [fall.state for fall in find_falls(frames, **options)]


@pytest.fixture(scope="module")
def fall_frames():
    return generate_frames(FALL_SCRIPT)


views = st.fixed_dictionaries(
    {
        "subject": st.integers(0, 99),
        "heading": st.integers(-180, 180),
        "rate": st.sampled_from([10, 15, 30]),
        "noise": st.sampled_from([0.002, 0.015]),
    }
)


@settings(max_examples=15)
@given(views, st.integers(0, 45))
def test_fall_is_reported_within_two_seconds_from_any_view(view, pitch):
    frames = pitch_camera(generate_frames(FALL_SCRIPT, **view), pitch)
    fallen, still_down, recovered = find_falls(frames, still_down_seconds=3)
    assert [fallen.state, still_down.state, recovered.state] == [
        "fallen",
        "still_down",
        "recovered",
    ]
    assert FALL_START < fallen.since < fallen.t <= FALL_START + 2
    assert still_down.t == approx(fallen.since + 3, abs=0.11)
    assert recovered.t == approx(FALL_END, abs=1)
    assert {(fall.id, fall.since) for fall in (still_down, recovered)} == {(1, fallen.since)}


@settings(max_examples=15)
@given(views, st.integers(0, 45))
def test_sitting_and_lying_are_postures_without_a_fall(view, pitch):
    frames = pitch_camera(generate_frames(["idle", "sit", Step("idle", 2), "lie"], **view), pitch)
    postures = get_postures(truncate_frames(frames, 20))
    assert postures[:3] == ["standing", "sitting", "standing"]
    assert postures[-1] == "lying"
    assert find_falls(frames) == []


@pytest.mark.parametrize("move", sorted({*REPERTOIRE, "fidget"} - {"sit", "lie", "fall"}))
def test_gestures_and_exercise_change_no_state(move):
    frames = generate_frames(["idle", move, move], subject=1)
    assert get_postures(frames) == ["standing"]
    assert find_falls(frames) == []


@pytest.mark.parametrize("pitch", [0, 45])
def test_seated_person_is_sitting_whatever_the_arms_do(pitch):
    frames = generate_frames(["fidget", "drink", "two_hand_wave"], seated=True)
    assert get_postures(pitch_camera(frames, pitch)) == ["sitting"]


@pytest.mark.parametrize(("ankle_y", "expected"), [(-0.9, "sitting"), (-0.5, "lying")])
def test_reclined_person_is_sitting_if_the_feet_are_down(ankle_y, expected):
    joints = {
        "left_shoulder": (0.41, -0.31, 3),  # 65° from the vertical
        "left_hip": (0, -0.5, 3),
        "left_knee": (-0.45, -0.5, 3),
        "left_ankle": (-0.6, ankle_y, 3),
    }
    assert get_postures([Frame(t, {0: joints}) for t in (0, 0.5)]) == [expected]


def test_hidden_legs_give_unknown_without_a_floor():
    assert get_postures(hide_legs(generate_frames(["idle", "sit"]))) == ["unknown"]


def test_hidden_legs_are_resolved_by_height_above_the_floor():
    frames = generate_frames([Step("idle", 4), "sit", "idle"], subject=1)
    assert get_postures(frames[:60] + hide_legs(frames[60:])) == ["standing", "sitting", "standing"]


def test_fall_is_found_without_legs(fall_frames):
    assert get_fall_states(hide_legs(fall_frames)) == ["fallen", "recovered"]


def test_floor_follows_a_moved_camera():
    frames = generate_frames([Step("idle", 20), "fall", "idle"])
    frames = frames[:300] + pitch_camera(frames[300:], 40)
    floor = run_monitor(truncate_frames(frames, 15)).floor
    assert math.degrees(math.atan2(-floor.up[2], floor.up[1])) == approx(40, abs=5)
    assert [fall.since for fall in find_falls(frames)] == approx([22, 22], abs=0.3)


def test_nudged_camera_is_no_fall():
    frames = generate_frames([Step("idle", 4), Step("sit", 12)])
    assert find_falls(frames[:270] + map_poses(frames[270:], lambda p: p - (0, 0.8, 0))) == []


def test_fall_onto_a_bed_is_no_fall(fall_frames):
    def land_on_bed(pose):
        pose[:, 1] = np.maximum(pose[:, 1], -0.4)
        return pose

    frames = fall_frames[:95] + map_poses(fall_frames[95:240], land_on_bed)
    assert get_postures(frames) == ["standing", "lying"]
    assert find_falls(frames) == []


def test_sit_ups_are_no_fall():
    frames = generate_frames(["idle", Step("lie", 10)])
    reclining = [frame for frame in frames if 4.4 <= frame.t <= 5.8][::2]
    poses = truncate_frames(frames, 6) + (reclining[::-1] + reclining) * 4 + reclining[-1:] * 60
    assert find_falls([Frame(index / 30, frame.people) for index, frame in enumerate(poses)]) == []


def test_distorted_last_poses_are_no_fall():
    def invert_pose(pose):
        pose[:, 1] = -0.9 - 0.1 * pose[:, 1]
        return pose

    frames = generate_frames([Step("idle", 3)])
    assert find_falls(frames[:-6] + map_poses(frames[-6:], invert_pose)) == []


def test_descent_is_no_fall_if_the_track_jumps_back_upright(fall_frames):
    descent = truncate_frames(fall_frames, IMPACT - 0.15)
    standing = [Frame(descent[-1].t + 0.02 + frame.t, frame.people) for frame in fall_frames[:20]]
    assert find_falls(descent + standing) == []


@pytest.mark.parametrize("end", [IMPACT - 0.15, IMPACT, IMPACT + 0.3])
def test_fall_is_decided_at_the_end_of_a_short_file(fall_frames, end):
    frames = [frame for frame in fall_frames if FALL_START - 0.5 <= frame.t <= end]
    assert get_fall_states(frames) == ["fallen"]


@pytest.mark.parametrize("loss_time", [IMPACT - 0.25, IMPACT + 2])
def test_person_lost_during_a_fall_stays_down(fall_frames, loss_time):
    monitor = run_monitor(lose_tracking(fall_frames, loss_time), still_down_seconds=5)
    assert [fall.state for fall in monitor.falls] == ["still_down"]
    assert [(state.person, state.posture) for state in monitor.postures] == [(0, "lying")]


@pytest.mark.parametrize(
    ("loss_start", "loss_end"), [(3.5, 3.5), (3.4, 4.1), (3.9, 7), (5, FALL_END)]
)
def test_new_id_continues_the_fall(fall_frames, loss_start, loss_end):
    frames = renumber_person(lose_tracking(fall_frames, loss_start, loss_end), loss_end)
    falls = find_falls(frames)
    assert [(fall.id, fall.state) for fall in falls] == [(1, "fallen"), (1, "recovered")]
    assert [state.person for state in run_monitor(frames).postures] == ["new"]


def test_bystander_does_not_end_the_fall_of_a_lost_person(fall_frames):
    bystander = generate_frames([Step("idle", 5)], person="b", position=(1.0, 2.8), start=6)
    monitor = run_monitor(truncate_frames(fall_frames, 5.9) + bystander)
    assert [(fall.person, fall.state) for fall in monitor.falls] == [(0, "fallen")]
    assert {state.person: state.posture for state in monitor.postures} == {
        0: "lying",
        "b": "standing",
    }


def test_standing_on_the_vacated_position_ends_the_fall(fall_frames):
    monitor = run_monitor(truncate_frames(fall_frames, 6))
    x, _, z = monitor.falls[0].position
    far = generate_frames([Step("idle", 1)], person="b", position=(2, 2), start=100)
    near = generate_frames([Step("idle", 1)], person="b", position=(x, z), start=102)
    changes = [change for frame in far + near for change in monitor.push(frame)]
    falls = [change for change in changes if isinstance(change, FallState)]
    assert [(fall.state, fall.t) for fall in falls] == [("still_down", 100), ("recovered", 102)]
    assert [state.person for state in monitor.postures] == ["b"]


@pytest.mark.parametrize(
    ("move", "absence_seconds", "expected"),
    [("sit", 2, []), ("lie", 3600, ["lying"]), ("lie", 9 * 3600, [])],
)
def test_only_a_lying_person_remains_after_vanishing(move, absence_seconds, expected):
    monitor = run_monitor(truncate_frames(generate_frames(["idle", move]), 7.5))
    monitor.push(Frame(7.5 + absence_seconds, {}))
    assert [state.posture for state in monitor.postures] == expected


def test_stalled_source_still_reaches_still_down(fall_frames):
    monitor = run_monitor(truncate_frames(fall_frames, IMPACT))
    assert [change.state for change in monitor.advance(1) if isinstance(change, FallState)] == [
        "fallen"
    ]
    assert monitor.advance(29) == []
    assert [change.state for change in monitor.advance(31)] == ["still_down"]


def test_clock_restart_keeps_an_open_fall(fall_frames):
    restarted = [Frame(frame.t - 1000, frame.people) for frame in fall_frames if frame.t > 6]
    states = get_fall_states(truncate_frames(fall_frames, 6) + restarted, still_down_seconds=4)
    assert states == ["fallen", "still_down", "recovered"]


def test_each_fall_has_its_own_id():
    falls = find_falls(generate_frames(["idle", "fall", "fall", "idle"]))
    assert [fall.id for fall in falls] == [1, 1, 2, 2]


coordinates = st.sampled_from([0, 0.5, -1, 2, 1e30, math.nan, math.inf])
random_frames = st.builds(
    Frame,
    st.sampled_from([0, 0.1, 0.2, 0.5, 1.5, 1e9, math.nan]),
    st.dictionaries(
        st.integers(0, 2), arrays("f4", (len(JOINTS), 3), elements=coordinates.map(np.float32))
    ),
)


@given(st.lists(random_frames, max_size=12))
def test_arbitrary_frames_give_valid_spans(frames):
    assert all(span.start < span.end for span in find_posture_spans(frames))


@pytest.mark.parametrize("seconds", [0, -1, math.nan, math.inf])
def test_invalid_still_down_time_is_rejected(seconds):
    with pytest.raises(KinedgeError, match="still_down_seconds"):
        PostureMonitor(seconds)


def test_documented_example_runs():
    [example] = extract_code_blocks("postures.md", "python")
    exec(example, namespace := {})
    states = [change.state for change in namespace["changes"] if isinstance(change, FallState)]
    assert states == ["fallen", "still_down", "recovered"]
