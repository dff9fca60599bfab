"""Near misses: motion that starts and ends as an example does, and differs in between."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from statistics import mode

import numpy as np
from scipy.spatial.transform import Rotation

from kinedge.skeletons.frames import Floats
from kinedge.skeletons.motion import interpolate_steps
from kinedge.skeletons.resampling import DEFAULT_RATE_HZ
from kinedge_export.array_api import as_float32
from kinedge_export.augmentation.config import NegativeConfig
from kinedge_export.augmentation.examples import Example, choose_example, is_one_armed, mirror_parts
from kinedge_export.augmentation.ignore_mask import SimilarityMask
from kinedge_export.augmentation.motion_sequence import (
    ALL_BONES,
    DISPLACEMENT,
    NO_CLASS,
    PART_BONES,
    ROOT_MOTION,
    BodyPart,
    MotionSequence,
    Segment,
    compute_smoothstep,
    mirror_vectors,
    normalize_vectors,
)
from kinedge_export.augmentation.transforms import (
    draw_partial_extent,
    generate_smooth_noise,
    shrink_motion,
)

_PADDING_STEPS = 5
_CANDIDATE_RATIO = 2  # about half of the candidates are within the margin of some label
_STATIC_CORE_RATIO = 0.35  # a core with this much of the example's path is a held pose
_MIN_CORE_PATH = 1.5
_MAX_STATIONARY_METERS = 0.25


def generate_hard_negatives(
    examples: Sequence[Sequence[Example]],
    similarity_mask: SimilarityMask,
    background_class: int,
    config: NegativeConfig,
    rng: np.random.Generator,
) -> list[MotionSequence]:
    """Return at most `config.hard_negative_count` near misses of `examples`, one list per label."""
    generator = _Generator(examples, config, rng)
    candidates = [
        generator.generate_candidate(background_class)
        for _ in range(_CANDIDATE_RATIO * config.hard_negative_count)
    ]
    similarity_mask.mask_matches([motion for motion, _ in candidates])
    negatives = []
    for motion, excluded_class in candidates:
        motion.tolerated[motion.tolerated == excluded_class] = NO_CLASS
        if (motion.tolerated == NO_CLASS).all():
            negatives.append(motion)
    return negatives[: config.hard_negative_count]


class _Generator:
    """Each transform edits `vectors` in place. It returns True if the result is certainly not the
    source's label, although DTW over the active parts may still find it close."""

    def __init__(
        self,
        examples: Sequence[Sequence[Example]],
        config: NegativeConfig,
        rng: np.random.Generator,
    ) -> None:
        self._examples, self._config, self._rng = examples, config, rng
        weights: dict[Callable[[Floats, BodyPart], bool], float] = {
            self._perturb_core: 0.19,
            self._replace_core: 0.2,
            self._borrow_core: 0.12,
            self._hold_core: 0.05,
            self._reverse: 0.05,
            self._rotate_limbs: 0.14,
            self._mirror: 0.6 if _has_labels_on_both_arms(examples) else 0.05,
            self._change_arm_count: 0.07,
            self._shrink: 0.08,
            self._abort: 0.05,
            self._add_walking: 0.15,
        }
        self._transforms, self._probabilities = (
            list(weights),
            np.divide(list(weights.values()), sum(weights.values())),
        )

    def generate_candidate(self, background_class: int) -> tuple[MotionSequence, int]:
        """Return a candidate, and the class that it certainly is not, or `NO_CLASS`."""
        example = self._choose_example()
        motion, parts = example.crop_action(_PADDING_STEPS), example.segment.active_parts
        motion.tolerated[:] = NO_CLASS
        transform = self._transforms[self._rng.choice(len(self._transforms), p=self._probabilities)]
        is_certain = transform(motion.vectors, parts)
        motion.vectors[:, ALL_BONES] = normalize_vectors(motion.vectors[:, ALL_BONES])
        if transform in (self._mirror, self._change_arm_count):
            parts |= mirror_parts(parts)
        segment = Segment(background_class, _PADDING_STEPS, len(motion) - _PADDING_STEPS, parts)
        excluded_class = example.segment.class_index if is_certain else NO_CLASS
        return replace(motion, segments=(segment,)), excluded_class

    def _choose_example(self) -> Example:
        return choose_example(self._examples, self._rng)

    def _perturb_core(self, vectors: Floats, parts: BodyPart) -> bool:
        self._blend_core(vectors, parts, vectors + self._generate_path(vectors))
        return False

    def _replace_core(self, vectors: Floats, parts: BodyPart) -> bool:
        self._blend_core(vectors, parts, _get_core(vectors).mean(0) + self._generate_path(vectors))
        return False

    def _borrow_core(self, vectors: Floats, parts: BodyPart) -> bool:
        """Take the core of another example, at its own position or at this one's."""
        donor = self._choose_example().crop_action(_PADDING_STEPS).vectors
        donor = mirror_vectors(donor) if self._rng.random() < 0.3 else donor
        donor = interpolate_steps(donor, np.linspace(0, len(donor) - 1, len(vectors)))
        shift = _get_core(vectors).mean(axis=0) - _get_core(donor).mean(axis=0)
        donor = donor[::-1] if self._rng.random() < 0.3 else donor
        self._blend_core(vectors, parts, donor + self._rng.uniform(0.3, 1) * shift)
        return False

    def _hold_core(self, vectors: Floats, parts: BodyPart) -> bool:
        original_path = _measure_core_path(vectors)
        core = _get_core(vectors)
        self._blend_core(vectors, parts, core[self._rng.integers(len(core))].copy())
        is_static = _measure_core_path(vectors) < _STATIC_CORE_RATIO * original_path
        return is_static and original_path > _MIN_CORE_PATH

    def _reverse(self, vectors: Floats, _: BodyPart) -> bool:
        vectors[:] = vectors[::-1]
        vectors[:, ROOT_MOTION] *= -1
        return False

    def _rotate_limbs(self, vectors: Floats, parts: BodyPart) -> bool:
        """Rotate the active parts, or only their distal bones, as they move away from rest."""
        axis = normalize_vectors(self._rng.normal(size=3)) * self._rng.uniform(0.8, 1.8)
        first_bone = int(self._rng.random() < 0.5)
        for part in parts:
            limb = vectors[:, PART_BONES[part]]
            distances = np.linalg.norm(limb - limb[0], axis=(1, 2))[:, None]
            part_axis = axis * [1, -1, -1] if part == BodyPart.LEFT_ARM else axis
            matrices = Rotation.from_rotvec(np.minimum(distances, 1) * part_axis).as_matrix()
            limb[:, first_bone :: first_bone + 1] = limb[:, first_bone :: first_bone + 1] @ matrices
        return False

    def _mirror(self, vectors: Floats, _: BodyPart) -> bool:
        vectors[:] = mirror_vectors(vectors)
        return False

    def _change_arm_count(self, vectors: Floats, parts: BodyPart) -> bool:
        """Perform a one-armed gesture with both arms, or a two-armed gesture with one."""
        if is_one_armed(parts):
            idle_arm = PART_BONES[~parts & BodyPart.ARMS]
            vectors[:, idle_arm] = mirror_vectors(vectors)[:, idle_arm]
            return BodyPart.LEGS not in parts
        arm = PART_BONES[BodyPart.LEFT_ARM if self._rng.random() < 0.5 else BodyPart.RIGHT_ARM]
        vectors[:, arm] = vectors[0, arm]
        return False

    def _shrink(self, vectors: Floats, _: BodyPart) -> bool:
        shrink_motion(vectors, self._rng)
        return True

    def _abort(self, vectors: Floats, _: BodyPart) -> bool:
        """Stop part of the way out, and return along the same path."""
        distances = np.linalg.norm(vectors - vectors[0], axis=(1, 2))
        extent = draw_partial_extent(self._rng)
        turning_step = max(np.argmax(distances >= extent * distances.max()) - 0.5, 0)
        phase = np.abs(np.linspace(-1, 1, len(vectors))) * self._rng.uniform(1.1, 2)
        steps = turning_step * compute_smoothstep(1 - phase)
        vectors[:] = MotionSequence.from_vectors(vectors).resample(steps).vectors
        return True

    def _add_walking(self, vectors: Floats, parts: BodyPart) -> bool:
        """Perform a stationary leg action while moving forward, which makes it a stride."""
        distance = np.linalg.norm(vectors[:, DISPLACEMENT].sum(axis=0))
        if BodyPart.LEGS not in parts or distance > _MAX_STATIONARY_METERS:
            return False
        vectors[:, ALL_BONES] -= self._rng.uniform(0, 0.5) * (vectors - vectors[0])[:, ALL_BONES]
        speed = self._rng.uniform(*self._config.walking_speed_range)
        vectors[:, DISPLACEMENT, 2] -= speed / DEFAULT_RATE_HZ
        return True

    def _generate_path(self, vectors: Floats) -> Floats:
        """Return a smooth random offset for each bone, in proportion to how far that bone moves."""
        rng = self._rng
        noise = generate_smooth_noise(len(vectors), int(rng.integers(4, 13)), rng)
        if rng.random() < 0.7:  # both arms move alike
            left_arm = PART_BONES[BodyPart.LEFT_ARM]
            noise[:, left_arm] = mirror_vectors(noise)[:, left_arm]
        amplitudes = np.sqrt(vectors.var(axis=0).sum(axis=-1, keepdims=True))
        return as_float32(rng.uniform(*self._config.path_noise) * amplitudes * noise)

    def _blend_core(self, vectors: Floats, parts: BodyPart, core: Floats) -> None:
        """Replace the active parts by `core`, fading over about the first and last fifth."""
        progress = (np.arange(len(vectors)) - _PADDING_STEPS) / (len(vectors) - 2 * _PADDING_STEPS)
        weights = compute_smoothstep(np.minimum(progress, 1 - progress) / 0.25 - 0.1)
        if self._rng.random() < self._config.partial_core_probability:
            weights *= compute_smoothstep(0.5 + self._rng.choice([-6, 6]) * (progress - 0.5))
        difference = weights[:, None, None] * (core - vectors)
        for part in parts:
            vectors[:, PART_BONES[part]] += difference[:, PART_BONES[part]]


def _has_labels_on_both_arms(examples: Sequence[Sequence[Example]]) -> bool:
    """Return whether some label uses each arm alone, which makes mirror images hard negatives."""
    usual_parts = {mode(example.segment.active_parts for example in group) for group in examples}
    return {BodyPart.LEFT_ARM, BodyPart.RIGHT_ARM} <= usual_parts


def _get_core(vectors: Floats) -> Floats:
    """Return the middle half of the action."""
    margin = _PADDING_STEPS + (len(vectors) - 2 * _PADDING_STEPS) // 4
    return vectors[margin : len(vectors) - margin]


def _measure_core_path(vectors: Floats) -> float:
    """Return the path length, within the core, of the bone that moves most."""
    differences = np.diff(_get_core(vectors)[::2, ALL_BONES], axis=0)
    return float(np.linalg.norm(differences, axis=-1).sum(axis=0).max())
