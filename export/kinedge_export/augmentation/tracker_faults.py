"""Injects tracker faults into a stream, and relaxes the targets that a fault makes undecidable."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kinedge.skeletons.frames import Floats
from kinedge.skeletons.joints import CORE_JOINTS
from kinedge.skeletons.motion import interpolate_steps
from kinedge.skeletons.resampling import LOST_JOINT_HOLD_SECONDS
from kinedge_export.array_api import as_float32
from kinedge_export.augmentation.config import FaultConfig
from kinedge_export.augmentation.motion_sequence import (
    ANY_CLASS,
    HEAD,
    PART_BONES,
    ROOT_MOTION,
    BodyPart,
    MotionSequence,
    normalize_vectors,
    to_steps,
)
from kinedge_export.augmentation.sample_pool import SamplePool
from kinedge_export.augmentation.targets import find_response_window

_MAX_IDENTIFIABLE_FRACTION = 0.3  # of a segment's steps; beyond it the label is optional
_MAX_ATTRIBUTABLE_FRACTION = 0.8  # beyond it, the rest of the body may be another label
_SEATED_LEGS = as_float32([[-0.15, -0.3, -1], [0, -1, 0], [0.15, -0.3, -1], [0, -1, 0]])


class _Region(NamedTuple):
    """Joints that a tracker loses together, and the bones that end at them."""

    part: BodyPart
    bones: list[int]
    joints: list[int]


def _define_region(part: BodyPart, bones: list[int], *joint_suffixes: str) -> _Region:
    joints = [index for index, name in enumerate(CORE_JOINTS) if name.endswith(joint_suffixes)]
    return _Region(part, bones, joints)


_LEFT_HAND = _define_region(BodyPart.LEFT_ARM, [5], "left_wrist")
_RIGHT_HAND = _define_region(BodyPart.RIGHT_ARM, [7], "right_wrist")
_LEFT_ARM = _define_region(BodyPart.LEFT_ARM, [4, 5], "left_elbow", "left_wrist")
_RIGHT_ARM = _define_region(BodyPart.RIGHT_ARM, [6, 7], "right_elbow", "right_wrist")
_HANDS = _define_region(BodyPart.ARMS, [5, 7], "wrist")
_FEET = _define_region(BodyPart.LEGS, [9, 11], "ankle")
_LEGS = _define_region(BodyPart.LEGS, [8, 9, 10, 11], "knee", "ankle")
_LOWER_BODY = _define_region(BodyPart.LEGS | BodyPart.TORSO, _LEGS.bones, "hip", "knee", "ankle")
_HEAD = _define_region(BodyPart(0), [HEAD], "head")
_OCCLUSION_WEIGHTS = (
    (_LEFT_ARM, 3),
    (_RIGHT_ARM, 3),
    (_LEFT_HAND, 1),
    (_RIGHT_HAND, 1),
    (_LEGS, 4),
    (_LOWER_BODY, 1),
    (_FEET, 1),
    (_HEAD, 0.5),
)
_DROPOUT_REGIONS = (_HANDS, _HANDS, _LEFT_HAND, _RIGHT_HAND, _LEFT_ARM, _RIGHT_ARM, _FEET, _LEGS)


class FaultInjector:
    """Applies random faults to streams drawn from `pool`."""

    def __init__(self, pool: SamplePool, config: FaultConfig, rng: np.random.Generator) -> None:
        self._pool, self._config, self._rng = pool, config, rng
        parts = [group[0].segment.active_parts for group in pool.examples.values()]
        # A fault in an idle part teaches the most, since the label is still required.
        weights = [
            weight * (1.2 - np.mean([bool(region.part & active) for active in parts] or [False]))
            for region, weight in _OCCLUSION_WEIGHTS
        ]
        self._occlusion_probabilities = np.divide(weights, sum(weights))

    def inject_faults(self, stream: MotionSequence) -> MotionSequence:
        """Return `stream`, which is also changed in place, with faults."""
        config, rng = self._config, self._rng
        is_revealed = rng.random() < config.reveal_probability
        stream.visibility_mask[:, self._pool.hidden_joints] = is_revealed
        if rng.random() < config.seated_probability:
            stream = self._seat_person(stream)
        if rng.random() < config.occlusion_probability:
            stream = self._occlude_region(stream)
        if rng.random() < config.dropout_probability:
            stream = self._drop_joints(stream)
        if rng.random() < config.wrong_first_pose_probability:
            bones = PART_BONES[list(PART_BONES)[rng.integers(1, len(PART_BONES))]]
            stream.vectors[: rng.integers(1, 4), bones] = self._pool.choose_pose(rng)[bones]
        return stream

    def _seat_person(self, stream: MotionSequence) -> MotionSequence:
        rng = self._rng
        legs = _SEATED_LEGS + as_float32([[0, rng.uniform(-0.5, 0.4), 0], [0, 0, 0]] * 2)
        # Trackers are unreliable on seated legs.
        noise = rng.uniform(0, 0.4) * self._generate_errors(len(stream), len(legs))
        stream.vectors[:, _LEGS.bones] = normalize_vectors(legs + noise)
        stream.vectors[:, ROOT_MOTION] *= 0.2
        return _relax_targets(stream, BodyPart.LEGS, np.ones(len(stream), bool))

    def _occlude_region(self, stream: MotionSequence) -> MotionSequence:
        rng, step_count = self._rng, len(stream)
        index = rng.choice(len(_OCCLUSION_WEIGHTS), p=self._occlusion_probabilities)
        region = _OCCLUSION_WEIGHTS[index][0]
        start, end = np.sort(rng.uniform(-1, 2, 2) * step_count)
        steps = np.arange(step_count)
        is_faulty = (steps < start) | (steps > end) if rng.random() < 0.5 else steps >= 0
        if rng.random() < 0.55:
            _hide_region(stream, region, is_faulty)
        else:
            guess = self._pool.choose_pose(rng)[region.bones]
            if rng.random() < (0.7 if BodyPart.LEGS in region.part else 0.3):
                flip = as_float32([1, rng.choice([-1, 1]), 1])
                guess = as_float32(guess * flip + rng.normal(0, 0.4, 3) * rng.random())
            noise = rng.random() ** 2 * self._generate_errors(step_count, len(region.bones))
            stream.vectors[np.ix_(is_faulty, region.bones)] = (guess + 0.5 * noise)[is_faulty]
        return _relax_targets(stream, region.part, is_faulty)

    def _drop_joints(self, stream: MotionSequence) -> MotionSequence:
        rng = self._rng
        region = _DROPOUT_REGIONS[rng.integers(len(_DROPOUT_REGIONS))]
        duration = to_steps(rng.uniform(*self._config.dropout_seconds))
        period = duration + rng.integers(3, 25 if rng.random() < 0.5 else len(stream))
        is_lost = (np.arange(len(stream)) + rng.integers(period)) % period < duration
        _hide_region(stream, region, is_lost)
        return _relax_targets(stream, region.part, is_lost)

    def _generate_errors(self, step_count: int, bone_count: int) -> Floats:
        """Return unit noise that is constant for random intervals, with abrupt changes."""
        rng = self._rng
        knots = rng.standard_normal((step_count, bone_count, 3), "f")
        positions = (rng.random(step_count) < rng.uniform(0.02, 0.4)).cumsum()
        return interpolate_steps(knots, (positions + np.roll(positions, 1).clip(max=positions)) / 2)


def _hide_region(stream: MotionSequence, region: _Region, is_lost: NDArray[np.bool_]) -> None:
    """Hold lost joints for `LOST_JOINT_HOLD_SECONDS`, and then mark them as unseen."""
    steps = np.arange(len(stream))
    last_seen = np.maximum.accumulate(np.where(is_lost, -len(stream), steps))
    stream.vectors[:, region.bones] = stream.vectors[np.maximum(last_seen, 0)][:, region.bones]
    is_unseen = steps - last_seen > to_steps(LOST_JOINT_HOLD_SECONDS)
    stream.visibility_mask[np.ix_(is_unseen, region.joints)] = 0


def _relax_targets(
    stream: MotionSequence, part: BodyPart, is_faulty: NDArray[np.bool_]
) -> MotionSequence:
    """Make each segment optional that needs `part` during the fault."""
    kept = []
    for segment in stream.segments:
        faulty_steps = is_faulty[int(segment.start) : int(segment.end) + 1]
        fraction = faulty_steps.mean() if len(faulty_steps) and segment.active_parts & part else 0
        if fraction <= _MAX_IDENTIFIABLE_FRACTION:
            kept.append(segment)
        elif fraction <= _MAX_ATTRIBUTABLE_FRACTION:
            kept.append(segment._replace(is_optional=True))
        else:
            stream.tolerated[int(segment.start) : find_response_window(segment).stop] = ANY_CLASS
    return replace(stream, segments=tuple(kept))
