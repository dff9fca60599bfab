import numpy as np
import pytest

from kinedge import JOINTS, Frame
from kinedge.performer import Performer, Step, together
from kinedge.recorder.clip_recorder import ClipRecorder, InvalidClipError, Prompt
from kinedge.recorder.display import RecorderDisplay
from kinedge.sources.playback import RecordingSource

LEFT_WRIST, RIGHT_WRIST = JOINTS.index("left_wrist"), JOINTS.index("right_wrist")


def record_clip(frames):
    return ClipRecorder(RecordingSource(frames, 0), RecorderDisplay()).record_clip(
        Prompt("move", 2, None)
    )


def perform_move(move, wait=2.5, **performer):
    return Performer(**performer).perform([Step("idle", wait, pause=0), move, Step("idle", 6)])


def measure_height_range(recording, joint):
    return np.ptp(recording.poses[:, joint, 1])


@pytest.mark.parametrize("noise", [0.002, 0.012])
@pytest.mark.parametrize("move", ["high_wave", "squat", "t_pose", "clap"])
def test_clip_is_trimmed_to_motion_plus_margin(move, noise):
    recording, [span] = perform_move(move, wait=4, noise=noise)
    clip = record_clip(recording)
    start = recording.times[(recording.poses == clip.poses[0]).all(axis=(1, 2))].item()
    assert span.start - 1 < start < span.start + 0.1
    assert span.end - 0.1 < start + clip.times[-1] < span.end + 1


def test_selected_person_is_kept_when_another_passes_in_front():
    far = perform_move("high_wave", person="far", position=(0.5, 4))
    near = perform_move("raise_left_hand", person="near", position=(0, 2.5))
    passer = Performer(person="passer", position=(0, 1.5), start=3).perform(["squat"])
    clip = record_clip(together(far, near, passer).recording)
    assert set(clip.people) == {0}
    assert measure_height_range(clip, LEFT_WRIST) > 0.5 > measure_height_range(clip, RIGHT_WRIST)
    assert np.nanmean(clip.poses[..., 2]) == pytest.approx(2.5, abs=0.1)


def test_countdown_waits_for_person_and_names_hidden_parts(capsys):
    recording, _ = perform_move("high_wave", start=10)
    recording.poses[:, [JOINTS.index("left_ankle"), JOINTS.index("left_foot")]] = np.nan
    assert (
        measure_height_range(
            record_clip([Frame(0, {}), Frame(9, {0: {"head": (0, 1, 1)}}), *recording]), RIGHT_WRIST
        )
        > 0.5
    )
    assert capsys.readouterr().out.splitlines()[:3] == [
        "  Waiting: nobody is in view",
        "  Waiting: too little of you is in view; step back",
        "  Get ready, 2: partly in view (no ankle)",
    ]


def test_clip_without_motion_or_person_is_invalid():
    with pytest.raises(InvalidClipError, match="no motion"):
        record_clip(perform_move("idle", noise=0.012).recording)
    with pytest.raises(InvalidClipError, match="out of view"):
        record_clip(
            Frame(f.t, {} if f.t > 3 else f.people) for f in perform_move("squat").recording
        )
