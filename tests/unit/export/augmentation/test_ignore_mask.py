import numpy as np
import pytest

from kinedge.performer import Step
from kinedge_export.augmentation.config import SimilarityConfig
from kinedge_export.augmentation.examples import convert_sequence, group_examples
from kinedge_export.augmentation.ignore_mask import ActivitySimilarityMask
from kinedge_export.augmentation.motion_sequence import (
    NO_CLASS,
    PART_BONES,
    BodyPart,
    convert_from_joints,
)
from training_helpers import POOL_LABELS, build_small_pool, perform_sequence


def perform_motion(move, subject=1):
    sequence = perform_sequence(move, subject, label="unlabeled")
    return convert_from_joints(sequence.joints, sequence.visibility_mask)


def find_tolerated_classes(motion):
    build_small_pool().similarity_mask.mask_matches([motion])
    return set(motion.tolerated.tolist()) - {NO_CLASS}


@pytest.mark.parametrize("label", POOL_LABELS)
def test_instance_in_the_background_tolerates_its_own_label(label):
    assert find_tolerated_classes(perform_motion(label)) == {POOL_LABELS.index(label)}


@pytest.mark.parametrize("move", ["clap", "bend", Step("idle", 4), Step("walk", 4)])
def test_other_motion_stays_background(move):
    assert find_tolerated_classes(perform_motion(move)) == set()


def test_match_does_not_depend_on_idle_limbs():
    motion = perform_motion("high_wave")
    motion.vectors[:, PART_BONES[BodyPart.LEGS]] = (0, 0, -1)
    assert find_tolerated_classes(motion) == {0}


def test_activity_matches_under_other_arm_motion_and_not_other_leg_motion():
    config = SimilarityConfig()
    sequence = perform_sequence(Step("idle", 5), label="stand", activities=["stand"])
    examples = group_examples([convert_sequence(sequence, ["stand"], ["stand"], config)])
    mask = ActivitySimilarityMask(examples, config)
    waving, walking = (perform_motion(move).vectors for move in ("high_wave", Step("walk", 8)))
    assert mask.find_matches(waving, 2)[:, 0].all()
    assert np.mean(mask.find_matches(walking, 2)[30:100, 0]) < 0.2
