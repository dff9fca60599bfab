"""Stick figures as SVG geometry, in a box 100 units wide and 140 high."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from kinedge.skeletons.frames import Floats
from kinedge.skeletons.joints import CORE_JOINTS

_BOX_CENTER = np.array([50, 70])
_DRAWABLE_SIZE = np.array([92, 124])
_MAX_UNITS_PER_METER = 68  # People share one scale unless a pose would overflow the box.
_TRUNK = ["left_shoulder", "right_shoulder", "right_hip", "left_hip", "left_shoulder"]
_LIMBS = (("shoulder", "elbow", "wrist"), ("hip", "knee", "ankle"))


class SkeletonSvg(NamedTuple):
    trunk_path: str
    left_path: str
    right_path: str
    head_center: list[float] | None


def draw_skeletons(poses: Floats, *, side_view: bool) -> list[SkeletonSvg]:
    """Project `poses` at one scale and one vertical offset, so that crouching is visible.

    Args:
        poses: Shape (poses, core joints, 3), in meters, with NaN for unseen joints.
        side_view: Project along x instead of z.
    """
    points = -poses[..., [2 if side_view else 0, 1]]
    lower, upper = np.nanmin(points, axis=1), np.nanmax(points, axis=1)
    lower[:, 1], upper[:, 1] = lower[:, 1].min(), upper[:, 1].max()
    extent = np.maximum((upper - lower).max(axis=0), _DRAWABLE_SIZE / _MAX_UNITS_PER_METER)
    scale = np.min(_DRAWABLE_SIZE / extent)
    projected = ((points - (lower + upper)[:, None] / 2) * scale + _BOX_CENTER).round(1)
    return [
        _draw_skeleton(dict(zip(CORE_JOINTS, pose, strict=True))) for pose in projected.tolist()
    ]


def _draw_skeleton(joints: dict[str, list[float]]) -> SkeletonSvg:
    left_path, right_path = (
        "".join(_format_path([joints[f"{side}_{part}"] for part in limb]) for limb in _LIMBS)
        for side in ("left", "right")
    )
    head = joints["head"]
    neck = np.mean([joints["left_shoulder"], joints["right_shoulder"]], axis=0).tolist()
    trunk_path = _format_path([joints[name] for name in _TRUNK]) + _format_path([neck, head])
    return SkeletonSvg(trunk_path, left_path, right_path, None if np.isnan(head[0]) else head)


def _format_path(points: list[list[float]]) -> str:
    return "".join(
        f"M{x0:g} {y0:g}L{x1:g} {y1:g}"
        for (x0, y0), (x1, y1) in pairwise(points)
        if not np.isnan(x0 + x1)
    )
