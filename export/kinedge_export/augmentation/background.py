"""Adapts background windows to the user's recordings, and derives harder variants from them."""

from collections.abc import Sequence

import numpy as np

from kinedge.skeletons.frames import Floats
from kinedge_export.array_api import as_float32
from kinedge_export.augmentation.background_source import WINDOW_STEPS, BackgroundSource
from kinedge_export.augmentation.config import NegativeConfig
from kinedge_export.augmentation.examples import choose_item
from kinedge_export.augmentation.motion_sequence import (
    ALL_BONES,
    DISPLACEMENT,
    PART_BONES,
    ROOT_MOTION,
    TRUNK,
    BodyPart,
    MotionSequence,
    compute_smoothstep,
    mirror_vectors,
    normalize_vectors,
    to_steps,
)

_LEGS, _TORSO = PART_BONES[BodyPart.LEGS], PART_BONES[BodyPart.TORSO]
_LEFT_LEG, _RIGHT_LEG = slice(_LEGS.start, _LEGS.start + 2), slice(_LEGS.start + 2, _LEGS.stop)
_MOVING_ARMS = (BodyPart.LEFT_ARM, BodyPart.RIGHT_ARM, BodyPart.ARMS)
_UPRIGHT_TRUNK_HEIGHT = 0.85  # the y component of the trunk's direction
_MAX_KEYPOSE_COUNT = 4
_RAISED_ARM_HEIGHT = -1.2  # upper arm plus forearm along y: -2 hangs, 0 is shoulder height
_KEYPOSE_INTERVAL_SECONDS = (0.25, 0.8)
_GAIT_SPEED_RANGE = (0.3, 1.1)  # relative; a limp covers less ground per stride
_WALK_FRACTION = 0.2  # of the windows
_GAIT_SKEW, _GAIT_OFFSET = 0.4, 0.08


def generate_background(
    source: BackgroundSource,
    rest_poses: Floats,
    config: NegativeConfig,
    rng: np.random.Generator,
) -> list[MotionSequence]:
    """Return `config.background_count` windows of `source` and variants of them.

    `rest_poses` are the examples' first steps, shaped (examples, `VECTOR_COUNT`, 3).
    """
    windows = source.sample_windows(config.background_count, rng)
    rests = rest_poses[rng.integers(len(rest_poses), size=len(windows))]
    rests[:, ROOT_MOTION] = 0
    _match_torso_bias(windows, rests, rng)
    keyposes, walks = _collect_arm_poses(windows), _collect_walks(windows)
    fractions = [
        config.graft_fraction,
        config.synthetic_gesture_fraction,
        config.exaggerated_gait_fraction,
    ]
    kinds = rng.choice(4, len(windows), p=[*fractions, 1 - sum(fractions)])
    for window, rest, kind in zip(windows, rests, kinds, strict=True):
        if kind == 0:
            _graft_onto_rest_pose(window, rest, rng)
        elif kind == 1:
            _synthesize_gesture(window, rest, keyposes, rng)
        elif kind == 2:
            window[:] = choose_item(walks, rng)
            _exaggerate_gait(window, config.max_gait_gain, rng)
    windows[:, :, ALL_BONES] = normalize_vectors(windows[:, :, ALL_BONES])
    return [MotionSequence.from_vectors(window) for window in windows]


def _match_torso_bias(windows: Floats, rests: Floats, rng: np.random.Generator) -> None:
    """Give `windows` the user's tracker's torso, which would otherwise identify the source."""
    bias = rests[:, _TORSO] - np.median(windows[:, 0, _TORSO], axis=0)
    is_upright = rests[:, TRUNK, 1] > _UPRIGHT_TRUNK_HEIGHT
    gains = as_float32(is_upright * rng.random(len(rests)) ** 0.3)
    windows[:, :, _TORSO] += (gains[:, None, None] * bias)[:, None]


def _collect_arm_poses(windows: Floats) -> Floats:
    """Return steps of `windows` in which the right arm is raised."""
    poses = windows[:, ::10].reshape(-1, *windows.shape[2:])
    heights = poses[:, PART_BONES[BodyPart.RIGHT_ARM], 1].sum(axis=1)
    return as_float32(poses[heights >= min(_RAISED_ARM_HEIGHT, float(np.quantile(heights, 0.9)))])


def _collect_walks(windows: Floats) -> list[Floats]:
    """Return copies of the upright `windows` that travel furthest."""
    distances = np.linalg.norm(windows[:, :, DISPLACEMENT].sum(axis=1), axis=-1)
    distances *= windows[:, :, TRUNK, 1].mean(axis=1) > _UPRIGHT_TRUNK_HEIGHT
    return list(windows[distances >= np.quantile(distances, 1 - _WALK_FRACTION)])


def _graft_onto_rest_pose(window: Floats, rest: Floats, rng: np.random.Generator) -> None:
    """Keep one or both arms of `window`, and a fraction of the remaining motion around `rest`."""
    bones = PART_BONES[_MOVING_ARMS[rng.integers(len(_MOVING_ARMS))]]
    arms = window[:, bones].copy()
    if rng.random() < 0.5:  # it starts and ends at rest, as examples do
        ramp = np.minimum(np.arange(WINDOW_STEPS), np.arange(WINDOW_STEPS)[::-1] - 6)
        arms -= (1 - compute_smoothstep(ramp / rng.uniform(5, 14)))[:, None, None] * (
            arms - rest[bones]
        )
    _attenuate_motion(window, rest, rng)
    window[:, bones] = arms


def _attenuate_motion(window: Floats, rest: Floats, rng: np.random.Generator) -> None:
    sway = window - window.mean(axis=0)
    window[:] = rest + 0.1 * sway
    window[:, _TORSO] += rng.uniform(0, 0.6) * sway[:, _TORSO]


def _synthesize_gesture(
    window: Floats, rest: Floats, keyposes: Floats, rng: np.random.Generator
) -> None:
    """Replace `window` by a path from `rest` through a few arm poses and back."""
    poses = keyposes[rng.integers(len(keyposes), size=rng.integers(1, _MAX_KEYPOSE_COUNT + 1))]
    poses = poses[0] + rng.uniform(0.3, 1) * (poses - poses[0])
    if len(poses) <= 2:
        poses = np.tile(poses, (int(rng.integers(1, 4)), 1, 1))  # held, or repeated
    arms = _MOVING_ARMS[rng.integers(len(_MOVING_ARMS))]
    if rng.random() < 0.7:
        left_arm = PART_BONES[BodyPart.LEFT_ARM]
        poses[:, left_arm] = mirror_vectors(poses)[:, left_arm]
    _attenuate_motion(window, rest, rng)
    bones = PART_BONES[arms]
    window[:, bones] = _interpolate_keyposes([rest[bones], *poses[:, bones], rest[bones]], rng)


def _interpolate_keyposes(poses: Sequence[Floats], rng: np.random.Generator) -> Floats:
    shortest, longest = map(to_steps, _KEYPOSE_INTERVAL_SECONDS)
    intervals = rng.uniform(shortest, longest, len(poses) - 1)
    intervals[[0, -1]] += shortest  # the distance from rest is the longest
    ends = intervals.cumsum() * min(1, 0.8 * WINDOW_STEPS / intervals.sum())
    progress = np.interp(np.arange(WINDOW_STEPS) - 2, [0, *ends], np.arange(len(poses)))
    weights = compute_smoothstep(1 - np.abs(progress[:, None] - np.arange(len(poses))))
    return as_float32(np.tensordot(weights, np.array(poses), axes=1))


def _exaggerate_gait(window: Floats, max_gain: float, rng: np.random.Generator) -> None:
    """Amplify and skew the swing of the legs and torso, as in a limp or a lurch."""
    window[:, DISPLACEMENT] *= rng.uniform(*_GAIT_SPEED_RANGE)
    for bones in (_LEFT_LEG, _RIGHT_LEG, _TORSO):
        mean = window[:, bones].mean(axis=0)
        gains = rng.uniform(1, max_gain, (len(mean), 1))
        skew = np.eye(3) + rng.normal(0, _GAIT_SKEW, (3, 3))
        offset = rng.normal(0, _GAIT_OFFSET, mean.shape)
        window[:, bones] = mean + offset + gains * (window[:, bones] - mean) @ skew
