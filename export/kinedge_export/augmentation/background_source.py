"""Sources of motion that should produce no event."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from kinedge.errors import KinedgeError
from kinedge.skeletons.frames import Floats
from kinedge_export.array_api import as_float32
from kinedge_export.augmentation.motion_sequence import (
    convert_from_joints,
    mirror_vectors,
    to_steps,
)
from kinedge_export.datasets.sequences import PoseSequence

WINDOW_SECONDS = 4.0
WINDOW_STEPS = to_steps(WINDOW_SECONDS)
_CHUNK_STEPS = to_steps(30)  # recordings are assigned to training or calibration in such parts
_CALIBRATION_INTERVAL = 5  # every nth chunk is for calibration
_EQUAL_MIX_STEPS = to_steps(1800)  # with this much recorded, half of the windows are recorded


class BackgroundSource(Protocol):
    """Random windows of motion."""

    def sample_windows(self, count: int, rng: np.random.Generator) -> Floats:
        """Return motion vectors shaped (`count`, `WINDOW_STEPS`, `VECTOR_COUNT`, 3)."""


class RecordedBackground:
    """Windows of `motions`, half of them mirrored. Each motion is at least one window long."""

    def __init__(self, motions: Sequence[Floats]) -> None:
        self._vectors = np.concatenate(motions)
        ends = np.cumsum([len(motion) for motion in motions])
        self._starts = np.concatenate(
            [
                np.arange(end - len(motion), end - WINDOW_STEPS + 1)
                for motion, end in zip(motions, ends, strict=True)
            ]
        )

    def sample_windows(self, count: int, rng: np.random.Generator) -> Floats:
        windows = self._vectors[rng.choice(self._starts, (count, 1)) + np.arange(WINDOW_STEPS)]
        windows[::2] = mirror_vectors(windows[::2])
        return as_float32(windows)


class MixedBackground(NamedTuple):
    """Recorded windows, filled up with generated ones, since a few minutes lack variety."""

    generated: BackgroundSource
    recorded: BackgroundSource
    recorded_fraction: float

    def sample_windows(self, count: int, rng: np.random.Generator) -> Floats:
        recorded_count = round(self.recorded_fraction * count)
        recorded = self.recorded.sample_windows(recorded_count, rng)
        return np.concatenate(
            [recorded, self.generated.sample_windows(count - recorded_count, rng)]
        )


def extract_motions(sequences: Sequence[PoseSequence]) -> list[Floats]:
    """Return the motion vectors of each of `sequences` that is at least one window long."""
    motions = [
        convert_from_joints(sequence.joints, sequence.visibility_mask).vectors
        for sequence in sequences
        if len(sequence.joints) >= WINDOW_STEPS
    ]
    if not motions:
        raise KinedgeError(
            f"--background: no recording tracks a person for {WINDOW_SECONDS:g} s. "
            "Give longer recordings."
        )
    return motions


def split_background(
    generated: BackgroundSource, motions: Sequence[Floats]
) -> tuple[BackgroundSource, BackgroundSource]:
    """Return a source for training and one for calibration, which share no step of `motions`."""
    chunks = [
        chunk
        for motion in motions
        for chunk in np.array_split(motion, len(motion) // _CHUNK_STEPS or 1)
    ]

    def mix_sources(recorded: Sequence[Floats]) -> BackgroundSource:
        step_count = sum(map(len, recorded))
        fraction = step_count / (step_count + _EQUAL_MIX_STEPS)
        return (
            MixedBackground(generated, RecordedBackground(recorded), fraction)
            if recorded
            else generated
        )

    held_out = chunks[_CALIBRATION_INTERVAL - 1 :: _CALIBRATION_INTERVAL]
    del chunks[_CALIBRATION_INTERVAL - 1 :: _CALIBRATION_INTERVAL]
    return mix_sources(chunks), mix_sources(held_out)
