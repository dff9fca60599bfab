"""The Bone Pair Descriptor (Warchoł and Kapuściński): each bone's angles to the central one."""

import math
from collections.abc import Sequence

from kinedge_export.array_api import Array, concat_features, get_namespace
from kinedge_export.descriptors.skeleton import LIMBS, Bone, Skeleton
from kinedge_export.descriptors.validation import check_bones, check_choices
from kinedge_export.descriptors.vectors import compute_angle, invert_length

ANGLES = ("alpha", "phi", "theta")


def bone_pair_descriptor(
    skeleton: Skeleton,
    bones: Sequence[Bone] = LIMBS,
    angles: Sequence[str] = ("alpha", "phi"),
    *,
    sensor_rays: bool = False,
) -> Array:
    """Return the first of `angles` for all `bones`, then the second, and so on, from 0 to 1.

    `sensor_rays` replaces each bone with the ray from the sensor to its end, as the authors'
    released features do. The result then depends on the camera's position.
    """
    check_bones(bones)
    check_choices("angles", angles, ANGLES)
    # d, u, b and v are the paper's symbols: see docs/descriptors.md.
    d = skeleton.get_bones([("spine", start) for start, _ in bones]).normalize()
    if sensor_rays:
        u = skeleton.get_joints(["head"]).normalize()
        b = skeleton.get_joints([end for _, end in bones]).normalize()
        v = d.cross(u).normalize()
    else:
        u = skeleton.get_bones([("spine", "head")]).normalize()
        b = skeleton.get_bones(bones).normalize()
        v = d.cross(u)
    formulas = {
        "alpha": lambda: compute_angle(v.dot(b)),
        "phi": lambda: compute_angle(u.dot(d)),
        "theta": lambda: _compute_slope_angle(u.cross(v).dot(b), u.dot(b)),
    }
    return concat_features([formulas[name]() for name in angles])


def _compute_slope_angle(rise: Array, run: Array) -> Array:
    # Not atan2: hanging limbs lie on its branch cut, where it flips between 0 and 1.
    xp = get_namespace(rise)
    sign = xp.sign(xp.sign(run) + 0.5)
    return xp.atan(rise * sign * invert_length(xp.abs(run))) * (0.5 / math.pi) + 0.5
