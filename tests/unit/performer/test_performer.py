import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinedge.errors import KinedgeError
from kinedge.performer import REPERTOIRE, Performer, Step, together
from kinedge.performer.performer import SENSOR_HEIGHT
from kinedge.performer.script import parse_script
from kinedge.skeletons.joints import JOINT_INDEX
from kinedge.skeletons.labels_file import read_labels
from synthetic_data import write_dataset

X, Y, Z = range(3)
steps = st.builds(
    Step,
    st.sampled_from([*REPERTOIRE, "idle", "fidget", "挥手"]),
    seconds=st.none() | st.floats(1, 6),
    extent=st.floats(0.3, 1),
    pause=st.sampled_from([0, 0.01, 0.7]),
)


def get_trajectory(performance, joint):
    return performance.recording.poses[:, JOINT_INDEX[joint]]


def test_pose_facing_sensor_follows_recording_axes():
    standing = Performer(position=(0.5, 3.0)).perform(["idle"])
    assert (get_trajectory(standing, "right_shoulder") > get_trajectory(standing, "left_shoulder"))[
        :, X
    ].all()
    assert (get_trajectory(standing, "head") - get_trajectory(standing, "left_ankle"))[
        :, Y
    ].min() > 1.2
    assert (get_trajectory(standing, "left_foot") < get_trajectory(standing, "left_ankle"))[
        :, Z
    ].all()
    assert get_trajectory(standing, "pelvis").mean(axis=0)[[X, Z]] == pytest.approx(
        [0.5, 3.0], abs=0.1
    )


def test_positive_heading_moves_right_shoulder_away_from_sensor():
    turned = Performer(heading=90).perform(["idle"])
    across = (
        get_trajectory(turned, "right_shoulder") - get_trajectory(turned, "left_shoulder")
    ).mean(axis=0)
    assert across / np.linalg.norm(across) == pytest.approx([0, 0, 1], abs=0.1)


@given(st.integers(0, 99), st.lists(steps, min_size=1, max_size=4))
def test_motion_is_smooth_rigid_and_above_floor(subject, script):
    performance = Performer(subject, noise=0).perform(script)
    times, poses = performance.recording.times, performance.recording.poses
    assert np.diff(times) == pytest.approx(1 / 30)
    assert np.linalg.norm(np.diff(poses, axis=0), axis=-1).max() < 0.6
    assert poses[..., Y].min() > -SENSOR_HEIGHT - 0.05
    for ends in ("left_elbow left_wrist", "right_knee right_ankle", "neck right_shoulder"):
        first, second = (get_trajectory(performance, joint) for joint in ends.split())
        assert np.ptp(np.linalg.norm(first - second, axis=1)) < 1e-5


def test_frames_depend_only_on_subject_and_seed():
    def perform_squat(subject, seed):
        return Performer(subject, seed=seed, noise=0).perform([Step("squat", 2)]).recording.poses

    assert np.array_equal(perform_squat(1, 1), perform_squat(1, 1))
    assert 0.005 < np.abs(perform_squat(1, 1) - perform_squat(1, 2)).max() < 0.3
    assert np.abs(perform_squat(1, 1) - perform_squat(2, 1)).max() > 0.02


def test_spans_record_time_and_extent():
    script = [Step("idle", 1, pause=0), Step("squat", 2, pause=0), Step("squat", 3, extent=0.4)]
    performance = Performer().perform(script)
    assert performance.spans == [("squat", 1, 3, 0, 1), ("squat", 3, 6, 0, 0.4)]
    drop = get_trajectory(performance, "head")[0, Y] - get_trajectory(performance, "head")[:, Y]
    assert drop[30:90].max() > 0.35
    assert 0.03 < drop[90:180].max() < 0.2
    assert np.abs(drop[[29, 90, 180]]).max() < 0.02


def test_second_script_continues_from_first():
    performer = Performer(noise=0)
    first, second = (performer.perform([move]).recording for move in ("walk", "clap"))
    assert second.times[0] - first.times[-1] == pytest.approx(1 / 30)
    assert np.abs(second.poses[0] - first.poses[-1]).max() < 0.005


def test_walk_keeps_speed_and_stays_in_view():
    pelvis = get_trajectory(Performer(noise=0).perform([Step("walk", 60, pause=0)]), "pelvis")
    assert np.abs(pelvis[:, X]).max() < 1.2
    assert 0.5 < np.abs(np.diff(pelvis[:, X])).sum() / 60 < 1


def test_seated_person_stays_seated_while_fidgeting():
    seated = Performer(seated=True).perform([Step("fidget", 30)])
    assert seated.spans == []
    assert (get_trajectory(seated, "pelvis") - get_trajectory(seated, "left_knee"))[
        :, Y
    ].max() < 0.15
    assert np.ptp(get_trajectory(seated, "left_wrist"), axis=0).max() > 0.15


def test_together_merges_frames_and_spans():
    early = Performer(1, person="a").perform([Step("clap", 2)])
    late = Performer(2, person="b", position=(1, 3), start=2).perform([Step("bend", 2)])
    scene = together(late, early)
    present = ["".join(sorted(frame.people)) for frame in scene.recording]
    assert present == ["a"] * 60 + ["ab"] * 30 + ["b"] * 60
    assert [(span.label, span.person) for span in scene.spans] == [("clap", "a"), ("bend", "b")]


@pytest.mark.parametrize(("streams", "files", "rows"), [(False, 8, 8), (True, 2, 4)])
def test_synthetic_dataset_lists_its_recordings(tmp_path, streams, files, rows):
    write_dataset(tmp_path, ["squat", "none"], subjects=[1, 2], takes=2, streams=streams)
    listed = [row.file for row in read_labels(tmp_path / "labels.csv")]
    assert (len(set(listed)), len(listed)) == (files, rows)
    assert all((tmp_path / name).exists() for name in listed)


def test_unknown_move_is_reported_once(caplog):
    Performer().perform(["idle", "fidget", *REPERTOIRE, "cartwheel", "cartwheel"])
    [message] = caplog.messages
    assert "no move 'cartwheel'" in message


@pytest.mark.parametrize("seconds", [8, 40])
def test_longer_fall_stays_down_for_longer(seconds):
    neck = get_trajectory(Performer().perform([Step("fall", seconds)]), "neck")
    [frames] = np.nonzero(neck[:, Y] < 0.15 - SENSOR_HEIGHT)
    assert frames[[0, -1]] / 30 == pytest.approx([1, seconds - 2], abs=0.2)


def test_script_is_parsed_with_optional_durations():
    assert parse_script("sit, fall=40") == [Step("sit"), Step("fall", 40)]


@pytest.mark.parametrize("text", ["", "sit,", "fall=", "fall=0", "fall=nan", "fall=601", "=3"])
def test_invalid_script_is_rejected(text):
    with pytest.raises(KinedgeError, match="NAME=SECONDS"):
        parse_script(text)
