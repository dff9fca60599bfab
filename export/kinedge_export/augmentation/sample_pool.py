"""Everything that training streams are drawn from."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from kinedge.skeletons.frames import Floats
from kinedge_export.augmentation.background import generate_background
from kinedge_export.augmentation.background_source import WINDOW_STEPS, BackgroundSource
from kinedge_export.augmentation.config import AugmentationConfig
from kinedge_export.augmentation.examples import (
    Example,
    choose_example,
    choose_item,
    convert_sequence,
    group_examples,
    is_symmetric,
    mirror_recording,
)
from kinedge_export.augmentation.hard_negatives import generate_hard_negatives
from kinedge_export.augmentation.ignore_mask import ActivitySimilarityMask, SimilarityMask
from kinedge_export.augmentation.motion_sequence import MotionSequence
from kinedge_export.datasets.sequences import PoseSequence

_TEMPLATE_BUDGET = 160  # examples, over all labels, that generated motion is compared with
_MIN_TEMPLATES_PER_LABEL, _MAX_TEMPLATES_PER_LABEL = 2, 16


@dataclass(frozen=True)
class LabelSet:
    """A model's labels, in the order of its classes. The class after the last is background."""

    names: tuple[str, ...]
    activities: Collection[str] = ()
    either_side: Collection[str] = ()

    @property
    def background_class(self) -> int:
        return len(self.names)

    @property
    def activity_classes(self) -> frozenset[int]:
        return frozenset(map(self.names.index, self.activities))


@dataclass(frozen=True)
class SamplePool:
    """Examples, and the negatives that were generated for them."""

    labels: LabelSet
    recordings: list[MotionSequence]
    """The recordings that hold examples, and their valid mirror images."""
    examples: dict[int, list[Example]]
    mirrored_classes: set[int]
    """The classes whose mirror images are examples too."""
    user_background: list[MotionSequence]
    """Overlapping windows of the recordings labeled `none`."""
    background: list[MotionSequence]
    hard_negatives: list[MotionSequence]
    similarity_mask: SimilarityMask | None
    activity_mask: ActivitySimilarityMask | None
    hidden_joints: NDArray[np.bool_]
    """The joints that are unseen in most of the recordings."""

    def replace_background(
        self, source: BackgroundSource, config: AugmentationConfig, rng: np.random.Generator
    ) -> SamplePool:
        """Return the pool with new background from `source`, masked where it matches a label."""
        rest_poses = [
            motion.vectors[int(segment.start)]
            for motion in self.recordings
            for segment in motion.segments
        ] or [motion.vectors[0] for motion in self.user_background]
        background = generate_background(source, np.array(rest_poses), config.negatives, rng)
        if self.similarity_mask:
            self.similarity_mask.mask_matches(background, config.similarity.background_margin_scale)
        return replace(self, background=background)

    def choose_pose(self, rng: np.random.Generator) -> Floats:
        """Return one step's vectors, from the background or from the middle of an example."""
        if self.examples and rng.random() < 0.5:
            motion, segment = choose_example(list(self.examples.values()), rng)
            return np.asarray(motion.vectors[int(rng.uniform(segment.start, segment.end))])
        return np.asarray(choose_item(self.background, rng).vectors[0])


def build_sample_pool(
    sequences: Sequence[PoseSequence],
    labels: LabelSet,
    background_source: BackgroundSource,
    config: AugmentationConfig,
    rng: np.random.Generator,
) -> SamplePool:
    """Return the examples in `sequences`, with negatives from `background_source` and from them."""
    motions = [
        convert_sequence(sequence, labels.names, labels.activities, config.similarity)
        for sequence in sequences
    ]
    recordings, mirrored_classes = _add_mirror_images(
        [motion for motion in motions if motion.segments], labels, rng
    )
    examples = group_examples(recordings)
    actions = {key: group for key, group in examples.items() if key not in labels.activity_classes}
    activities = {key: group for key, group in examples.items() if key not in actions}
    similarity_mask, activity_mask, hard_negatives = None, None, []
    if actions:
        similarity_mask = SimilarityMask(_select_templates(actions, rng), config.similarity)
        hard_negatives = generate_hard_negatives(
            list(actions.values()), similarity_mask, labels.background_class, config.negatives, rng
        )
    if activities:
        activity_mask = ActivitySimilarityMask(
            _select_templates(activities, rng), config.similarity
        )
    visibility = np.mean([motion.visibility_mask.mean(axis=0) for motion in motions], axis=0)
    pool = SamplePool(
        labels,
        recordings,
        examples,
        mirrored_classes,
        _split_into_windows([motion for motion in motions if not motion.segments]),
        [],
        hard_negatives,
        similarity_mask,
        activity_mask,
        hidden_joints=visibility < 0.5,
    )
    return pool.replace_background(background_source, config, rng)


def _add_mirror_images(
    motions: list[MotionSequence], labels: LabelSet, rng: np.random.Generator
) -> tuple[list[MotionSequence], set[int]]:
    """Add the mirror images of the symmetric or either-side classes, and return those too."""
    classes = {
        class_index
        for class_index, group in _select_templates(group_examples(motions), rng).items()
        if labels.names[class_index] in labels.either_side or is_symmetric(group)
    }
    mirrored = [
        mirror_recording(motion, classes)
        for motion in motions
        if any(segment.class_index in classes for segment in motion.segments)
    ]
    return motions + mirrored, classes


def _select_templates(
    examples: dict[int, list[Example]], rng: np.random.Generator
) -> dict[int, list[Example]]:
    count = _TEMPLATE_BUDGET // max(len(examples), 1)
    count = min(max(count, _MIN_TEMPLATES_PER_LABEL), _MAX_TEMPLATES_PER_LABEL)
    return {
        class_index: [group[index] for index in rng.permutation(len(group))[:count]]
        for class_index, group in examples.items()
    }


def _split_into_windows(motions: Sequence[MotionSequence]) -> list[MotionSequence]:
    length, stride = 3 * WINDOW_STEPS // 2, WINDOW_STEPS // 2
    return [
        motion.resample(np.arange(start, min(start + length, len(motion)), dtype=np.float32))
        for motion in motions
        for start in range(0, max(len(motion) - length, 0) + stride, stride)
    ]
