"""Guards recall and false events on real recordings. The bounds leave room for seed noise."""

from dataclasses import replace

import numpy as np
import pytest

from kinedge import JOINTS
from kinedge.model.file import load_model
from kinedge_export.datasets.loading import load_dataset
from kinedge_export.evaluation.evaluate import evaluate_model
from kinedge_export.evaluation.scoring import merge_match_results
from kinedge_export.training.train import TrainingOptions, train
from synthetic_data import mask_joints
from training_helpers import mirror_recording

ONE_ARMED_LABELS = ("high_wave", "draw_x")
LABELS = (*ONE_ARMED_LABELS, "clap", "side_kick", "two_hand_wave")


@pytest.fixture(scope="module")
def kard(public_dataset):
    return load_dataset([public_dataset("kard")])


@pytest.fixture(scope="module")
def model(kard):
    samples = [
        each for each in kard if each.subject in ("1", "3") and each.spans[0].label in LABELS
    ]
    return train(samples, TrainingOptions(batch_count=500)).model


def select_test_clips(kard, labels):
    return [each for each in kard if int(each.subject) % 2 == 0 and each.spans[0].label in labels]


def match_events(model, samples, transform=lambda recording: recording):
    samples = [replace(each, recording=transform(each.recording)) for each in samples]
    return merge_match_results(each.matches for each in evaluate_model(model, samples).results)


def hide_idle_arm(recording):
    return mask_joints(recording, "left_elbow", "left_wrist", "left_hand")


def point_legs_upward(recording):
    poses = recording.poses.copy()
    legs = [index for index, name in enumerate(JOINTS) if name.endswith(("knee", "ankle", "foot"))]
    poses[:, legs, 1] = 2 * poses[:, [JOINTS.index("left_hip")], 1] - poses[:, legs, 1]
    return replace(recording, poses=poses)


def test_gestures_of_new_people_are_detected(model, kard):
    assert match_events(model, select_test_clips(kard, LABELS)).recall >= 0.88


def test_most_unknown_gestures_give_no_event(model, kard):
    unknown_labels = {each.spans[0].label for each in kard} - set(LABELS)
    matches = match_events(model, select_test_clips(kard, unknown_labels))
    assert matches.event_count <= 0.2 * matches.span_count


def test_daily_life_gives_few_events(model, public_dataset):
    samples = load_dataset([public_dataset("daily")])
    samples = [each for each in samples if not each.path.name.startswith("cheer")]
    assert match_events(model, samples).event_count <= 5


@pytest.mark.parametrize("fault", [hide_idle_arm, point_legs_upward])
def test_faults_in_idle_limbs_do_not_hide_a_gesture(model, kard, fault):
    assert match_events(model, select_test_clips(kard, ONE_ARMED_LABELS), fault).recall >= 0.8


def test_mirrored_gesture_gives_no_event(model, kard):
    clips = select_test_clips(kard, ONE_ARMED_LABELS)
    assert match_events(model, clips, mirror_recording).event_count <= 1


@pytest.mark.parametrize("fault", ["wrong_first_pose", "hand_dropouts"])
def test_faults_of_someone_at_rest_give_the_starter_model_no_event(kard, fault):
    def inject_fault(recording):
        poses = np.repeat(recording.poses[:1], len(recording.times), axis=0)
        if fault == "wrong_first_pose":
            poses[0] = recording.poses[len(poses) // 2]
            return replace(recording, poses=poses)
        return mask_joints(
            replace(recording, poses=poses),
            "hand",
            rows=np.flatnonzero(recording.times % 2 > 1)[:, None],
        )

    assert match_events(load_model("starter"), kard[::18], inject_fault).event_count == 0
