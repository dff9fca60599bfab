"""Fall detection for one person: a fast descent that ends on the floor, and stays there.

A level is a coordinate along the vertical. A height is measured from the level of a standing
person's ankle. Both are in meters.
"""

import math
from collections import deque
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from kinedge.recognition.body import Body, Vector, compute_direction, dot
from kinedge.recognition.floor import FloorEstimator
from kinedge.recognition.posture_states import Posture

_DESCENT_SECONDS = 1.0
_MIN_SHOULDER_DROP_METERS = 0.45
_MIN_HIP_DROP_METERS = 0.2  # the hips of someone who does sit-ups stay on the floor
_MAX_SHOULDER_HEIGHT = 0.3  # lower than on a sofa or a bed
_MAX_HIP_HEIGHT = 0.5
_UPRIGHT_TRUNK_COSINE = math.cos(math.radians(45))
_STANDING_SHOULDER_HEIGHT = 1.25  # assumed when neither the floor nor the feet have been seen
_MAX_FLOOR_CORRECTION_METERS = 0.15

_CONFIRMATION_SECONDS = 0.8
_HISTORY_SECONDS = _DESCENT_SECONDS + _CONFIRMATION_SECONDS
_CANCEL_SHOULDER_HEIGHT = 0.5
_MIN_SHOULDERS_ABOVE_FEET_METERS = 0.9

_EXTRAPOLATION_SECONDS = 0.3
_MAX_REBOUND_METERS = 0.3  # someone who is last seen this much higher has not fallen
_MAX_SPEED_METERS_PER_SECOND = 8.0  # a free fall from shoulder height reaches 5.4
_MAX_TRUNK_RADIANS_PER_SECOND = math.radians(650)

_MIN_RECOVERED_SHOULDER_HEIGHT = 0.7  # above sitting on the floor, below sitting on a chair
_RECOVERY_SECONDS = 1.0


class _Observation(NamedTuple):
    t: float
    body: Body


class Descent(NamedTuple):
    """A fast drop of the body, with the floor and the vertical as estimated at that time."""

    t: float
    """When it reached the floor, or when tracking was lost."""
    origin: Vector
    """The body's center at its start."""
    floor_level: float
    up: Vector

    def compute_shoulder_height(self, body: Body) -> float:
        """Return the height in meters of the shoulders of `body` above `floor_level`."""
        return dot(body.shoulders, self.up) - self.floor_level


class FallDetector:
    """A state machine: no descent, a pending descent, then down until the person recovers."""

    def __init__(self, floor: FloorEstimator) -> None:
        self.descent: Descent | None = None
        """The pending or confirmed descent."""
        self.is_down = False
        self._floor = floor
        self._history: deque[_Observation] = deque()
        self._upright_seconds = 0.0

    def update(self, t: float, body: Body, posture: Posture, elapsed_seconds: float) -> None:
        """Observe `body`, whose undebounced posture is `posture`, at time `t`."""
        history = self._history
        history.append(_Observation(t, body))
        while len(history) > 2 and t - history[1].t >= _HISTORY_SECONDS:
            history.popleft()
        if self.descent is None:
            self.descent = self._find_descent()
        elif self.is_down:
            self._update_recovery(self.descent, body, posture, elapsed_seconds)
        elif self.descent.compute_shoulder_height(body) > _CANCEL_SHOULDER_HEIGHT or (
            posture == "standing" and self._is_on_feet(body)
        ):
            self.descent = None
        elif t - self.descent.t >= _CONFIRMATION_SECONDS:
            heights = [
                self.descent.compute_shoulder_height(past.body)
                for past in history
                if past.t >= self.descent.t
            ]
            self.is_down = median(heights) <= _MAX_SHOULDER_HEIGHT
            if not self.is_down:
                self.descent = None

    def on_tracking_lost(self) -> None:
        """Confirm a pending descent, or one whose speed would have taken it to the floor."""
        if not self.is_down and self._history:
            up, last_body = self._floor.up, self._history[-1].body
            self._discard_tracker_faults()
            rise = dot(last_body.shoulders, up) - dot(self._history[-1].body.shoulders, up)
            if self.descent is None and len(self._history) > 1 and rise < _MAX_REBOUND_METERS:
                self.descent = self._find_descent(self._extrapolate_drop())
        self.is_down = self.descent is not None
        self._upright_seconds = 0.0
        self._history.clear()

    def reset(self) -> None:
        """End the current fall."""
        self.descent, self.is_down, self._upright_seconds = None, False, 0.0

    def _find_descent(self, further_drop: float = 0.0) -> Descent | None:
        """Return the descent in the history, if the body ends `further_drop` meters lower."""
        up, floor_level = self._floor.up, self._floor.level
        t, body = self._history[-1]
        level = dot(body.shoulders, up) - further_drop
        if floor_level is not None and level - floor_level > _MAX_SHOULDER_HEIGHT:
            return None
        # One observation from before the window counts too, to bridge a gap in tracking.
        start_index = sum(t - past.t >= _DESCENT_SECONDS for past in self._history) - 1
        bodies = [past.body for past in self._history][max(start_index, 0) :]
        shoulder_levels = [dot(past.shoulders, up) for past in bodies]
        if max(shoulder_levels) - shoulder_levels[-1] < _MIN_SHOULDER_DROP_METERS:
            return None
        start = bodies[shoulder_levels.index(max(shoulder_levels))]
        upright = [past for past in bodies if _has_upright_trunk(past, up)]
        if floor_level is None:
            assumed_level = max(shoulder_levels) - _STANDING_SHOULDER_HEIGHT
            floor_level = min((dot(ankle, up) for ankle in start.ankles), default=assumed_level)
        if level - self._correct_floor_level(floor_level, upright) > _MAX_SHOULDER_HEIGHT:
            return None
        if hip_levels := [dot(past.hips, up) for past in bodies if past.hips]:
            max_level = min(max(hip_levels) - _MIN_HIP_DROP_METERS, floor_level + _MAX_HIP_HEIGHT)
            # The trunk stays upright on stairs, in a squat, and when the camera is nudged.
            if hip_levels[-1] - further_drop > max_level or len(upright) == len(hip_levels):
                return None
        return Descent(t, start.get_center(), floor_level, up)

    def _correct_floor_level(self, level: float, upright_bodies: list[Body]) -> float:
        """Return `level`, lowered to the person's own feet if those were below it."""
        up = self._floor.up
        ankle_levels = sorted(dot(ankle, up) for body in upright_bodies for ankle in body.ankles)
        if not ankle_levels:
            return level
        lower_quartile = ankle_levels[len(ankle_levels) // 4]
        return max(min(level, lower_quartile), level - _MAX_FLOOR_CORRECTION_METERS)

    def _extrapolate_drop(self) -> float:
        end = self._history[-1]
        earlier = [past for past in self._history if end.t - past.t >= _EXTRAPOLATION_SECONDS]
        start = earlier[-1] if earlier else self._history[0]
        drop = dot(start.body.shoulders, self._floor.up) - dot(end.body.shoulders, self._floor.up)
        return drop / (end.t - start.t) * _EXTRAPOLATION_SECONDS

    def _discard_tracker_faults(self) -> None:
        """Forget everything from the first impossible motion of the last second on.

        Trackers often distort the last poses of someone who walks out of view.
        """
        history = list(self._history)
        for index, (before, after) in enumerate(pairwise(history), 1):
            if history[-1].t - after.t < _DESCENT_SECONDS and _is_impossible_motion(before, after):
                self._history = deque(history[:index])
                if self.descent and self.descent.t >= after.t:
                    self.descent = None
                return

    def _is_on_feet(self, body: Body) -> bool:
        """Whether the shoulders are high above the feet, as after a jump to a lower floor."""
        up = self._floor.up
        max_level = dot(body.shoulders, up) - _MIN_SHOULDERS_ABOVE_FEET_METERS
        return any(dot(ankle, up) < max_level for ankle in body.ankles)

    def _update_recovery(
        self, descent: Descent, body: Body, posture: Posture, elapsed_seconds: float
    ) -> None:
        is_upright = descent.compute_shoulder_height(body) > _MIN_RECOVERED_SHOULDER_HEIGHT or (
            # A straight standing body also counts, for a child or after the camera has moved.
            posture == "standing" and body.find_straight_axis() is not None
        )
        change = elapsed_seconds if is_upright else -elapsed_seconds
        self._upright_seconds = max(self._upright_seconds + change, 0.0)
        if self._upright_seconds >= _RECOVERY_SECONDS:
            self.reset()


def _is_impossible_motion(before: _Observation, after: _Observation) -> bool:
    seconds = after.t - before.t
    distance = math.dist(before.body.shoulders, after.body.shoulders)
    if distance > _MAX_SPEED_METERS_PER_SECOND * seconds:
        return True
    if before.body.hips is None or after.body.hips is None:
        return False
    cosine = dot(
        compute_direction(before.body.hips, before.body.shoulders),
        compute_direction(after.body.hips, after.body.shoulders),
    )
    return cosine < math.cos(min(_MAX_TRUNK_RADIANS_PER_SECOND * seconds, math.pi))


def _has_upright_trunk(body: Body, up: Vector) -> bool:
    if body.hips is None:
        return False
    return dot(compute_direction(body.hips, body.shoulders), up) > _UPRIGHT_TRUNK_COSINE
