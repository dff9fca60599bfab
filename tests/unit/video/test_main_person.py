import numpy as np
import pytest

from kinedge import Frame
from kinedge.performer import Performer
from kinedge.skeletons.recording_file import recording_of
from kinedge.video.main_person import select_main_person

WAVE = Performer(position=(0, 2.5), noise=0).perform(["high_wave"]).recording.poses


def build_recording(get_people):
    return recording_of(Frame(i / 30, get_people(i, pose)) for i, pose in enumerate(WAVE))


@pytest.mark.parametrize(
    "get_bystander",
    [
        pytest.param(lambda index: WAVE[0] + [0.6, 0, -0.5], id="nearer_and_still"),
        pytest.param(lambda index: WAVE[index] + [0.6, 0, 2], id="farther_and_waving"),
        pytest.param(lambda index: WAVE[0] + [index / 30 - 1, 0, -0.5], id="passing_in_front"),
    ],
)
def test_bystander_is_dropped_with_a_warning(get_bystander, caplog):
    recording = build_recording(lambda index, pose: {1: get_bystander(index), 2: pose})
    np.testing.assert_array_equal(select_main_person(recording, "clip.mp4").poses, WAVE)
    assert "clip.mp4: more than one person" in caplog.text


def test_broken_track_is_joined_without_a_warning(caplog):
    recording = build_recording(lambda i, pose: {} if i == 20 else {1 + (i > 20): pose})
    selected = select_main_person(recording, "clip.mp4")
    assert selected.people == [None if index == 20 else 1 for index in range(len(WAVE))]
    assert not caplog.text


def test_later_person_elsewhere_is_not_joined():
    last = len(WAVE) - 5
    recording = build_recording(
        lambda i, pose: {1: pose} if i < last else {2: np.add(pose, [2, 0, 0])}
    )
    assert select_main_person(recording, "clip.mp4").people == [1] * last + [None] * 5
