"""Labeled examples: which body parts each involves, and which have a valid mirror image."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kinedge.skeletons.frames import Floats
from kinedge.skeletons.motion import interpolate_steps
from kinedge_export.array_api import as_float32
from kinedge_export.augmentation.config import SimilarityConfig
from kinedge_export.augmentation.motion_sequence import (
    ALL_BONES,
    ANY_CLASS,
    DISPLACEMENT,
    PART_BONES,
    TRUNK,
    USER_BACKGROUND,
    BodyPart,
    MotionSequence,
    Segment,
    convert_from_joints,
    mirror_vectors,
)
from kinedge_export.datasets.sequences import PoseSequence

_MOMENT_EXTENSION = 0.7  # a labeled moment is in mid-action; this much of its length follows
_OUTLINE_POINT_COUNT = 8
_MAX_ASYMMETRY = 0.45  # of an outline's norm, by which a symmetric label's mirror image differs
_LOWER_BODY_GAIN = 1.5  # legs and trunk rotate less than arms do in an action of theirs
_RESTING_ARM_HEIGHT = -0.7  # upper arm plus forearm along the trunk: -2 hangs, 0 is shoulder height
_RESTING_ARM_AMPLITUDE = 0.25


class Example(NamedTuple):
    """One labeled segment, and the recording that it is in."""

    motion: MotionSequence
    segment: Segment

    def crop_action(self, padding_steps: int = 0) -> MotionSequence:
        """Return the whole action, with `padding_steps` on each side."""
        start, end = self.segment.start, self.segment.end
        end += _MOMENT_EXTENSION * (end - start) * self.segment.is_moment
        return self.motion.resample(np.arange(start - padding_steps, end + padding_steps + 1))

    def compute_outline(self) -> Floats:
        """Return the action at a few evenly spaced steps, minus its mean pose."""
        vectors = self.crop_action().vectors
        vectors[:, DISPLACEMENT] = vectors[:, DISPLACEMENT].cumsum(axis=0)
        points = interpolate_steps(vectors, np.linspace(0, len(vectors) - 1, _OUTLINE_POINT_COUNT))
        return as_float32(points - points.mean(axis=0))


def convert_sequence(
    sequence: PoseSequence,
    labels: Sequence[str],
    activity_labels: Collection[str],
    config: SimilarityConfig,
) -> MotionSequence:
    """Return the motion of `sequence`, with a segment for each annotation."""
    motion = convert_from_joints(sequence.joints, sequence.visibility_mask)
    if not sequence.annotations:
        motion.tolerated[:] = USER_BACKGROUND
    segments = []
    for label, start, end, is_moment in sequence.annotations:
        vectors = motion.vectors[int(start) : int(end) + 2]
        if label in activity_labels:
            parts = _find_activity_parts(vectors, config)
        else:
            parts = _find_action_parts(vectors, config)
        segments.append(Segment(labels.index(label), start, end, parts, is_moment))
    return replace(motion, segments=tuple(segments))


def group_examples(motions: Sequence[MotionSequence]) -> dict[int, list[Example]]:
    """Return the examples in `motions` by class index."""
    examples: dict[int, list[Example]] = {}
    for motion in motions:
        for segment in motion.segments:
            examples.setdefault(segment.class_index, []).append(Example(motion, segment))
    return examples


def choose_example(groups: Sequence[Sequence[Example]], rng: np.random.Generator) -> Example:
    """Return a random example of a random label, given one group of examples per label."""
    return choose_item(choose_item(groups, rng), rng)


def choose_item[Item](items: Sequence[Item], rng: np.random.Generator) -> Item:
    """Return a random element of `items`. `rng.choice` would convert them to an array."""
    return items[int(rng.random() * len(items))]


def is_symmetric(examples: Sequence[Example]) -> bool:
    """Return whether the mirror image has the same label, as for a jump and not for a salute."""
    outline = np.mean([example.compute_outline() for example in examples], axis=0)
    asymmetry = np.linalg.norm(outline - mirror_vectors(outline))
    return bool(asymmetry < _MAX_ASYMMETRY * np.linalg.norm(outline))


def mirror_recording(motion: MotionSequence, class_indices: Collection[int]) -> MotionSequence:
    """Return the mirror image of `motion`, in which only `class_indices` keep their segments."""
    mirrored, segments = motion.mirror(), []
    for segment in motion.segments:
        if segment.class_index in class_indices:
            segments.append(segment._replace(active_parts=mirror_parts(segment.active_parts)))
        else:
            end = 2 * segment.end - segment.start
            mirrored.tolerated[int(segment.start) : int(end) + 1] = ANY_CLASS
    return replace(mirrored, segments=tuple(segments))


def mirror_parts(parts: BodyPart) -> BodyPart:
    """Return `parts` with the arms exchanged."""
    return parts ^ BodyPart.ARMS if is_one_armed(parts) else parts


def is_one_armed(parts: BodyPart) -> bool:
    """Return whether `parts` holds exactly one arm."""
    return len(parts & BodyPart.ARMS) == 1


def compute_bone_variances(vectors: Floats) -> Floats:
    """Return the variance of each bone's direction over the steps of `vectors`."""
    return as_float32(vectors[:, ALL_BONES].var(axis=0).sum(axis=-1))


def _compute_part_amplitudes(vectors: Floats) -> dict[BodyPart, float]:
    deviations = np.sqrt(compute_bone_variances(vectors))
    amplitudes = {part: float(deviations[PART_BONES[part]].max()) for part in BodyPart}
    displacement = float(np.linalg.norm(vectors[:, DISPLACEMENT].cumsum(axis=0).std(axis=0)))
    amplitudes[BodyPart.LEGS] = _LOWER_BODY_GAIN * max(amplitudes[BodyPart.LEGS], displacement)
    amplitudes[BodyPart.TORSO] *= _LOWER_BODY_GAIN
    return amplitudes


def _find_action_parts(vectors: Floats, config: SimilarityConfig) -> BodyPart:
    amplitudes = _compute_part_amplitudes(vectors)
    threshold = config.active_part_ratio * max(amplitudes.values())
    return BodyPart(sum(part for part, amplitude in amplitudes.items() if amplitude >= threshold))


def _find_activity_parts(vectors: Floats, config: SimilarityConfig) -> BodyPart:
    """Return the torso and legs, and each arm that is raised or moves more than the legs do."""
    amplitudes, pose = _compute_part_amplitudes(vectors), np.median(vectors, axis=0)
    max_amplitude = max(
        _RESTING_ARM_AMPLITUDE, amplitudes[BodyPart.LEGS] / config.active_part_ratio
    )
    parts = BodyPart.TORSO | BodyPart.LEGS
    for arm in BodyPart.ARMS:
        wrist_height = pose[PART_BONES[arm]].sum(axis=0) @ pose[TRUNK]
        if wrist_height > _RESTING_ARM_HEIGHT or amplitudes[arm] > max_amplitude:
            parts |= arm
    return parts
