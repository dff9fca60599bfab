"""The vertical and the floor, estimated from the people in view."""

import math
from collections import deque
from collections.abc import Collection
from functools import partial
from operator import itemgetter
from statistics import fmean, median, median_low
from typing import NamedTuple

from kinedge.recognition.body import Body, Vector, compute_direction, dot

_SAMPLE_INTERVAL_SECONDS = 0.3
_SAMPLE_COUNT = 21  # the median follows a moved camera after half of these
# Camera orientations for which a straight body counts as standing. The range is under 90°, so it
# cannot contain both a standing and a lying body. Positive pitch is downward.
_MIN_PITCH, _MAX_PITCH = math.radians(-20), math.radians(60)
_MAX_ROLL_SINE = math.sin(math.radians(20))
_MIN_STANDING_SAMPLES = 3  # a falling body is straight too, but passes the range in fewer
_MAX_SEATED_MOTION_METERS = 0.06  # between two samples
# A tracker's bias tilts the body's axis. A walk of this depth measures the floor's slope instead.
_MIN_WALK_DEPTH_METERS = 0.7
_MAX_AXIS_BIAS = math.radians(15)


class _Sample(NamedTuple):
    pitch: float
    ankle: Vector | None
    """The lower ankle."""


class FloorEstimator:
    """Takes the median axis of standing people as the vertical, and their ankles as the floor.

    Until someone has stood in view, upright trunks give a provisional estimate.
    """

    def __init__(self) -> None:
        self.up: Vector = (0.0, 1.0, 0.0)
        """The unit vertical, in sensor coordinates."""
        self.level: float | None = None
        """The coordinate along `up` of an ankle whose foot is on the floor, in meters."""
        self.is_calibrated = False
        """Whether the estimate comes from standing people."""
        self._standing_samples: deque[_Sample] = deque(maxlen=_SAMPLE_COUNT)
        self._provisional_samples: deque[_Sample] = deque(maxlen=_SAMPLE_COUNT)
        self._sample_time = -math.inf
        self._shoulders: Vector | None = None

    def update(self, t: float, body: Body) -> None:
        """Sample `body`, if a sample is due at time `t` and its pose indicates the vertical."""
        if 0 <= t - self._sample_time < _SAMPLE_INTERVAL_SECONDS:
            return
        samples, pitch = self._standing_samples, _compute_pitch(body.find_straight_axis())
        if pitch is None and not self.is_calibrated:
            samples, pitch = self._provisional_samples, _estimate_seated_pitch(body)
        if pitch is None:
            return
        self._sample_time = t
        previous_shoulders, self._shoulders = self._shoulders, body.shoulders
        if (
            samples is self._provisional_samples
            and previous_shoulders
            and math.dist(previous_shoulders, body.shoulders) > _MAX_SEATED_MOTION_METERS
        ):
            return  # bending or falling
        ankle = min(body.ankles, key=partial(dot, _compute_up(pitch)), default=None)
        samples.append(_Sample(pitch, ankle))
        self.is_calibrated = len(self._standing_samples) >= _MIN_STANDING_SAMPLES
        if self.is_calibrated:
            self._fit_samples(self._standing_samples)
        else:
            self._fit_samples([*self._provisional_samples, *self._standing_samples])

    def compute_horizontal_distance(self, a: Vector, b: Vector) -> float:
        """Return the distance along the floor between two points, in meters."""
        rise = dot(a, self.up) - dot(b, self.up)
        return math.sqrt(max(math.dist(a, b) ** 2 - rise**2, 0.0))

    def _fit_samples(self, samples: Collection[_Sample]) -> None:
        pitch = median_low([sample.pitch for sample in samples])
        ankles = [sample.ankle for sample in samples if sample.ankle]
        slope = _compute_floor_slope(ankles)
        if slope is not None and abs(slope - pitch) < _MAX_AXIS_BIAS:
            pitch = slope
        _, up_y, up_z = self.up = _compute_up(pitch)
        self.level = median([y * up_y + z * up_z for _, y, z in ankles]) if ankles else None


def _compute_up(pitch: float) -> Vector:
    return 0.0, math.cos(pitch), -math.sin(pitch)


def _compute_floor_slope(ankles: list[Vector]) -> float | None:
    """Return the angle of the line from the nearest third of `ankles` to the farthest third."""
    ankles, count = sorted(ankles, key=itemgetter(2)), len(ankles) // 3
    if count < 2 or ankles[-1][2] - ankles[0][2] < _MIN_WALK_DEPTH_METERS:
        return None
    rise, run = (
        fmean([ankle[axis] for ankle in ankles[-count:]])
        - fmean([ankle[axis] for ankle in ankles[:count]])
        for axis in (1, 2)
    )
    return math.atan2(rise, run) if run > _MIN_WALK_DEPTH_METERS else None


def _compute_pitch(axis: Vector | None) -> float | None:
    """Return the camera pitch at which `axis` is vertical, or None if it is out of range."""
    if axis is None or not any(axis) or abs(axis[0]) > _MAX_ROLL_SINE:
        return None
    pitch = math.atan2(-axis[2], axis[1])
    return pitch if _MIN_PITCH <= pitch <= _MAX_PITCH else None


def _estimate_seated_pitch(body: Body) -> float | None:
    """Return the pitch from the trunk, which is roughly vertical in a seated person."""
    pitch = _compute_pitch(body.hips and compute_direction(body.hips, body.shoulders))
    if pitch is None:
        return None
    return max(pitch, 0.0)  # a reclined trunk is more common than a camera that points upward
