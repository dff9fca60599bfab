import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from daemon_helpers import (
    make_frames,
)
from kinedge import JOINTS, Frame
from kinedge.messaging.messages import encode_message
from kinedge.outputs.zeromq import build_skeleton_message
from kinedge.sources.base import TimestampedFrame
from kinedge.sources.skeleton_stream import (
    FrameAssembler,
    InvalidMessageError,
    StreamValidator,
    parse_skeleton_message,
)
from skeleton_messages import INVALID_MESSAGES, make_message, make_person

POSE = next(iter(make_frames())).people[0]


@pytest.mark.parametrize(("parts", "cause"), INVALID_MESSAGES, ids=range(len(INVALID_MESSAGES)))
def test_invalid_message_is_rejected_with_its_cause(parts, cause):
    with pytest.raises(InvalidMessageError, match=cause):
        parse_skeleton_message(parts)


def test_null_nan_and_absent_joints_are_unseen_and_unknown_ones_ignored():
    joints = {"head": [1, 2, 3], "neck": None, "spine": [float("nan")] * 3, "tail": [1, 1, 1]}
    pose = parse_skeleton_message(
        make_message([make_person("ann", pelvis=[None] * 3, **joints)])
    ).people["ann"]
    assert pose[0].tolist() == [1, 2, 3]
    assert np.isnan(pose[1:]).all()


json_values = st.recursive(
    st.none() | st.floats() | st.integers() | st.text(), st.lists, max_leaves=4
)
points = st.lists(st.floats(), min_size=3, max_size=3) | json_values


@given(st.floats() | json_values, json_values, st.dictionaries(st.sampled_from(JOINTS), points))
def test_any_json_gives_a_publishable_frame_or_an_error(t, person, joints):
    try:
        frame = parse_skeleton_message(make_message([{"person": person, "joints": joints}], t))
    except InvalidMessageError:
        return
    assert json.loads(encode_message(build_skeleton_message(frame))[1])["t"] == t


def test_joint_names_are_spelled_as_in_files():
    joints = {"HandLeft": [1, 1, 2], "RIGHT_WRIST": [2, 1, 2], "SpineBase": [3, 1, 2]}
    pose = parse_skeleton_message(make_message([make_person(**joints)])).people[1]
    indices = [JOINTS.index(name) for name in ("left_hand", "right_wrist", "pelvis")]
    assert pose[indices, 0].tolist() == [1, 2, 3]


def test_envelope_keys_of_any_type_are_ignored():
    assert parse_skeleton_message(make_message([], 2, v="one", time="noon")).t == 2


def assemble_frames(messages):
    """Return (t, ids, index of the completing message) for each frame of (t, id) `messages`."""
    assembler, frames = FrameAssembler(), []
    for index, (t, *people) in enumerate(messages):
        assembler.add_message(TimestampedFrame(Frame(t, dict.fromkeys(people, POSE)), 0))
        frames += [(frame.t, list(frame.people), index) for frame, _ in assembler.pop_frames(0)]
    return frames


def test_one_message_per_frame_is_never_delayed():
    assert assemble_frames([(0, 1, 2), (0.1, 1), (0.2,)]) == [
        (0, [1, 2], 0),
        (0.1, [1], 1),
        (0.2, [], 2),
    ]


@pytest.mark.parametrize("skew_seconds", [0, 0.001])
def test_one_message_per_person_is_merged_from_the_second_frame(skew_seconds):
    messages = [(t + skew_seconds * person, person) for t in (0, 1, 2) for person in (0, 1)]
    assert assemble_frames(messages) == [(0, [0], 0), (1, [0, 1], 3), (2, [0, 1], 5)]


def test_incomplete_frame_is_released_by_the_next_frame():
    assert assemble_frames([(0, 0), (0, 1), (1, 1), (2, 0), (2, 1)])[1:] == [
        (1, [1], 3),
        (2, [0, 1], 4),
    ]


def test_incomplete_frame_is_released_by_a_timeout():
    assembler = FrameAssembler()
    for t, person in [(0, 0), (0, 1), (1, 1)]:
        assembler.add_message(TimestampedFrame(Frame(t, {person: POSE}), 100))
    assert [frame.t for frame, _ in assembler.pop_frames(100.04)] == [0]
    assert [frame.t for frame, _ in assembler.pop_frames(100.06)] == [1]


def find_faults(messages):
    validator = StreamValidator()
    return " ".join(filter(None, map(validator.check_message, messages)))


def keep_only_arms(pose):
    is_kept = np.array([name.endswith(("wrist", "elbow")) for name in JOINTS])
    return np.where(is_kept[:, None], pose, np.nan)


@pytest.mark.parametrize(
    ("transform", "expected_text"),
    [
        (lambda pose: pose * (1, -1, 1), "y may point down"),
        (lambda pose: pose * (1, 1, 0), "no depth"),
        (lambda pose: pose * 10, "a body measures"),
        (keep_only_arms, "enough joints"),
    ],
)
def test_unusable_poses_are_reported_within_a_second(transform, expected_text):
    frames = list(make_frames())[:30]
    assert expected_text in find_faults(Frame(f.t, {0: transform(f.people[0])}) for f in frames)


@pytest.mark.parametrize(
    ("transform", "expected_text"),
    [
        (lambda t: 1000 * t, "`t` in seconds"),
        (lambda t: -t, "goes back"),
        (lambda t: 5.0, "repeats"),
        (lambda t: float(round(t)), "repeats"),
    ],
)
def test_unusable_clock_is_reported_within_a_second(transform, expected_text):
    frames = list(make_frames())[:30]
    assert expected_text in find_faults(Frame(transform(f.t), f.people) for f in frames)


def test_two_people_with_one_id_are_reported():
    messages = [Frame(f.t, {0: f.people[0] + x}) for f in make_frames() for x in (0, 1)]
    assert "an id per person" in find_faults(messages)


def test_valid_streams_give_no_fault():
    assert not find_faults([*make_frames(), *make_frames()])
    assert not find_faults(frame for frame in make_frames() for _ in range(2))
    assert not find_faults(Frame(f.t, {n: f.people[0] + n}) for f in make_frames() for n in (0, 1))
