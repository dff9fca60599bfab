"""The trunk and legs of a pose, as Python floats.

Postures and falls need a few dozen operations on 3-vectors per pose. On so few values, plain
arithmetic is several times faster than NumPy calls.
"""

import math
from typing import NamedTuple

import numpy as np

from kinedge.skeletons.frames import Pose
from kinedge.skeletons.joints import JOINT_INDEX
from kinedge.skeletons.resampling import MAX_COORDINATE_METERS

type Vector = tuple[float, float, float]

_JOINT_ROWS = np.array(
    [
        JOINT_INDEX[f"{side}_{part}"]
        for part in ("shoulder", "hip", "knee", "ankle", "foot")
        for side in ("left", "right")
    ]
)
_MIN_TRUNK_METERS = 0.1  # a Kinect collapses the skeleton of someone who leaves its range
_MIN_STRAIGHTNESS = 0.96  # shoulder-to-ankle distance over the summed lengths of the segments


class Leg(NamedTuple):
    hip: Vector
    knee: Vector
    ankle: Vector | None


class Body(NamedTuple):
    shoulders: Vector
    """The midpoint of the visible shoulders."""
    hips: Vector | None
    legs: list[Leg]
    """Those whose hip and knee are visible."""
    ankles: list[Vector]

    def get_center(self) -> Vector:
        """Return the midpoint of the hips or, if they are unseen, of the shoulders."""
        return self.hips or self.shoulders

    def find_straight_axis(self) -> Vector | None:
        """Return the unit vector from the ankles to the shoulders, if the body is straight."""
        if self.hips is None:
            return None
        trunk_length = math.dist(self.shoulders, self.hips)
        ankle = None
        for hip, knee, leg_ankle in self.legs:
            if leg_ankle:
                length = trunk_length + math.dist(hip, knee) + math.dist(knee, leg_ankle)
                if math.dist(self.shoulders, leg_ankle) < _MIN_STRAIGHTNESS * length:
                    return None
                ankle = compute_midpoint(ankle, leg_ankle)
        return ankle and compute_direction(ankle, self.shoulders)


def extract_body(pose: Pose) -> Body | None:
    """Return the visible parts of `pose`, or None if it has no shoulder or has collapsed."""
    joints: list[Vector | None] = [
        (x, y, z) if 0 < abs(x) + abs(y) + abs(z) < MAX_COORDINATE_METERS else None  # NaN fails
        for x, y, z in pose.take(_JOINT_ROWS, axis=0).tolist()
    ]
    shoulders = compute_midpoint(joints[0], joints[1])
    hips = compute_midpoint(joints[2], joints[3])
    if shoulders is None or (hips and math.dist(shoulders, hips) < _MIN_TRUNK_METERS):
        return None
    legs, ankles = [], []
    for hip, knee, ankle, foot in (joints[2::2], joints[3::2]):
        if ankle := ankle or foot:
            ankles.append(ankle)
        if hip and knee:
            legs.append(Leg(hip, knee, ankle))
    return Body(shoulders, hips, legs, ankles)


def compute_midpoint(a: Vector | None, b: Vector | None) -> Vector | None:
    """Return the midpoint of the points that are not None."""
    if a and b:
        return (a[0] + b[0]) / 2, (a[1] + b[1]) / 2, (a[2] + b[2]) / 2
    return a or b


def compute_direction(start: Vector, end: Vector) -> Vector:
    """Return the unit vector from `start` to `end`, or zeros if they coincide."""
    length = math.dist(start, end) or 1.0
    return (end[0] - start[0]) / length, (end[1] - start[1]) / length, (end[2] - start[2]) / length


def dot(a: Vector, b: Vector) -> float:
    """Return the dot product of `a` and `b`."""
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
