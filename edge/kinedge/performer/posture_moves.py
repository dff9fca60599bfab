"""Moves that enter a posture, hold it, and return to rest: sitting, lying down and falling."""

from typing import NamedTuple

import numpy as np

from kinedge.performer.joint_angles import Float64Array, interpolate_keyframes, make_angles
from kinedge.performer.keyframes import SEATED

POSTURE_MOVE_SECONDS = 8.0


class PostureMove(NamedTuple):
    """The transitions keep their natural speed, so a longer move holds the posture for longer."""

    entry_keys: dict[float, Float64Array]
    """Joint angles, keyed by the seconds since the move's start."""
    exit_keys: dict[float, Float64Array]
    """Joint angles, keyed by the seconds until the move's end."""

    def generate_offsets(
        self, rest_angles: Float64Array, times: Float64Array, seconds: float
    ) -> Float64Array:
        """Return the offsets from `rest_angles` at `times`, for a move that lasts `seconds`."""
        entry_times, exit_times = np.array([*self.entry_keys]), np.array([*self.exit_keys])
        time_scale = min(1.0, 0.9 * seconds / (entry_times.max() + exit_times.max()))
        key_times = [0, *(time_scale * entry_times), *(seconds - time_scale * exit_times), seconds]
        keys = [rest_angles, *self.entry_keys.values(), *self.exit_keys.values(), rest_angles]
        offsets = np.nan_to_num(np.stack(keys) - rest_angles)
        return interpolate_keyframes(np.array(key_times), offsets, times)


_YAW = 70  # so that a body on the floor is seen from the side
_HALF_SEATED = make_angles(thigh=(48, 10), shin=(16, 172), torso=(32, 0), arm=(20, 30))
_SQUATTING = make_angles(
    thigh=(100, 14), shin=(34, 172), torso=(34, 0), arm=(50, 20), forearm=(75, 0), yaw=_YAW
)
_FLOOR_SEATED = make_angles(
    thigh=(125, 8), shin=(52, 0), torso=(8, 180), arm=(58, 15), forearm=(85, 0), yaw=_YAW
)
_SUPINE = make_angles(
    thigh=(92, 5), shin=(88, 3), torso=(88, 180), arm=(86, 14), forearm=(90, 8), yaw=_YAW
)
_TOPPLING = make_angles(
    thigh=(42, 8), shin=(14, 0), torso=(22, 180), arm=(62, 50), forearm=(96, 30), yaw=_YAW / 2
)
_GETTING_UP = {2.0: _SUPINE, 1.4: _FLOOR_SEATED, 0.8: _SQUATTING}

POSTURE_MOVES = {
    "sit": PostureMove({0.7: _HALF_SEATED, 1.4: SEATED}, {1.3: SEATED, 0.7: _HALF_SEATED}),
    "lie": PostureMove({1.3: _SQUATTING, 2.4: _FLOOR_SEATED, 3.8: _SUPINE}, _GETTING_UP),
    "fall": PostureMove({0.55: _TOPPLING, 1.0: _SUPINE}, _GETTING_UP),
}
