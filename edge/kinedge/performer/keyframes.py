"""The repertoire, as keyframes. Every move starts and ends at rest."""

import zlib
from typing import NamedTuple

import numpy as np

from kinedge.performer.joint_angles import SIDES, Direction, Float64Array, make_angles


class Move(NamedTuple):
    seconds: float
    """The typical duration."""
    keys: dict[float, Float64Array]
    """Joint angles, keyed by the elapsed fraction of the move."""


def _aim_right_arm(arm: Direction, forearm: Direction, twist: float = 0) -> Float64Array:
    return make_angles(right_arm=arm, right_forearm=forearm, twist=twist)


def _make_static_move(seconds: float, key: Float64Array) -> Move:
    return Move(seconds, {0.3: key, 0.7: key})


STANDING = make_angles(arm=(15, 130), forearm=(18, 30), thigh=(4, 90), shin=(6, 150), torso=(2, 0))
SEATED = make_angles(arm=(16, 50), forearm=(68, -12), thigh=(84, 10), shin=(6, 170), torso=(4, 180))

_WAVE_OUT, _WAVE_IN = ((122, 85), (130, 75)), ((162, 75), (216, 106))
_BOTH_OUT = make_angles(arm=(112, 85), forearm=(128, 76))
_BOTH_IN = make_angles(arm=(156, 76), forearm=(210, 106))
_APART = make_angles(arm=(32, 32), forearm=(86, 8))
_TOGETHER = make_angles(arm=(33, 8), forearm=(90, -37))

# These imitate actions that the starter model knows, and have its labels as names.
STARTER_MOVES = {
    "high_wave": Move(
        3.2,
        {
            0.24: _aim_right_arm(*_WAVE_OUT),
            0.37: _aim_right_arm(*_WAVE_IN),
            0.5: _aim_right_arm(*_WAVE_OUT),
            0.63: _aim_right_arm(*_WAVE_IN),
            0.77: _aim_right_arm((112, 86), (116, 76)),
        },
    ),
    "side_kick": Move(
        2.0,
        {
            0.48: make_angles(
                right_thigh=(66, 95),
                right_shin=(62, 85),
                left_thigh=(7, 270),
                left_shin=(7, 240),
                torso=(10, -90),
                arm=(24, 105),
                forearm=(28, 60),
            )
        },
    ),
    "clap": Move(
        2.4,
        {
            0.24: _APART,
            0.35: _TOGETHER,
            0.45: _APART,
            0.55: _TOGETHER,
            0.65: _APART,
            0.75: _TOGETHER,
        },
    ),
    "bend": Move(
        2.9,
        {
            0.48: make_angles(
                torso=(66, 0), arm=(20, 125), forearm=(12, 75), thigh=(12, 15), shin=(4, 30)
            )
        },
    ),
    "two_hand_wave": Move(
        3.5, {0.24: _BOTH_OUT, 0.37: _BOTH_IN, 0.5: _BOTH_OUT, 0.63: _BOTH_IN, 0.77: _BOTH_OUT}
    ),
    "forward_kick": Move(
        2.0,
        {
            0.26: make_angles(right_thigh=(36, 8), right_shin=(8, 20)),
            0.5: make_angles(
                right_thigh=(68, 8), right_shin=(62, 4), torso=(4, 180), arm=(20, 120)
            ),
        },
    ),
    "horizontal_wave": Move(
        3.0,
        {
            0.3: _aim_right_arm((74, -14), (108, -36), twist=-8),
            0.5: _aim_right_arm((80, 28), (110, 14)),
            0.72: _aim_right_arm((76, 74), (102, 60), twist=8),
        },
    ),
    "drink": Move(
        3.6,
        {
            0.2: _aim_right_arm((52, 62), (108, 4)),
            0.38: _aim_right_arm((92, 62), (134, -46)),
            0.6: make_angles(right_arm=(104, 62), right_forearm=(130, -52), head=(14, 180)),
            0.8: _aim_right_arm((52, 66), (104, 8)),
        },
    ),
}

_CROUCH = make_angles(thigh=(16, 35), shin=(14, 170), arm=(40, 92), forearm=(46, 80))
_STAR = make_angles(thigh=(22, 70), shin=(19, 112), arm=(152, 88), forearm=(188, 92))
_LEAP = make_angles(thigh=(12, 90), shin=(12, 100), arm=(98, 88), forearm=(112, 84), lift_cm=9)

MOVES = STARTER_MOVES | {
    "squat": Move(
        2.4,
        {
            0.5: make_angles(
                thigh=(82, 14), shin=(28, 172), torso=(32, 0), arm=(78, 6), forearm=(90, -4)
            )
        },
    ),
    "jumping_jack": Move(1.3, {0.14: _CROUCH, 0.3: _LEAP, 0.5: _STAR, 0.7: _LEAP, 0.86: _CROUCH}),
    "arm_curl": Move(2.0, {0.5: make_angles(arm=(18, 35), forearm=(148, 6))}),
    "raise_left_hand": Move(
        2.2,
        {
            0.42: make_angles(left_arm=(158, 30), left_forearm=(174, 20)),
            0.58: make_angles(left_arm=(162, 30), left_forearm=(176, 20)),
        },
    ),
    "t_pose": _make_static_move(2.6, make_angles(arm=(88, 88), forearm=(92, 84))),
    "punch_left": Move(
        1.6,
        {
            0.3: make_angles(left_arm=(22, 110), left_forearm=(122, -8), twist=-8),
            0.5: make_angles(left_arm=(86, 0), left_forearm=(94, -6), twist=22, torso=(8, 0)),
            0.7: make_angles(left_arm=(26, 80), left_forearm=(116, -8)),
        },
    ),
}

# Idle motion, which is no gesture.
FIDGETS = (
    _make_static_move(4.0, make_angles(arm=(38, 118), forearm=(48, -58))),  # hands on hips
    _make_static_move(5.0, make_angles(arm=(24, 25), forearm=(92, -72))),  # folded arms
    _make_static_move(
        2.5, make_angles(left_arm=(34, 50), left_forearm=(98, -58), head=(22, -15))
    ),  # a watch
    _make_static_move(
        3.0, make_angles(left_arm=(38, 8), left_forearm=(156, -42), head=(8, 0))
    ),  # hand to chin
    _make_static_move(
        4.5, make_angles(arm=(12, 80), forearm=(88, -28), head=(26, 0))
    ),  # reading a phone
    _make_static_move(3.5, make_angles(arm=(26, 155), forearm=(34, -125))),  # hands behind the back
    _make_static_move(3.0, make_angles(twist=30, head=(8, 90))),  # looking around
    _make_static_move(3.5, make_angles(torso=(6, -80), head=(8, 90), twist=-12)),  # slouching
    Move(  # talking
        3.5,
        {
            0.25: _aim_right_arm((14, 100), (76, 10)),
            0.45: make_angles(arm=(16, 95), right_forearm=(62, 38), left_forearm=(54, 20)),
            0.7: _aim_right_arm((18, 70), (84, 2)),
        },
    ),
)


def get_move(name: str) -> Move:
    """Return the move `name`, or else an arm gesture that is generated with `name` as the seed."""
    if name in MOVES:
        return MOVES[name]
    rng = np.random.default_rng(zlib.crc32(name.encode()))
    sides = (SIDES[:1], SIDES[1:], SIDES)[rng.integers(3)]
    keys = {}
    for fraction in (0.28, 0.5, 0.72):
        directions = {}
        for side in sides:
            inclination, azimuth = rng.uniform(50, 150), rng.uniform(0, 90)
            directions[f"{side}_arm"] = inclination, azimuth
            directions[f"{side}_forearm"] = (
                inclination + rng.uniform(0, 60),
                azimuth - rng.uniform(0, 30),
            )
        keys[fraction] = make_angles(lift_cm=0, yaw=0, twist=0, **directions)
    return Move(2.6, keys)
