from dataclasses import replace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from kinedge_export.augmentation.motion_sequence import (
    ANY_CLASS,
    VECTOR_COUNT,
    BodyPart,
    MotionSequence,
    Segment,
)
from kinedge_export.augmentation.targets import (
    IGNORE_INDEX,
    compute_allowed_classes,
    compute_progress_targets,
    compute_targets,
)

BACKGROUND = 2


def make_stream(*segments):
    stream = MotionSequence.from_vectors(np.zeros((100, VECTOR_COUNT, 3), np.float32))
    return replace(stream, segments=segments)


def make_segment(class_index, start, end, **flags):
    return Segment(class_index, start, end, BodyPart.ARMS, **flags)


def find_steps(mask):
    return np.flatnonzero(mask).tolist()


def test_action_is_required_just_after_its_end_and_tolerated_around_it():
    allowed = compute_allowed_classes(make_stream(make_segment(1, 20, 50)), 3, ())
    assert find_steps(compute_targets(allowed) == 1) == [50, 51, 52, 53]
    assert find_steps(allowed[:, 1]) == list(range(46, 59))
    assert not allowed[:, 0].any()


def test_labeled_moment_is_required_later():
    allowed = compute_allowed_classes(make_stream(make_segment(0, 20, 50, is_moment=True)), 3, ())
    assert find_steps(compute_targets(allowed) == 0) == [53, 54, 55, 56]


def test_optional_action_is_never_required():
    allowed = compute_allowed_classes(make_stream(make_segment(0, 20, 50, is_optional=True)), 3, ())
    assert allowed[:, BACKGROUND].all()
    assert allowed[50, 0]


@given(st.integers(8, 40))
def test_repetitions_are_separated_by_required_background(period):
    stream = make_stream(make_segment(0, 5, 30), make_segment(0, 30, 30 + period))
    targets = compute_targets(compute_allowed_classes(stream, 3, ()))
    assert (targets == 0).sum() == 8
    assert BACKGROUND in targets[34 : 30 + period]


def test_activity_is_required_throughout_after_a_delay():
    allowed = compute_allowed_classes(make_stream(make_segment(0, 20, 60)), 3, {0})
    assert find_steps(compute_targets(allowed) == 0) == list(range(30, 60))
    assert find_steps(allowed[:, 0]) == list(range(20, 70))


def test_tolerated_class_allows_no_other_label():
    stream = make_stream()
    stream.tolerated[10], stream.tolerated[11] = 1, ANY_CLASS
    allowed = compute_allowed_classes(stream, 3, ())
    assert allowed[9:12].tolist() == [[False, False, True], [False, True, True], [True] * 3]
    assert compute_targets(allowed)[9:12].tolist() == [BACKGROUND, IGNORE_INDEX, IGNORE_INDEX]


def test_hard_negative_is_background():
    allowed = compute_allowed_classes(make_stream(make_segment(BACKGROUND, 20, 50)), 3, ())
    assert (compute_targets(allowed) == BACKGROUND).all()


def test_progress_target_covers_the_second_half_of_an_action():
    stream = make_stream(make_segment(1, 20, 50))
    targets = compute_targets(compute_allowed_classes(stream, 3, ()))
    progress = compute_progress_targets(stream, targets, BACKGROUND)
    assert find_steps(progress == 1) == list(range(35, 54))
    assert (progress[20:35] == IGNORE_INDEX).all()
