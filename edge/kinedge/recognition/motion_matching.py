"""Measures whether a motion repeats a stored one, from the skeletons alone.

No model takes part, so a distance keeps its meaning when the model is replaced.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kinedge.skeletons.frames import Floats
from kinedge.skeletons.joints import CORE_JOINTS
from kinedge.skeletons.resampling import ResampledPose

RATE_HZ = 15
"""The rate at which motions are compared, whatever the model's."""
_QUERY_STEPS = 3 * RATE_HZ
_MIN_QUERY_STEPS = 18
_TEMPLATE_STEPS = 5 * RATE_HZ
_END_TOLERANCE_STEPS = RATE_HZ  # two repetitions' scores may peak this far apart
_VELOCITY_LAG_STEPS = 3
_VARIANCE_FLOOR = 0.1  # in squared torso lengths: the scale of tracker noise
_MAX_CANDIDATES = 6
_MAX_SUMMARY_DISTANCE = 0.9
_TORSO_TO_SHOULDER_WIDTH = 1.4

_LEFT_SHOULDER, _RIGHT_SHOULDER, _LEFT_HIP, _RIGHT_HIP = (
    CORE_JOINTS.index(f"{side}_{part}")
    for part in ("shoulder", "hip")
    for side in ("left", "right")
)
# Replaces unseen joints: a standing body, in torso lengths from between the shoulders.
_REST_POSE = np.array(
    [
        (0, 0.45, 0),
        *(
            (side * x, y, 0)
            for side in (-1, 1)
            for x, y in (
                (0.35, 0),
                (0.45, -0.55),
                (0.45, -1.05),
                (0.2, -1),
                (0.2, -1.9),
                (0.2, -2.7),
            )
        ),
    ],
    np.float32,
)


class MotionTemplate(NamedTuple):
    """A stored motion. `summary` has its coordinates' means and standard deviations."""

    positions: Floats
    """Shape (steps, coordinates), from four seconds before the motion's end to one after."""
    summary: Floats


class MotionQuery(NamedTuple):
    """A motion to compare with templates."""

    positions: Floats
    """Shape (steps, coordinates), for the three seconds before the motion's end."""
    step_count: int
    """How many of the last steps belong to the motion."""


def build_template(poses: Sequence[ResampledPose], end_index: int) -> MotionTemplate:
    """Build the template of the motion that ends at `poses[end_index]`.

    `poses` hold `CORE_JOINTS` at `RATE_HZ`. The first and last are repeated as needed.
    """
    last_index = end_index + _END_TOLERANCE_STEPS
    indices = np.arange(last_index - _TEMPLATE_STEPS, last_index) + 1
    joints = np.array([pose.joints for pose in poses]).take(indices, axis=0, mode="clip")
    query_window = slice(-_END_TOLERANCE_STEPS - _QUERY_STEPS, -_END_TOLERANCE_STEPS)
    positions = _normalize_positions(joints, joints[query_window])
    return MotionTemplate(positions, _compute_summary(positions[query_window]))


def build_query(
    poses: Sequence[ResampledPose], joints: Sequence[str], rate_hz: int, duration_seconds: float
) -> MotionQuery:
    """Build the query for a motion of `duration_seconds` that ends with `poses`.

    `poses` hold `joints` at `rate_hz`. The first is repeated as needed.
    """
    query_joints = _select_query_joints(poses, joints, rate_hz)
    step_count = round(duration_seconds * RATE_HZ)
    return MotionQuery(
        _normalize_positions(query_joints, query_joints), max(step_count, _MIN_QUERY_STEPS)
    )


class MotionIndex:
    """Finds the templates that are nearest to a motion, in time that barely grows with them."""

    def __init__(self, templates: Sequence[MotionTemplate]) -> None:
        self._templates = templates
        self._summaries = np.array([template.summary for template in templates])

    def find_nearest(self, query: MotionQuery, max_distance: float) -> dict[int, float]:
        """Return the distances of the nearest templates within `max_distance`, by their index.

        A distance is the RMS difference after alignment, as a fraction of the query's own RMS
        amplitude: 0 for an exact repetition, and about 1 for an unrelated motion.
        """
        candidates = self._select_candidates(_compute_summary(query.positions))
        if not candidates:
            return {}
        features = _append_velocities(query.positions)[-query.step_count :]
        templates = np.array([self._templates[index].positions for index in candidates])
        costs = _align_subsequence(features, _append_velocities(templates))
        deviations = _compute_summary(features)[features.shape[1] :]
        distances = np.sqrt(costs / (deviations @ deviations + _VARIANCE_FLOOR)).tolist()
        return {
            index: distance
            for index, distance in zip(candidates, distances, strict=True)
            if distance < max_distance
        }

    def _select_candidates(self, summary: Floats) -> list[int]:
        """Return the indices of the few templates that are worth aligning."""
        if not self._templates:
            return []
        deviations = summary[len(summary) // 2 :]
        squared_limit = _MAX_SUMMARY_DISTANCE**2 * (deviations @ deviations + _VARIANCE_FLOOR)
        differences = self._summaries - summary
        squared_distances = np.einsum("ij,ij->i", differences, differences)
        nearest = squared_distances.argsort()[:_MAX_CANDIDATES]
        return list(nearest[squared_distances[nearest] < squared_limit].tolist())


def _select_query_joints(
    poses: Sequence[ResampledPose], joints: Sequence[str], rate_hz: int
) -> Floats:
    """Return the last `_QUERY_STEPS` of `poses` as `CORE_JOINTS` at `RATE_HZ`."""
    recent = np.array(
        [pose.joints for pose in poses[-math.ceil(_QUERY_STEPS * rate_hz / RATE_HZ) :]]
    )
    ages = np.arange(_QUERY_STEPS - 1, -1, -1) * rate_hz // RATE_HZ
    recent = recent.take(len(recent) - 1 - ages, axis=0, mode="clip")
    if tuple(joints) == CORE_JOINTS:
        return recent
    selected = np.zeros((_QUERY_STEPS, len(CORE_JOINTS), 3), np.float32)
    for index, name in enumerate(CORE_JOINTS):
        if name in joints:
            selected[:, index] = recent[:, joints.index(name)]
    return selected


def _normalize_positions(joints: Floats, reference: Floats) -> Floats:
    """Express `joints` relative to the shoulders, in the mean heading and size of `reference`."""
    mean_pose = reference.sum(axis=0) / np.float32(len(reference))
    left_shoulder, right_shoulder = mean_pose[_LEFT_SHOULDER], mean_pose[_RIGHT_SHOULDER]
    x, y, z = (right_shoulder - left_shoulder).tolist()
    torso_length = _TORSO_TO_SHOULDER_WIDTH * math.hypot(x, y, z)
    if reference[:, (_LEFT_HIP, _RIGHT_HIP), 2].all():
        torsos = reference[:, _LEFT_SHOULDER] + reference[:, _RIGHT_SHOULDER]
        torsos -= reference[:, _LEFT_HIP] + reference[:, _RIGHT_HIP]
        torso_length = math.sqrt(np.vdot(torsos, torsos) / len(torsos)) / 2
    heading, scale = math.atan2(z, x), 1 / max(torso_length, 0.1)
    cos, sin = scale * math.cos(heading), scale * math.sin(heading)
    transform = np.array([[cos, 0, -sin], [0, scale, 0], [sin, 0, cos]], np.float32)
    origins = (joints[:, _LEFT_SHOULDER] + joints[:, _RIGHT_SHOULDER]) / 2
    positions: Floats = (joints - origins[:, None]).reshape(-1, 3) @ transform
    positions = positions.reshape(joints.shape)
    if not joints.all():
        positions = np.where(joints.any(axis=-1, keepdims=True), positions, _REST_POSE)
    return positions.reshape(len(joints), -1)


def _compute_summary(positions: Floats) -> Floats:
    """Return each coordinate's mean, then its standard deviation, which timing barely changes."""
    weights = np.full(len(positions), 1 / len(positions), np.float32)
    means = weights @ positions
    return np.concatenate([means, np.sqrt(weights @ np.square(positions - means))])


def _append_velocities(positions: Floats) -> Floats:
    earlier_steps = np.arange(positions.shape[-2]) - _VELOCITY_LAG_STEPS
    velocities = positions - positions.take(earlier_steps, axis=-2, mode="clip")
    return np.concatenate([positions, velocities], axis=-1)


def _align_subsequence(query: Floats, templates: Floats) -> Floats:
    """Return the mean squared distance of `query` from its best alignment in each template.

    This is subsequence dynamic time warping: at each step of the query, the template advances by
    zero, one or two steps.
    """
    template_count, step_count, feature_count = templates.shape
    frames = templates.reshape(-1, feature_count)
    costs = (-2 * query) @ frames.T
    costs += np.einsum("ij,ij->i", frames, frames)
    # The templates lie end to end in one row, and no path may cross their first two steps.
    costs[:, 0::step_count] = costs[:, 1::step_count] = np.inf
    totals, best = costs[0], np.empty(len(frames) - 2, np.float32)
    staying, advancing, skipping = totals[2:], totals[1:-1], totals[:-2]
    for row in costs[1:, 2:]:
        np.minimum(staying, advancing, out=best)
        np.minimum(best, skipping, out=best)
        np.add(best, row, out=staying)
    endings = totals.reshape(template_count, step_count)[:, -2 * _END_TOLERANCE_STEPS - 1 :]
    mean_costs: Floats = np.maximum(endings.min(axis=1) + np.vdot(query, query), 0) / len(query)
    return mean_costs
