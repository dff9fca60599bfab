"""Lifts landmarks to camera space from the color image alone.

The network estimates a pose in meters around the hips. Its distance is the one at which that pose
has the size seen in the image, and each joint then lies on the ray through its pixel.
"""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from kinedge.skeletons.frames import Floats
from kinedge.vision.anatomy import (
    LANDMARKS_TO_JOINTS,
    SPINE,
    apply_joint_definitions,
    estimate_relative_pose,
)
from kinedge.vision.blazepose import MIN_CONFIDENCE, Detection, Landmarks
from kinedge.vision.geometry import Intrinsics
from kinedge.vision.lifting import LiftedPose

_ROI_SIDE_METERS = 2.2
"""The side of the detector's ROI around an adult."""
_EDGE_MARGIN_METERS = 0.08
"""A joint this close to the image is still placed well by the visible part of the body."""
_HIDDEN_JOINT_WEIGHT = 0.02
_MIN_DEPTH_METERS = 0.1


@dataclass(frozen=True)
class MonocularLifter:
    """A `Lifter` that assumes an adult of average size."""

    intrinsics: Intrinsics
    image_size: tuple[int, int]
    """Width and height, in pixels."""
    min_confidence: ClassVar[float] = MIN_CONFIDENCE
    measures_range: ClassVar[bool] = False

    def locate_detection(self, detection: Detection) -> Floats | None:
        """See `Lifter`. The depth follows from the size of the detection's ROI."""
        z = _ROI_SIDE_METERS * self.intrinsics.fx / detection.roi.side
        return self.intrinsics.to_meters((detection.hips + detection.shoulders) / 2, z)

    def lift_landmarks(self, landmarks: Landmarks, *, is_new: bool) -> LiftedPose | None:
        """See `Lifter`. `is_new` has no effect, as there is no depth to check."""
        pixels = LANDMARKS_TO_JOINTS @ landmarks.pixels
        margin = _EDGE_MARGIN_METERS / _ROI_SIDE_METERS * landmarks.next_roi.side
        is_inside = ((pixels >= -margin) & (pixels - margin < self.image_size)).all(axis=1)
        is_visible = is_inside & (LANDMARKS_TO_JOINTS @ landmarks.visibility_mask >= 0.5)
        rays = self.intrinsics.to_meters(pixels, 1.0)
        weights = np.where(is_visible, np.float32(1), np.float32(_HIDDEN_JOINT_WEIGHT))
        pose = _place_on_rays(estimate_relative_pose(landmarks), rays, weights)
        if pose is None:
            return None
        apply_joint_definitions(pose)
        position = pose[SPINE].copy()
        pose[~is_visible] = np.nan
        return LiftedPose(pose, position)


def _place_on_rays(world: Floats, rays: Floats, weights: Floats) -> Floats | None:
    """Return the points on `rays` that best fit the torso-centered pose `world`, if any do.

    The network sees a crop as if the camera pointed at the torso, so the fit is made in the axes
    of that virtual camera.
    """
    x, y, z = (rays[SPINE] / np.linalg.norm(rays[SPINE])).tolist()
    norm = math.hypot(x, z)
    axes = np.array([[z / norm, 0, -x / norm], [-x * y / norm, norm, -y * z / norm], [x, y, z]])
    virtual_rays = rays @ axes.T.astype(np.float32)
    if virtual_rays[:, 2].min() <= 0:
        return None
    slopes = virtual_rays[:, :2] / virtual_rays[:, 2:]
    # Weighted least squares of: world_xy + shift = slopes × (distance + world_z).
    targets = world[:, :2] - slopes * world[:, 2:]
    centered = slopes - weights @ slopes / weights.sum()
    distance = (weights @ (centered * targets)).sum() / ((weights @ centered**2).sum() + 1e-9)
    if distance < _MIN_DEPTH_METERS:
        return None
    depths = np.maximum(distance + world[:, 2:], _MIN_DEPTH_METERS)
    pose: Floats = rays * (depths / virtual_rays[:, 2:])
    return pose
