"""Streams as arrays, with the targets at each step."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kinedge.skeletons.frames import Floats
from kinedge_export.augmentation.config import AugmentationConfig
from kinedge_export.augmentation.motion_sequence import ALL_BONES, USER_BACKGROUND, MotionSequence
from kinedge_export.augmentation.sample_pool import SamplePool
from kinedge_export.augmentation.stream_sampler import SampledNegative, StreamSampler
from kinedge_export.augmentation.targets import (
    compute_allowed_classes,
    compute_progress_targets,
    compute_targets,
)
from kinedge_export.augmentation.tracker_faults import FaultInjector
from kinedge_export.augmentation.transforms import simulate_sensor


class Batch(NamedTuple):
    """Arrays whose first two axes are (streams, steps), and the negatives in each stream."""

    joints: Floats
    visibility_mask: Floats
    allowed_classes: NDArray[np.bool_]
    targets: NDArray[np.int32]
    """The only allowed class, or `IGNORE_INDEX`."""
    progress_targets: NDArray[np.int32]
    directions: Floats
    """Bone directions without sensor noise."""
    negatives: list[list[SampledNegative]]

    def record_losses(self, losses: Floats) -> None:
        """Make each negative more or less likely to recur, from `losses` (streams, steps)."""
        for stream_losses, negatives in zip(losses, self.negatives, strict=True):
            for pool, motion_index, steps in negatives:
                pool.record_loss(motion_index, float(stream_losses[steps].max()))


class BatchGenerator:
    """An endless source of augmented batches from `pool`."""

    def __init__(self, pool: SamplePool, config: AugmentationConfig, rng: np.random.Generator):
        self.pool = pool
        self._config, self._rng = config, rng
        self._sampler = StreamSampler(pool, config, rng)
        self._fault_injector = FaultInjector(pool, config.faults, rng)

    def generate_batch(self, stream_count: int, step_count: int) -> Batch:
        """Return `stream_count` streams of `step_count` steps."""
        samples = [self._sampler.sample_stream(step_count) for _ in range(stream_count)]
        streams = [self._fault_injector.inject_faults(stream) for stream, _ in samples]
        allowed = np.stack([self._compute_allowed_classes(stream) for stream in streams])
        targets = compute_targets(allowed)
        progress_targets = [
            compute_progress_targets(stream, stream_targets, self.pool.labels.background_class)
            for stream, stream_targets in zip(streams, targets, strict=True)
        ]
        vectors = np.stack([stream.vectors for stream in streams])
        return Batch(
            simulate_sensor(vectors, self._config.sensor, self._rng),
            np.stack([stream.visibility_mask for stream in streams]),
            allowed,
            targets,
            np.stack(progress_targets),
            vectors[:, :, ALL_BONES],
            [negatives for _, negatives in samples],
        )

    def _compute_allowed_classes(self, stream: MotionSequence) -> NDArray[np.bool_]:
        labels, activity_mask, matches = self.pool.labels, self.pool.activity_mask, None
        class_count = labels.background_class + 1
        if activity_mask:
            matches = activity_mask.find_matches(stream.vectors, class_count)
            matches[stream.tolerated == USER_BACKGROUND] = False
        return compute_allowed_classes(stream, class_count, labels.activity_classes, matches)
