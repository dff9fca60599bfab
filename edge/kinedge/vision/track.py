"""One tracked person: their smoothed pose, and the motion model that predicts their next ROI."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from kinedge.skeletons.frames import Floats, Pose
from kinedge.vision.anatomy import NECK, PELVIS
from kinedge.vision.blazepose import RotatedRoi
from kinedge.vision.geometry import Box
from kinedge.vision.lifting import Lifter
from kinedge.vision.smoothing import AlphaBetaFilter

_OCCLUSION_HALF_WIDTH_METERS = 0.8
"""A lost person this close to the line of sight through a nearer one may be occluded by them."""
_GATE_METERS, _GATE_GROWTH_METERS_PER_SECOND = 0.35, 0.25
"""How far from a track's predicted path an observation may be."""
_MAX_GATE_GROWTH_METERS, _MAX_LYING_GATE_GROWTH_METERS = 1.0, 0.4
_VELOCITY_TIME_CONSTANT_SECONDS = 0.2
_RANGE_TIME_CONSTANT_SECONDS = 0.15
_ESTIMATED_RANGE_WEIGHT = 0.2
"""Without depth, a distance along the line of sight counts for this fraction of one across it."""
_HEIGHT_WEIGHT = 0.4
"""Likewise for height, which changes fast in a fall and does not tell people apart."""
_ROI_DEAD_BAND = 0.015
"""An ROI that moves by less than this fraction of its side is kept, which steadies landmarks."""
_BOX_MARGIN_METERS = 0.25
_MAX_UPRIGHT_ANGLE = math.radians(45)
_FALLING_METERS_PER_SECOND = 0.4
_FLOOR_ROI_METERS = 2.2
_FLOOR_ROI_ANGLES = (math.pi / 2, -math.pi / 2, math.pi, 0.0)


class PoseObservation(NamedTuple):
    """One person in one image: their pose and torso position in meters, and their next ROI."""

    pose: Pose
    position: Floats
    roi: RotatedRoi
    is_confirmed: bool = True
    """Whether the pose is confident enough to start a track."""


class Track:
    """Times are in seconds, and positions in meters."""

    def __init__(self, observation: PoseObservation, t: float, lifter: Lifter) -> None:
        self.position, self.roi = observation.position, observation.roi
        self.first_seen = self.last_seen = self.last_confirmed = t
        self._intrinsics, self._is_range_measured = lifter.intrinsics, lifter.measures_range
        self._velocity = np.zeros(3, np.float32)
        self._angles = itertools.cycle(_FLOOR_ROI_ANGLES)
        self._filter = AlphaBetaFilter()
        self._filter.filter_pose(observation.pose, 1.0)

    def add_observation(self, observation: PoseObservation, t: float, lifter: Lifter) -> None:
        """Update the pose, position, velocity and ROI from `observation`, made at time `t`."""
        self._intrinsics, self._is_range_measured = lifter.intrinsics, lifter.measures_range
        pose, position, roi, is_confirmed = observation
        elapsed_seconds = t - self.last_seen
        if not self._is_range_measured:
            # Scaling about the camera smooths the range, and leaves each joint on its ray.
            retention = math.exp(-elapsed_seconds / _RANGE_TIME_CONSTANT_SECONDS)
            scale = float(self.position[2] / position[2]) ** retention
            pose, position = pose * scale, position * scale
        velocity = (position - self.position) / elapsed_seconds
        gain = min(1.0, elapsed_seconds / _VELOCITY_TIME_CONSTANT_SECONDS)
        self._velocity += (velocity - self._velocity) * gain
        self._filter.filter_pose(pose, elapsed_seconds)
        self.position, self.last_seen = position, t
        if is_confirmed:
            self.last_confirmed = t
        if self.roi.compute_distance(roi) > _ROI_DEAD_BAND:
            self.roi = roi

    def predict_pose(self, t: float) -> Pose:
        """Return the smoothed pose, extrapolated to time `t`."""
        return self._filter.predict_pose(t - self.last_seen)

    def predict_roi(self, t: float) -> RotatedRoi:
        """Return the ROI at time `t`, assuming constant horizontal velocity."""
        shift = float(self._predict_displacement(t)[0] / self.position[2]) * self._intrinsics.fx
        return self.roi._replace(x=self.roi.x - shift)

    def propose_floor_roi(self) -> RotatedRoi:
        """Return an ROI for a person who has fallen here, at another rotation on each call."""
        pixels_per_meter = self._intrinsics.fx / float(self.position[2])
        y = max(self.roi.y, self.box.bottom - 2 * _BOX_MARGIN_METERS * pixels_per_meter)
        return RotatedRoi(self.roi.x, y, _FLOOR_ROI_METERS * pixels_per_meter, next(self._angles))

    @property
    def is_down(self) -> bool:
        """Whether the person was lying or falling when last seen."""
        is_falling = self._velocity[1] < -_FALLING_METERS_PER_SECOND
        pose = self._filter.predict_pose(0)
        trunk = pose[NECK] - pose[PELVIS]
        is_tilted = trunk[1] < math.cos(_MAX_UPRIGHT_ANGLE) * np.linalg.norm(trunk)
        return bool(is_falling or is_tilted or abs(self.roi.angle) > _MAX_UPRIGHT_ANGLE)

    @property
    def box(self) -> Box:
        """The bounding box of the last pose, with a margin."""
        pixels = self._intrinsics.to_pixels(
            np.vstack([self._filter.predict_pose(0), self.position])
        )
        margin = _BOX_MARGIN_METERS * self._intrinsics.fx / self.position[2]
        low, high = np.fmin.reduce(pixels) - margin, np.fmax.reduce(pixels) + margin
        return Box(*low.tolist(), *high.tolist())

    def compute_gating_distance(self, position: Floats, t: float) -> float:
        """Return the distance of `position` from the predicted path, where 1 is the gate.

        The person may have stopped anywhere on that path.
        """
        elapsed_seconds = t - self.last_seen
        path = self._weight_offset(self._predict_displacement(t))
        offset = self._weight_offset(position - self.position)
        fraction = min(1.0, max(0.0, float(offset @ path) / (float(path @ path) + 1e-9)))
        limit = _MAX_LYING_GATE_GROWTH_METERS if self.is_down else _MAX_GATE_GROWTH_METERS
        gate_meters = _GATE_METERS + min(_GATE_GROWTH_METERS_PER_SECOND * elapsed_seconds, limit)
        return math.dist(offset, path * fraction) / gate_meters

    def compute_separation(self, position: Floats) -> float:
        """Return the distance of `position` on the floor plane: a detection's height is rough."""
        return math.hypot(*self._weight_offset(position - self.position)[::2])

    def is_behind(self, other: Track) -> bool:
        """Return whether the person of `other` may occlude this one."""
        (x, _, z), (other_x, _, other_z) = self.position.tolist(), other.position.tolist()
        return bool(other_z < z and abs(x * other_z / z - other_x) < _OCCLUSION_HALF_WIDTH_METERS)

    def _predict_displacement(self, t: float) -> Floats:
        return self._velocity * np.float32(0 if self.is_down else t - self.last_seen)

    def _weight_offset(self, offset: Floats) -> Floats:
        if not self._is_range_measured:
            fraction = float(offset @ self.position / (self.position @ self.position))
            offset = offset - (1 - _ESTIMATED_RANGE_WEIGHT) * fraction * self.position
        return offset * np.array([1, _HEIGHT_WEIGHT, 1], np.float32)
