"""Builds what every training run starts from: the motion prior and the pretrained encoder.

The encoder is pretrained as any model is trained, on hundreds of generated gestures.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from kinedge.skeletons.motion import find_motion_bounds
from kinedge.skeletons.resampling import DEFAULT_RATE_HZ
from kinedge_export.augmentation.background import generate_background
from kinedge_export.augmentation.background_source import (
    BackgroundSource,
    RecordedBackground,
    extract_motions,
)
from kinedge_export.augmentation.batch_generator import BatchGenerator
from kinedge_export.augmentation.config import NegativeConfig
from kinedge_export.augmentation.examples import compute_bone_variances
from kinedge_export.augmentation.motion_prior import (
    BUNDLED_PRIOR,
    fit_motion_prior,
    save_motion_prior,
)
from kinedge_export.augmentation.motion_sequence import (
    PART_BONES,
    TRUNK,
    BodyPart,
    convert_to_joints,
    to_steps,
)
from kinedge_export.augmentation.sample_pool import LabelSet, build_sample_pool
from kinedge_export.datasets.annotations import LabeledRecording
from kinedge_export.datasets.sequences import PoseSequence, StepAnnotation, extract_sequences
from kinedge_export.descriptors.selection import Selection
from kinedge_export.models import tcn
from kinedge_export.models.backbone import Weights
from kinedge_export.models.checkpoint import BUNDLED_CHECKPOINT, save_checkpoint
from kinedge_export.training.config import TrainingConfig
from kinedge_export.training.encoder_trainer import EncoderTrainer
from kinedge_export.training.recipes import sample_features
from kinedge_export.training.train import ProgressCallback

_BATCHES_PER_GESTURE = 10
_CANDIDATES_PER_GESTURE = 4
_GESTURE_SECONDS = (1.0, 3.5)
_TRAILING_STEPS = 4
_MIN_BONE_VARIANCE = 0.12  # of the bone that moves most
_REST_CANDIDATE_COUNT, _REST_POSE_COUNT = 2000, 300


def pretrain(
    samples: Sequence[LabeledRecording],
    output_directory: Path,
    batch_count: int,
    on_progress: ProgressCallback,
) -> list[Path]:
    """Fit the prior to `samples`, pretrain the encoder, and return the two files written."""
    on_progress("Fitting the motion prior", 0)
    rng = np.random.default_rng(0)
    sequences = [
        each for sample in samples for each in extract_sequences(replace(sample, spans=()))
    ]
    recordings = RecordedBackground(extract_motions(sequences))
    paths = [output_directory / path.name for path in (BUNDLED_PRIOR, BUNDLED_CHECKPOINT)]
    save_motion_prior(fit_motion_prior(recordings, rng), paths[0])
    save_checkpoint(pretrain_encoder(recordings, batch_count, rng, on_progress), paths[1])
    return paths


def pretrain_encoder(
    source: BackgroundSource,
    batch_count: int,
    rng: np.random.Generator,
    on_progress: ProgressCallback,
) -> Weights:
    """Return encoder weights after `batch_count` batches of gestures derived from `source`."""
    config, selection = TrainingConfig(), Selection()
    scenes = replace(config.augmentation.scenes, example_weight=1.2, recording_weight=0)
    augmentation = replace(config.augmentation, scenes=scenes).scale_negatives(
        min(batch_count / config.full_effort_batch_count, 2)
    )
    gesture_count = max(batch_count // _BATCHES_PER_GESTURE, 1)
    gestures = _generate_gestures(source, gesture_count, augmentation.negatives, rng)
    labels = LabelSet(tuple(gesture.annotations[0].label for gesture in gestures))
    pool = build_sample_pool(gestures, labels, source, augmentation, rng)
    generator = BatchGenerator(pool, augmentation, rng)
    weights = tcn.init_weights(sample_features(selection, generator), rng)
    trainer = EncoderTrainer(
        selection, weights, len(gestures) + 1, [batch_count], config.encoder, rng
    )
    shape = config.encoder.stream_count, to_steps(config.encoder.stream_seconds)
    for index in range(batch_count):
        on_progress("Pretraining the encoder", index / batch_count)
        trainer.train_batch(generator.generate_batch(*shape))
    return trainer.get_backbone().weights


def _generate_gestures(
    source: BackgroundSource, count: int, config: NegativeConfig, rng: np.random.Generator
) -> list[PoseSequence]:
    """Return up to `count` clips of vigorous background, each the one example of its own label."""
    poses = source.sample_windows(_REST_CANDIDATE_COUNT, rng)[:, 0]
    # At rest the trunk points up, and the limbs point down.
    limbs = np.concatenate(
        [poses[:, PART_BONES[part]] for part in (BodyPart.ARMS, BodyPart.LEGS)], 1
    )
    rest_poses = poses[np.argsort(limbs[..., 1].sum(axis=1) - 2 * poses[:, TRUNK, 1])]
    config = replace(
        config, background_count=_CANDIDATES_PER_GESTURE * count, synthetic_gesture_fraction=0.3
    )
    gestures: list[PoseSequence] = []
    for motion in generate_background(source, rest_poses[:_REST_POSE_COUNT], config, rng):
        joints = convert_to_joints(motion.vectors[None], np.zeros(1))[0]
        start, end = find_motion_bounds(joints, DEFAULT_RATE_HZ)
        end = min(end, len(motion) - _TRAILING_STEPS)
        start = max(start, end - to_steps(rng.uniform(*_GESTURE_SECONDS)))
        is_long_enough = end - start >= to_steps(_GESTURE_SECONDS[0])
        if (
            is_long_enough
            and compute_bone_variances(motion.vectors[start:end]).max() > _MIN_BONE_VARIANCE
        ):
            label = str(len(gestures))
            annotations = (StepAnnotation(label, start, end),)
            gestures.append(
                PoseSequence(joints, motion.visibility_mask, annotations, Path(label), None)
            )
    return gestures[:count]
