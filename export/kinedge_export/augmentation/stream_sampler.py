"""Composes one stream from scenes: examples, negatives and pauses, one after another."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kinedge.skeletons.resampling import DEFAULT_RATE_HZ
from kinedge_export.augmentation.config import AugmentationConfig
from kinedge_export.augmentation.examples import Example, choose_example, choose_item
from kinedge_export.augmentation.motion_sequence import (
    ALL_BONES,
    ANY_CLASS,
    NO_CLASS,
    PART_BONES,
    ROOT_MOTION,
    TRUNK,
    BodyPart,
    MotionSequence,
    Segment,
    compute_smoothstep,
    concatenate_sequences,
    to_steps,
)
from kinedge_export.augmentation.sample_pool import SamplePool
from kinedge_export.augmentation.transforms import shrink_motion, vary_style

_BLEND_STEPS = 4  # over which a scene takes over from the previous one
_CARRY_OVER_STEPS = 8  # for which a tolerated class stays tolerated after its scene
_TRANSITION_SECONDS = (0.2, 0.6)  # per unit of distance between two poses
_POSTURE_CHANGE = 0.55  # in the direction of the trunk or a thigh
_POSTURE_BONES = [TRUNK, 8, 10]
_EXCERPT_SECONDS = (3.0, 7.0)
_MAX_REPETITION_COUNT = 4


class PrioritizedPool:
    """Samples `motions` in proportion to the loss that each had when it was last trained on."""

    def __init__(self, motions: Sequence[MotionSequence], config: AugmentationConfig) -> None:
        self.motions = motions
        self._min_priority = config.negatives.min_priority
        self._priorities = np.full(len(motions), config.negatives.initial_priority)

    def sample_index(self, rng: np.random.Generator) -> int:
        """Return an index into `motions`, by rejection sampling."""
        while True:
            index = int(rng.random() * len(self.motions))
            if rng.random() < self._priorities[index]:
                return index

    def record_loss(self, index: int, loss: float) -> None:
        """Update the priority of one motion from its highest cross-entropy, in nats."""
        priority = max(1 - np.exp(-2 * loss), self._min_priority)
        self._priorities[index] = max(priority, self._priorities[index] / 2)


class SampledNegative(NamedTuple):
    """Where in a stream one motion of a `PrioritizedPool` is."""

    pool: PrioritizedPool
    motion_index: int
    steps: slice


class StreamSampler:
    """Draws streams from `pool`."""

    def __init__(self, pool: SamplePool, config: AugmentationConfig, rng: np.random.Generator):
        self._pool, self._config, self._rng = pool, config.scenes, rng
        self._example_groups = list(pool.examples.values())
        self._activity_classes = pool.labels.activity_classes
        self._recording_ends = np.cumsum([len(motion) for motion in pool.recordings])
        negatives = pool.background, pool.hard_negatives, pool.user_background
        self._negative_pools = [PrioritizedPool(motions, config) for motions in negatives]
        scenes = config.scenes
        weights = np.array(
            [
                scenes.background_weight,
                scenes.hard_negative_weight * bool(pool.hard_negatives),
                scenes.user_background_weight * bool(pool.user_background),
                scenes.recording_weight * bool(pool.recordings),
                scenes.example_weight * bool(pool.recordings),
            ]
        )
        self._cumulative_weights = weights.cumsum() / weights.sum()
        self._has_posture_labels = any(
            segment.active_parts & ~BodyPart.ARMS
            for motion in pool.recordings
            for segment in motion.segments
        )

    def sample_stream(self, step_count: int) -> tuple[MotionSequence, list[SampledNegative]]:
        """Return `step_count` steps, and the negatives that are complete within them."""
        pieces: list[MotionSequence] = []
        negatives, rng = [], self._rng
        while sum(map(len, pieces)) < step_count:
            kind = int(self._cumulative_weights.searchsorted(rng.random()))
            if kind < len(self._negative_pools):
                pool = self._negative_pools[kind]
                index = pool.sample_index(rng)
                scene = self._retime(pool.motions[index], 0, len(pool.motions[index]))
                self._append_scene(pieces, vary_style(scene, self._config, rng))
                end = sum(map(len, pieces))
                if end <= step_count:
                    steps = slice(end - len(scene), end + _BLEND_STEPS)
                    negatives.append(SampledNegative(pool, index, steps))
            else:
                is_excerpt = kind == len(self._negative_pools)
                for scene in [self._sample_excerpt()] if is_excerpt else self._sample_examples():
                    self._append_scene(pieces, scene)
            if rng.random() < self._config.pause_probability:
                pieces.append(self._hold_last_pose(pieces[-1]))
        return concatenate_sequences(pieces, step_count), negatives

    def _sample_excerpt(self) -> MotionSequence:
        """Return a random part of a recording, which includes what is left unlabeled."""
        rng, ends = self._rng, self._recording_ends
        motion = self._pool.recordings[ends.searchsorted(rng.random() * ends[-1])]
        length = rng.uniform(*_EXCERPT_SECONDS) * DEFAULT_RATE_HZ
        start = rng.uniform(0, max(len(motion) - length, 0))
        return self._retime(motion, start, min(start + length, len(motion)))

    def _sample_examples(self) -> list[MotionSequence]:
        """Return one example, or a few repetitions of one label at the same speed."""
        rng, config = self._rng, self._config
        example = choose_example(self._example_groups, rng)
        if example.segment.class_index in self._activity_classes:
            return [self._crop_activity(example)]
        if example.segment.is_moment or rng.random() >= config.repetition_probability:
            return [self._crop_action(example, config.context_seconds)]
        period_steps = DEFAULT_RATE_HZ * np.exp(rng.uniform(*np.log(config.repetition_seconds)))
        speed = (example.segment.end - example.segment.start + 2) / period_steps
        speed = float(
            np.clip(speed, config.extreme_speed_range[0], 1.5 * config.extreme_speed_range[1])
        )
        count = rng.integers(2, _MAX_REPETITION_COUNT + 1)
        scenes = [self._crop_action(example, 0.05, speed) for _ in range(count)]
        for index in np.flatnonzero(rng.random(count) < config.partial_repetition_probability):
            shrink_motion(scenes[index].vectors, rng)
            segment = Segment(
                self._pool.labels.background_class,
                0,
                len(scenes[index]),
                example.segment.active_parts,
            )
            scenes[index] = replace(scenes[index], segments=(segment,))
        return scenes

    def _crop_action(
        self, example: Example, context_seconds: float, speed: float | None = None
    ) -> MotionSequence:
        motion, segment = example
        before, after = (context_seconds * DEFAULT_RATE_HZ * self._rng.random(2)).tolist()
        start, end = segment.start - before - 1, segment.end + after + 1
        if segment.is_moment:  # the action extends beyond its segment on both sides
            start, end = start - to_steps(0.5), end + to_steps(0.6)
        scene = self._retime(motion, max(start, 0), min(end, len(motion)), speed)
        return vary_style(scene, self._config, self._rng)

    def _crop_activity(self, example: Example) -> MotionSequence:
        """Return a few seconds of an activity, in which idle arms may move as in the background."""
        (motion, segment), rng = example, self._rng
        earliest, length = max(segment.start - to_steps(1), 0), to_steps(6)
        start = rng.uniform(earliest, max(earliest, segment.end - to_steps(4)))
        end = min(segment.end + to_steps(0.5), start + length, len(motion))
        scene = vary_style(self._retime(motion, start, end), self._config, rng)
        deviation = 2 * rng.random() * self._config.activity_pose_deviation
        scene.vectors[:, _POSTURE_BONES] += rng.normal(0, deviation, (len(_POSTURE_BONES), 3))
        donor = choose_item(self._pool.background, rng)
        if rng.random() < self._config.activity_arm_probability and donor.tolerated.max() < 0:
            duration = (len(donor) - 1) * rng.random() ** 0.5
            arms = donor.resample(np.linspace(len(donor) - 1 - duration, len(donor), len(scene)))
            for arm in BodyPart.ARMS & ~segment.active_parts:
                scene.vectors[:, PART_BONES[arm]] = arms.vectors[:, PART_BONES[arm]]
        return scene

    def _retime(
        self, motion: MotionSequence, start: float, end: float, speed: float | None = None
    ) -> MotionSequence:
        """Return steps `start` to `end` of `motion` at a varying speed, with their segments."""
        rng, config = self._rng, self._config
        if speed is None and rng.random() < config.extreme_speed_probability:
            speed = np.exp(rng.uniform(*np.log(config.extreme_speed_range)))
        elif speed is None:
            speed = rng.lognormal(0, config.log_speed_deviation)
        indices = np.arange(max(2, round((end - start) / speed)))
        progress, frequency = indices / indices[-1], np.pi * (1 + int(3 * rng.random()))
        warp = config.time_warp * (2 * rng.random() - 1) / frequency
        steps = start + (end - start - 1) * (progress + warp * np.sin(frequency * progress))
        segments = []
        for segment in motion.segments:
            if segment.start < end and segment.end > start - _CARRY_OVER_STEPS:
                first, last = np.interp((segment.start, segment.end), steps, indices).tolist()
                is_cropped = segment.start < start - 2 or segment.end > end
                is_optional = is_cropped and segment.class_index not in self._activity_classes
                segments.append(segment._replace(start=first, end=last, is_optional=is_optional))
        return replace(motion.resample(steps), segments=tuple(segments))

    def _append_scene(self, pieces: list[MotionSequence], scene: MotionSequence) -> None:
        """Append `scene`, after a transition as long as the distance to its first pose needs."""
        rng = self._rng
        if not pieces or rng.random() < self._config.jump_probability:
            pieces.append(scene)
            return
        previous = pieces[-1]
        gap = previous.vectors[-1] - scene.vectors[0]
        gap[ROOT_MOTION] = 0
        distances = np.sqrt(np.square(gap[ALL_BONES]).sum(axis=-1))
        length = to_steps(max(distances.max() - 0.4, 0) * rng.uniform(*_TRANSITION_SECONDS))
        progress = np.arange(1, length + _BLEND_STEPS + 1) / (length + _BLEND_STEPS)
        offsets = (1 - compute_smoothstep(progress))[:, None, None] * gap
        tolerated = int(previous.tolerated[-1])
        # A transition from standing to sitting may well be one of the labels.
        if self._has_posture_labels and distances[_POSTURE_BONES].max() > _POSTURE_CHANGE:
            tolerated = ANY_CLASS
        if length:
            transition = scene.resample(np.zeros(length, np.float32))
            transition.vectors[:] += offsets[:length]
            transition.tolerated[:] = tolerated
            pieces.append(transition)
        scene.vectors[:_BLEND_STEPS] += offsets[length:][: len(scene)]
        if tolerated == ANY_CLASS or tolerated > NO_CLASS:
            scene.tolerated[:_CARRY_OVER_STEPS] = tolerated
        pieces.append(scene)

    def _hold_last_pose(self, scene: MotionSequence) -> MotionSequence:
        length = 2 + to_steps(self._rng.exponential(self._config.mean_pause_seconds))
        pause = scene.resample(np.full(length, len(scene), np.float32))
        pause.tolerated[_CARRY_OVER_STEPS:] = NO_CLASS
        return pause
