"""Joint angles, and their interpolation between keyframes."""

import numpy as np
from numpy.typing import NDArray

type Float64Array = NDArray[np.float64]
type Direction = tuple[float, float]
"""A bone's angle from the vertical and its azimuth (0 is forward, 90 outward), in degrees."""

SIDES = ("left", "right")
LIMB_BONES = ("arm", "forearm", "thigh", "shin")
PARTS = (
    *(f"{side}_{bone}" for side in SIDES for bone in LIMB_BONES),
    "torso",  # For the torso and the head, outward is to the right.
    "head",
    "turn",  # Degrees to the right: of the whole body, then of the shoulders alone.
    "shift",  # Centimeters to the right, then upward.
)
PART_INDEX = {name: index for index, name in enumerate(PARTS)}
ANGLES_SHAPE = (len(PARTS), 2)


def make_angles(
    *, lift_cm: float = np.nan, yaw: float = np.nan, twist: float = np.nan, **directions: Direction
) -> Float64Array:
    """Return joint angles, with NaN for the parts that stay at rest.

    A limb bone named without a side is set on both. A direction is stored as degrees outward and
    degrees forward, which can be added and interpolated. `yaw` rotates the body and `twist` the
    shoulders, in degrees.
    """
    angles = np.full(ANGLES_SHAPE, np.nan)
    angles[PART_INDEX["turn"]] = yaw, twist
    angles[PART_INDEX["shift"], 1] = lift_cm
    for name, (inclination, azimuth) in directions.items():
        parts = [f"{side}_{name}" for side in SIDES] if name in LIMB_BONES else [name]
        radians = np.radians(azimuth)
        angles[[PART_INDEX[part] for part in parts]] = (
            inclination * np.sin(radians),
            inclination * np.cos(radians),
        )
    return angles


def interpolate_keyframes(
    key_times: Float64Array, keys: Float64Array, times: Float64Array
) -> Float64Array:
    """Evaluate at `times` a monotone cubic Hermite spline with zero slope at both ends."""
    intervals = np.diff(key_times)[:, None, None]
    secants = np.diff(keys, axis=0) / intervals
    before, after = secants[:-1], secants[1:]
    slopes = np.zeros_like(keys)
    np.divide(2 * before * after, before + after, out=slopes[1:-1], where=before * after > 0)

    index = np.searchsorted(key_times[1:-1], times)
    interval = intervals[index]
    progress = np.clip((times - key_times[index])[:, None, None] / interval, 0, 1)
    remaining = 1 - progress
    curve: Float64Array = (
        keys[index]
        + progress**2 * (3 - 2 * progress) * (keys[index + 1] - keys[index])
        + interval
        * progress
        * remaining
        * (remaining * slopes[index] - progress * slopes[index + 1])
    )
    return curve
