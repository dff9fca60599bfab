import pytest

from kinedge import Frame, Recognizer
from kinedge.performer import Performer, Step
from synthetic_data import mask_joints

ARM = ("elbow", "wrist", "hand")


def find_occluded_times(recognizer, frames):
    times = []
    for frame in frames:
        recognizer.push(frame)
        if recognizer.get_occluded_people() == ("ann",):
            times.append(frame.t)
    return times


def make_recording():
    return Performer(8, person="ann").perform([Step("idle", 8)]).recording


@pytest.mark.parametrize("parts", [("left_shoulder", "right_shoulder"), ARM])
def test_person_is_reported_after_two_seconds_until_visible_again(parts):
    recording = mask_joints(make_recording(), *parts, rows=slice(0, 150))
    times = find_occluded_times(Recognizer(), recording)
    assert 2 <= times[0] < 2.5
    assert 4.9 < times[-1] < 5.8


@pytest.mark.parametrize(
    "parts", [("hip", "knee", "ankle", "foot"), tuple(f"left_{part}" for part in ARM)]
)
def test_recognizable_person_is_not_reported(parts):
    assert find_occluded_times(Recognizer(), mask_joints(make_recording(), *parts)) == []


def test_report_ends_when_person_leaves():
    recognizer = Recognizer()
    last_time = find_occluded_times(recognizer, mask_joints(make_recording(), "shoulder"))[-1]
    assert find_occluded_times(recognizer, [Frame(last_time + 1.1, {})]) == []
