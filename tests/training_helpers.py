"""Small inputs for the tests of augmentation and training."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from kinedge import JOINTS, Recognizer
from kinedge.performer import Performer, Step
from kinedge.skeletons.joints import mirror_joint_name
from kinedge_export.augmentation.config import AugmentationConfig
from kinedge_export.augmentation.motion_prior import load_motion_prior
from kinedge_export.augmentation.sample_pool import LabelSet, build_sample_pool
from kinedge_export.datasets.annotations import LabeledRecording, Span
from kinedge_export.datasets.sequences import extract_sequences

SMALL_CONFIG = AugmentationConfig().scale_negatives(0.03)
POOL_LABELS = ("high_wave", "side_kick", "squat", "t_pose")


def perform_clip(move, subject=1, label=None):
    recording = Performer(subject).perform([Step("idle", 0.3, pause=0), move]).recording
    span = Span(label or move, *recording.times[[0, -1]].tolist(), whole=True)
    return LabeledRecording(Path(f"{span.label}{subject}"), str(subject), recording, (span,))


def perform_sequence(move, subject=1, label=None, activities=()):
    [sequence] = extract_sequences(perform_clip(move, subject, label), activities)
    return sequence


@cache
def build_small_pool():
    sequences = [perform_sequence(move, subject) for move in POOL_LABELS for subject in (1, 2)]
    labels, rng = LabelSet(POOL_LABELS), np.random.default_rng(0)
    return build_sample_pool(sequences, labels, load_motion_prior(), SMALL_CONFIG, rng)


def mirror_recording(recording):
    order = [JOINTS.index(mirror_joint_name(name)) for name in JOINTS]
    return replace(recording, poses=recording.poses[:, order] * np.float32([-1, 1, 1]))


def detect_labels(model, script, subject=8, transform=lambda recording: recording):
    recognizer = Recognizer(model)
    recording = transform(Performer(subject, seed=5).perform(["idle", *script]).recording)
    return [event.label for frame in recording for event in recognizer.push(frame)]
