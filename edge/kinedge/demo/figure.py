"""A pose as a stick figure of Braille or ASCII characters."""

import numpy as np

from kinedge.skeletons.frames import Pose
from kinedge.skeletons.geometry import rotate_about_y
from kinedge.skeletons.joints import JOINT_INDEX, LEFT_BONES, RIGHT_BONES, TRUNK_BONES

_BONES = np.array(TRUNK_BONES + LEFT_BONES + RIGHT_BONES)
_BONE_FRACTIONS = np.linspace(0, 1, 48)[:, None, None]
_HEAD_ANGLES = np.linspace(0, 2 * np.pi, 40)
_HEAD_OUTLINE_METERS = 0.11 * np.stack([np.cos(_HEAD_ANGLES), np.sin(_HEAD_ANGLES)], axis=1)
_VIEW_HEIGHT_METERS = 2.3
_VIEW_ANGLE_RADIANS = np.radians(30)  # An oblique view shows limbs that point at the camera.

# A Braille character is two dots wide and four high, and each dot is one bit of its code point.
_BRAILLE_BLANK = 0x2800
_BRAILLE_BITS = np.array([[1, 8], [2, 16], [4, 32], [64, 128]])


def draw_figure(pose: Pose, column_count: int, row_count: int, *, ascii_only: bool) -> list[str]:
    """Return `row_count` lines of `column_count` characters.

    `pose` is in meters from the middle of the bottom edge. Bones to a NaN joint are omitted.
    """
    joints = rotate_about_y(pose, _VIEW_ANGLE_RADIANS)[:, :2]
    starts, ends = joints[_BONES.T]
    bone_points = (starts + _BONE_FRACTIONS * (ends - starts)).reshape(-1, 2)
    points = np.concatenate([bone_points, joints[JOINT_INDEX["head"]] + _HEAD_OUTLINE_METERS])

    width, height = 2 * column_count, 4 * row_count
    x, y = np.rint(points * height / _VIEW_HEIGHT_METERS * (1, -1) + (width / 2, height - 1)).T
    is_inside = (x >= 0) & (x < width) & (y >= 0) & (y < height)
    dots = np.zeros((height, width), int)
    dots[y[is_inside].astype(int), x[is_inside].astype(int)] = 1
    cells = np.einsum("rycx,yx->rc", dots.reshape(row_count, 4, column_count, 2), _BRAILLE_BITS)
    return ["".join(_select_character(bits, ascii_only) for bits in row) for row in cells.tolist()]


def _select_character(bits: int, ascii_only: bool) -> str:
    if not bits:
        return " "
    if ascii_only:
        return "#" if bits.bit_count() > 2 else "."
    return chr(_BRAILLE_BLANK + bits)
