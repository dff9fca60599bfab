"""Posture from the inclination of the trunk and thighs, and its debouncing."""

import math

from kinedge.recognition.body import Body, compute_direction, dot
from kinedge.recognition.floor import FloorEstimator
from kinedge.recognition.posture_states import Posture

# Heights are in meters above the ankle of a standing person.
_MAX_LYING_SHOULDER_HEIGHT = 0.35
_MAX_SITTING_SHOULDER_HEIGHT = 0.95
_MIN_STANDING_SHOULDER_HEIGHT = 1.08
_MIN_SEAT_HEIGHT = 0.25

_HORIZONTAL_TRUNK_COSINE = math.cos(math.radians(60))
_RECLINED_TRUNK_COSINE = math.cos(math.radians(75))
_VERTICAL_THIGH_COSINE = math.cos(math.radians(35))
_EXTENDED_KNEE_COSINE = math.cos(math.radians(50))

# Sitting takes longer than the bottom of a squat, and unknown longer than a brief occlusion.
_DEBOUNCE_SECONDS = {"standing": 0.8, "sitting": 1.5, "lying": 0.8, "unknown": 2.0}


def classify_posture(body: Body, floor: FloorEstimator) -> Posture:
    """Return the posture of a single pose. The arms play no part."""
    up = floor.up
    height = None if floor.level is None else dot(body.shoulders, up) - floor.level
    is_low = height is not None and height < _MAX_LYING_SHOULDER_HEIGHT
    if body.hips is None:
        return "lying" if is_low else _classify_by_height(height, floor)
    trunk = compute_direction(body.hips, body.shoulders)
    is_horizontal = dot(trunk, up) < _HORIZONTAL_TRUNK_COSINE
    if is_low and (is_horizontal or not body.legs):
        return "lying"
    if not body.legs:
        return "unknown" if is_horizontal else _classify_by_height(height, floor)
    thighs = [compute_direction(leg.knee, leg.hip) for leg in body.legs]
    for (_, knee, ankle), thigh in zip(body.legs, thighs, strict=True):
        # The knee's angle does not depend on the estimate of the vertical.
        if dot(thigh, up) > _VERTICAL_THIGH_COSINE and (
            ankle is None or dot(thigh, compute_direction(ankle, knee)) > _EXTENDED_KNEE_COSINE
        ):
            return "standing"
    if not is_horizontal:
        return "sitting"
    # Someone who bends forward or reclines on a seat has the feet well below the hips.
    is_flexed = all(dot(thigh, trunk) < 0 for thigh in thighs)
    is_reclined = bool(body.ankles) and dot(trunk, up) > _RECLINED_TRUNK_COSINE
    hip_level = dot(body.hips, up)
    is_raised = all(hip_level - dot(ankle, up) > _MIN_SEAT_HEIGHT for ankle in body.ankles)
    return "sitting" if (is_flexed or is_reclined) and is_raised else "lying"


def _classify_by_height(shoulder_height: float | None, floor: FloorEstimator) -> Posture:
    if shoulder_height is None or not floor.is_calibrated:
        return "unknown"
    if shoulder_height >= _MIN_STANDING_SHOULDER_HEIGHT:
        return "standing"
    return "sitting" if shoulder_height <= _MAX_SITTING_SHOULDER_HEIGHT else "unknown"


class PostureFilter:
    """Debounces one person's postures, starting with `posture` at time `t`.

    A new posture is accepted once it has been observed for longer than the current one, by the
    debounce time. Isolated misclassifications thus neither cause a change nor prevent one.
    """

    def __init__(self, t: float, posture: Posture) -> None:
        self.posture, self.since = posture, t
        self._candidates: dict[Posture, tuple[float, float]] = {}  # start time, net seconds

    def update(self, t: float, observed: Posture, elapsed_seconds: float) -> None:
        """Count `elapsed_seconds`, which end at time `t`, in favor of `observed`."""
        if observed == self.posture:
            if self._candidates:
                self._candidates = {
                    posture: (start, seconds - elapsed_seconds)
                    for posture, (start, seconds) in self._candidates.items()
                    if seconds > elapsed_seconds
                }
            return
        start, seconds = self._candidates.get(observed, (t, 0.0))
        seconds += elapsed_seconds
        self._candidates[observed] = start, seconds
        if seconds >= _DEBOUNCE_SECONDS[observed]:
            self.set_posture(start, observed)

    def set_posture(self, since: float, posture: Posture) -> None:
        """Accept `posture` without debouncing."""
        if posture != self.posture:
            self.posture, self.since = posture, max(since, self.since)
        self._candidates.clear()
