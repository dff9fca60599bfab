import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kinedge.errors import KinedgeError
from kinedge_export.augmentation.background_source import (
    WINDOW_STEPS,
    extract_motions,
    split_background,
)
from kinedge_export.augmentation.batch_generator import BatchGenerator
from kinedge_export.augmentation.motion_prior import load_motion_prior
from kinedge_export.augmentation.motion_sequence import (
    ALL_BONES,
    NO_CLASS,
    TRUNK,
    VECTOR_COUNT,
    BodyPart,
    convert_from_joints,
    convert_to_joints,
)
from kinedge_export.augmentation.stream_sampler import PrioritizedPool
from training_helpers import POOL_LABELS, SMALL_CONFIG, build_small_pool, perform_sequence


def get_examples(label):
    return build_small_pool().examples[POOL_LABELS.index(label)]


def test_active_parts_are_those_that_move():
    assert get_examples("high_wave")[0].segment.active_parts == BodyPart.RIGHT_ARM
    assert get_examples("t_pose")[0].segment.active_parts == BodyPart.ARMS
    assert BodyPart.LEGS in get_examples("side_kick")[0].segment.active_parts


def test_only_symmetric_labels_get_mirror_images():
    assert [len(get_examples(label)) for label in POOL_LABELS] == [2, 2, 4, 4]


def test_hard_negatives_match_no_label():
    negatives = build_small_pool().hard_negatives
    assert len(negatives) == SMALL_CONFIG.negatives.hard_negative_count
    assert all((motion.tolerated == NO_CLASS).all() for motion in negatives)


def test_directions_survive_conversion_to_joints_at_any_heading():
    motion = get_examples("side_kick")[0].motion
    joints = convert_to_joints(motion.vectors[None], np.array([1.0]))[0]
    restored = convert_from_joints(joints, motion.visibility_mask)
    np.testing.assert_allclose(restored.vectors, motion.vectors, atol=0.03)


def test_prior_samples_are_mostly_upright_people_with_unit_bones():
    windows = load_motion_prior().sample_windows(300, np.random.default_rng(0))
    assert windows.shape == (300, WINDOW_STEPS, VECTOR_COUNT, 3)
    np.testing.assert_allclose(np.linalg.norm(windows[:, :, ALL_BONES], axis=-1), 1, atol=0.01)
    assert np.median(windows[:, :, TRUNK, 1]) > 0.9


def test_recorded_background_for_calibration_is_disjoint_from_training():
    motions = [np.full((600, VECTOR_COUNT, 3), number, np.float32) for number in range(10, 20)]
    sources, rng = split_background(load_motion_prior(), motions), np.random.default_rng(0)
    training, calibration = (
        {value for value in source.sample_windows(2000, rng)[:, 0, TRUNK, 1].tolist() if value > 5}
        for source in sources
    )
    assert calibration == {14, 19}
    assert training == set(range(10, 20)) - calibration


def test_background_shorter_than_a_window_is_rejected():
    sequence = perform_sequence("clap")
    short = type(sequence)(sequence.joints[:20], sequence.visibility_mask[:20], (), "a", None)
    with pytest.raises(KinedgeError, match=r"--background: .* 4 s"):
        extract_motions([short])


def test_negatives_with_high_loss_are_sampled_more_often():
    pool, rng = PrioritizedPool([None, None], SMALL_CONFIG), np.random.default_rng(0)
    for _ in range(3):
        pool.record_loss(0, 0.0)
        pool.record_loss(1, 3.0)
    assert np.mean([pool.sample_index(rng) for _ in range(1000)]) > 0.85


@settings(max_examples=10)
@given(st.integers(0, 1000))
def test_batches_are_finite_and_every_step_has_a_correct_class(seed):
    generator = BatchGenerator(build_small_pool(), SMALL_CONFIG, np.random.default_rng(seed))
    batch = generator.generate_batch(8, 200)
    assert np.isfinite(batch.joints).all()
    assert batch.joints.dtype == np.float32
    assert batch.allowed_classes.any(axis=-1).all()
    assert 0 < np.isin(batch.targets, range(len(POOL_LABELS))).mean() < 0.2
