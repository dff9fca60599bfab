import numpy as np
import pytest

from kinedge import Frame
from kinedge.history.frame_buffer import FrameBuffer
from kinedge.recognition.events import PersonState


def append_frame(buffer, t, people):
    """Each coordinate is 100 * t + id, and the score is its negative."""
    poses = {person: np.full((20, 3), 100 * t + person, np.float32) for person in people}
    states = [PersonState(person, (0, 0, 0), (-100 * t - person,), None, None) for person in people]
    buffer.append(Frame(t, poses), states)


@pytest.mark.parametrize(("person_count", "frame_count"), [(1, 480), (6, 480), (7, 411), (16, 180)])
def test_newest_frames_survive_wraparound(person_count, frame_count):
    buffer, person = FrameBuffer(1), person_count - 1
    for t in range(700):
        append_frame(buffer, t, range(person_count))
    times, poses, scores = buffer.extract_person(person, 0, 700)
    assert times.tolist() == list(range(700 - frame_count, 700))
    assert poses[:, 0, 0].tolist() == (-scores[:, 0]).tolist() == (100 * times + person).tolist()


def test_absent_person_has_a_nan_pose_and_zero_scores():
    buffer = FrameBuffer(1)
    for t, people in enumerate([[1, 2], [1], [], [2]]):
        append_frame(buffer, t, people)
    _, poses, scores = buffer.extract_person(2, 0, 3)
    assert np.isnan(poses).all(axis=(1, 2)).tolist() == [False, True, True, False]
    assert scores[:, 0].tolist() == [-2, 0, 0, -302]


def test_empty_range_gives_empty_arrays():
    arrays = FrameBuffer(3).extract_person(0, 0, 1)
    assert [array.shape for array in arrays] == [(0,), (0, 20, 3), (0, 3)]
