"""Differences between people, cameras and trackers, applied to motion."""

from dataclasses import replace
from functools import lru_cache

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation

from kinedge.skeletons.frames import Floats
from kinedge.skeletons.joints import CORE_JOINTS
from kinedge.skeletons.motion import interpolate_steps
from kinedge.skeletons.resampling import DEFAULT_RATE_HZ
from kinedge_export.array_api import FloatArray, as_float32
from kinedge_export.augmentation.config import SceneConfig, SensorConfig
from kinedge_export.augmentation.motion_sequence import (
    ALL_BONES,
    PART_BONES,
    ROOT_MOTION,
    VECTOR_COUNT,
    BodyPart,
    MotionSequence,
    convert_to_joints,
    normalize_vectors,
    to_steps,
)
from kinedge_export.models.canonical_skeleton import PELVIS_WEIGHTS

# Trackers are least accurate at the ends of the limbs.
_JOINT_NOISE_GAINS = as_float32(
    [
        [{"wrist": 1.5, "ankle": 1.5, "elbow": 1.0, "knee": 1.0}.get(name.split("_")[-1], 0.6)]
        for name in CORE_JOINTS
    ]
)
# Estimated from color, wrists are too near to the camera and ankles too far from it.
_MONOCULAR_BIAS_SIGNS = as_float32(
    [name.endswith("ankle") - name.endswith("wrist") for name in CORE_JOINTS]
)
_FRAME_LOSS_PROBABILITY = 0.03
_PARTIAL_EXTENTS = (0.15, 0.52, 0.62)  # the minimum, mode and maximum
_SLOW_MOTION_STEPS = 2.0  # the deviation of the low-pass filter that separates fast motion


def generate_smooth_noise(step_count: int, knot_count: int, rng: np.random.Generator) -> Floats:
    """Return noise of about unit variance, shaped (`step_count`, `VECTOR_COUNT`, 3)."""
    knots = rng.standard_normal((knot_count, 3 * VECTOR_COUNT), "f")
    return (_get_interpolation_basis(step_count, knot_count) @ knots).reshape(step_count, -1, 3)


@lru_cache(maxsize=4096)
def _get_interpolation_basis(step_count: int, knot_count: int) -> Floats:
    distances = np.linspace(0, knot_count - 1, step_count)[:, None] - np.arange(knot_count)
    return as_float32(np.exp(-1.6 * distances**2))


def vary_style(
    motion: MotionSequence, config: SceneConfig, rng: np.random.Generator
) -> MotionSequence:
    """Return `motion` as another person might perform it: scaled, sheared, on another path."""
    vectors = motion.vectors
    amplitude = np.float32(rng.uniform(*config.amplitude_range))
    shear = as_float32(np.eye(3) + rng.normal(0, config.shear_deviation, (3, 3)))
    offsets = vectors - vectors[0]
    distances = np.sqrt(np.einsum("svx,svx->sv", offsets, offsets))[..., None]
    noise = generate_smooth_noise(len(vectors), int(rng.integers(2, 8)), rng)
    noise *= config.path_deviation
    noise += rng.standard_normal(noise.shape[1:], "f") * (2 * rng.random() * config.pose_deviation)
    noise *= np.minimum(distances, 1)
    gain = np.float32(rng.uniform(*config.oscillation_gain_range))
    offsets += (gain - 1) * (
        offsets - gaussian_filter1d(offsets, _SLOW_MOTION_STEPS, 0, mode="nearest")
    )
    varied = (
        vectors[0] + (offsets.reshape(-1, 3) @ (amplitude * shear)).reshape(noise.shape) + noise
    )
    varied[:, ROOT_MOTION] = amplitude * vectors[:, ROOT_MOTION]
    return replace(motion, vectors=varied)


def shrink_motion(vectors: Floats, rng: np.random.Generator) -> None:
    """Reduce, in place, each bone's angle from its first direction to an incomplete extent."""
    extent = draw_partial_extent(rng)
    directions = normalize_vectors(vectors[:, ALL_BONES])
    cosines = np.clip((directions * directions[0]).sum(axis=-1, keepdims=True), -1, 1)
    normals, angles = normalize_vectors(directions - cosines * directions[0]), np.arccos(cosines)
    vectors[:, ALL_BONES] = (
        np.cos(extent * angles) * directions[0] + np.sin(extent * angles) * normals
    )
    vectors[:, ROOT_MOTION] *= extent


def draw_partial_extent(rng: np.random.Generator) -> float:
    """Return a fraction of the amplitude at which a repetition does not count."""
    return rng.triangular(*_PARTIAL_EXTENTS)


def simulate_sensor(vectors: Floats, config: SensorConfig, rng: np.random.Generator) -> Floats:
    """Return tracked joints (streams, steps, joints, 3) for motion `vectors`, in meters."""
    stream_count = len(vectors)
    headings = rng.normal(0, config.heading_radians, stream_count)
    joints = convert_to_joints(_rotate_parts(vectors, config, rng), headings)
    tilts = rng.normal(0, [config.pitch_radians, 0, config.roll_radians], (stream_count, 3))
    sizes = rng.lognormal(0, config.log_size_deviation, (stream_count, 1, 1))
    joints = _transform_streams(joints, sizes * Rotation.from_rotvec(tilts).as_matrix())

    is_monocular = rng.random((stream_count, 1, 1)) < config.monocular_probability
    depth_errors = rng.lognormal(0, config.log_depth_scale_deviation, is_monocular.shape) - 1
    relative_depths = joints[..., 2] - joints[..., 2] @ PELVIS_WEIGHTS[:, None]
    relative_heights = joints[..., 1] - joints[..., 1] @ PELVIS_WEIGHTS[:, None]
    leans = rng.normal(0, config.monocular_lean_radians, is_monocular.shape)
    joints[..., 2] += as_float32(is_monocular * depth_errors) * relative_depths
    joints[..., 2] -= as_float32(is_monocular * np.abs(leans)) * np.maximum(relative_heights, 0)
    biases = rng.uniform(0, 1, is_monocular.shape) * config.monocular_limb_bias_meters
    joints[..., 2] += as_float32(is_monocular * biases) * _MONOCULAR_BIAS_SIGNS
    axis_gains = np.ones((stream_count, 1, 1, 3), np.float32)
    axis_gains[..., 2] = np.where(is_monocular, config.monocular_noise_gain, 1)
    joints += _generate_joint_noise(joints.shape, axis_gains, config, rng)

    for stream in np.flatnonzero(rng.random(stream_count) < config.low_rate_probability):
        joints[stream] = _reduce_frame_rate(joints[stream], config.lowest_rate_hz, rng)
    return joints


def _rotate_parts(vectors: Floats, config: SensorConfig, rng: np.random.Generator) -> Floats:
    rotated = vectors.copy()
    for part in BodyPart:
        deviation = config.limb_rotation_radians * (1 if part in BodyPart.ARMS else 0.5)
        matrices = Rotation.from_rotvec(rng.normal(0, deviation, (len(vectors), 3))).as_matrix()
        bones = PART_BONES[part]
        rotated[:, :, bones] = _transform_streams(vectors[:, :, bones], matrices)
    return rotated


def _generate_joint_noise(
    shape: tuple[int, ...], axis_gains: Floats, config: SensorConfig, rng: np.random.Generator
) -> Floats:
    """Return a constant offset, a drift and jitter. Most streams get far less than the maxima."""
    stream_count, step_count, *pose_shape = shape
    levels = rng.random((3, stream_count, 1, 1, 1), "f")
    offsets = rng.standard_normal((stream_count, 1, *pose_shape), "f") * np.sqrt(axis_gains)
    offsets *= config.max_joint_offset_meters * levels[0]
    interval = to_steps(config.drift_seconds)
    knots = rng.standard_normal((step_count // interval + 2, stream_count, *pose_shape), "f")
    drift = interpolate_steps(knots, np.arange(step_count) / interval).swapaxes(0, 1)
    drift = drift * (config.max_drift_meters * levels[1] ** 2 * axis_gains * _JOINT_NOISE_GAINS)
    jitter = rng.random(shape, "f") - 0.5
    jitter *= 12**0.5 * config.max_jitter_meters * levels[2] ** 3 * _JOINT_NOISE_GAINS
    return as_float32(offsets + drift + jitter)


def _reduce_frame_rate(joints: Floats, lowest_rate_hz: float, rng: np.random.Generator) -> Floats:
    """Return `joints` as the resampler restores them from fewer frames, with some lost."""
    steps = np.arange(len(joints))
    interval = rng.uniform(1, DEFAULT_RATE_HZ / lowest_rate_hz)
    intervals = interval * (1 + 3 * (rng.random(len(steps)) < _FRAME_LOSS_PROBABILITY))
    frame_steps = intervals.cumsum() - intervals[0]
    frames = interpolate_steps(joints, frame_steps)
    return interpolate_steps(frames, np.interp(steps, frame_steps, steps))


def _transform_streams(points: Floats, matrices: FloatArray) -> Floats:
    """Multiply the points of each stream by its own 3 × 3 matrix."""
    transformed = points.reshape(len(points), -1, 3) @ as_float32(matrices)
    return as_float32(transformed.reshape(points.shape))
