"""Biovision Hierarchy (`.bvh`) motion capture: a tree of bones, and their angles in each frame."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from kinedge.errors import KinedgeError
from kinedge.skeletons.csv_header import AXES
from kinedge.skeletons.csv_table import read_lines
from kinedge.skeletons.joints import list_spellings
from kinedge.skeletons.names import normalize_key
from kinedge.skeletons.validation import METERS_PER_UNIT
from kinedge_export.datasets.formats.layouts import Layout
from kinedge_export.datasets.formats.normalization import ConversionOptions, RawSkeletons

# Candidate bones for each joint, in order of precedence. A joint is at the base of its bone, and
# a rig that has an upper arm uses `shoulder` for the clavicle.
_CENTRAL_BONES = {"pelvis": "hips hip pelvis root", "neck": "neck neck1 neck01", "head": "head"}
_SIDED_BONES = {
    "shoulder": "upperarm uparm arm shldr humerus shoulder",
    "elbow": "forearm lowerarm lowarm radius elbow",
    "wrist": "wrist hand",
    "hip": "upperleg upleg thigh femur hip",
    "knee": "lowerleg lowleg shin calf tibia knee leg",
    "ankle": "ankle foot",
    "foot": "toebase toe toes toe0 ball",
}
_REQUIRED_PARTS = ("shoulder", "elbow", "wrist", "hip", "knee", "ankle")
_RIG_PREFIX_PATTERN = re.compile(r"^(?:.*:|mixamorig\d*|bip\d+|character\d+)", re.IGNORECASE)
_CHANNEL_PATTERN = re.compile("[xyz](?:position|rotation)")
_MIN_LEG_METERS, _TYPICAL_LEG_METERS, _MAX_LEG_METERS = 0.6, 0.85, 1.1
_SENSOR_DISTANCE_METERS = 3.0


@dataclass
class _Bone:
    name: str
    parent: int | None
    offset: tuple[float, ...] = (0, 0, 0)
    channels: dict[str, int] = field(default_factory=dict)
    """The column of each channel, such as `zrotation`, in the order of application."""


def read_skeletons(path: Path, options: ConversionOptions) -> RawSkeletons:
    """Read a BVH file, and place its actor in front of the sensor."""
    lines = read_lines(path)
    try:
        motion_index = [line.strip().upper() for line in lines].index("MOTION")
    except ValueError:
        raise KinedgeError(
            f"{path}: has no MOTION section, so it is not a whole BVH file."
        ) from None
    try:
        bones = _parse_hierarchy(iter(" ".join(lines[:motion_index]).split()))
        channel_count = sum(len(bone.channels) for bone in bones)
        frame_seconds, motion = _parse_motion(lines[motion_index + 1 :], channel_count)
    except (ValueError, IndexError, StopIteration) as error:
        reason = str(error) if isinstance(error, ValueError) else "its hierarchy is incomplete"
        raise KinedgeError(f"{path}: is not valid BVH: {reason}. Export it again.") from error
    bone_indices = _match_bones(path, bones)
    joints = list(bone_indices)
    positions = _compute_positions(bones, motion, list(bone_indices.values()))
    scale = _estimate_scale(positions, joints)
    is_z_up = _is_z_up(bones, bone_indices, positions)
    if options.axes is None:
        depth_axis, sign = (1, -1) if is_z_up else (2, 1)
        distance = _SENSOR_DISTANCE_METERS / METERS_PER_UNIT.get(options.units or "", scale)
        positions[..., depth_axis] += sign * distance - positions[..., depth_axis].mean()
    return RawSkeletons(
        path,
        joints,
        positions,
        [0] * len(motion),
        np.arange(len(motion), dtype=np.float64) * frame_seconds,
        position_scales=scale,
        layout=Layout("bvh", (), axes="x,z,-y" if is_z_up else "x,y,z"),
    )


def _parse_hierarchy(tokens: Iterator[str]) -> list[_Bone]:
    bones: list[_Bone] = []
    stack: list[int] = []
    column_count = 0
    for token in tokens:
        match token.upper():
            case "ROOT" if bones:
                raise ValueError("it has several ROOTs, and a file may hold one actor")
            case "ROOT" | "JOINT" | "END":
                name = " ".join(iter(tokens.__next__, "{"))
                bones.append(_Bone(name, stack[-1] if stack else None))
                stack.append(len(bones) - 1)
            case "OFFSET":
                bones[stack[-1]].offset = tuple([float(next(tokens)) for _ in AXES])
            case "CHANNELS":
                for _ in range(int(next(tokens))):
                    if not _CHANNEL_PATTERN.fullmatch(channel := next(tokens).lower()):
                        raise ValueError(f"the channel {channel[:40]!r} is unknown")
                    bones[stack[-1]].channels[channel] = column_count
                    column_count += 1
            case "}":
                stack.pop()
    if stack or not column_count:
        raise ValueError("its hierarchy is incomplete")
    return bones


def _parse_motion(lines: list[str], channel_count: int) -> tuple[float, NDArray[np.float64]]:
    """Return the seconds per frame, and the channels' values, shaped (frames, channels)."""
    lines = [line for line in lines if line.strip()]
    header = re.fullmatch(
        r"frames ?: ?(\d+) frame time ?: ?(\S+)", " ".join(" ".join(lines[:2]).lower().split())
    )
    if not header or not 0 < float(header[2]) < np.inf or len(lines) < 3:
        raise ValueError("MOTION needs `Frames:`, a positive `Frame Time:` and at least one frame")
    for number, line in enumerate(lines[2:], 1):
        if (value_count := len(line.split())) != channel_count:
            raise ValueError(
                f"frame {number} has {value_count} values for {channel_count} channels"
            )
    # Some exporters are off by one.
    if len(lines) - 2 < int(header[1]) - 1:
        raise ValueError(f"it ends after {len(lines) - 2} of {header[1]} frames")
    return float(header[2]), np.loadtxt(lines[2:], ndmin=2, comments=None)


def _match_bones(path: Path, bones: list[_Bone]) -> dict[str, int]:
    """Return the index in `bones` of each joint that the rig has."""
    index_by_key = {
        normalize_key(_RIG_PREFIX_PATTERN.sub("", bone.name)): index
        for index, bone in reversed(list(enumerate(bones)))
    }
    candidates = {joint: names.split() for joint, names in _CENTRAL_BONES.items()} | {
        f"{side}_{part}": [
            key for name in names.split() for key in list_spellings(f"{side}_{name}")
        ]
        for side in ("left", "right")
        for part, names in _SIDED_BONES.items()
    }
    indices = {}
    for joint, keys in candidates.items():
        if key := next((key for key in keys if key in index_by_key), None):
            indices[joint] = index_by_key[key]
        elif joint.endswith(_REQUIRED_PARTS):
            raise KinedgeError(
                f"{path}: no bone is recognized as {joint}. Rename the bones as in LeftArm, "
                "LeftForeArm, LeftHand, LeftUpLeg, LeftLeg and LeftFoot."
            )
    return indices


def _compute_positions(
    bones: list[_Bone], motion: NDArray[np.float64], bone_indices: list[int]
) -> NDArray[np.float64]:
    """Return the positions of `bone_indices` by forward kinematics, shaped (frames, joints, 3)."""
    required = set(bone_indices)
    for index in reversed(range(len(bones))):
        if index in required and (parent := bones[index].parent) is not None:
            required.add(parent)
    positions: dict[int | None, NDArray[np.float64]] = {None: np.zeros((len(motion), 3))}
    rotations: dict[int | None, NDArray[np.float64]] = {
        None: np.tile(np.eye(3), (len(motion), 1, 1))
    }
    for index in sorted(required):
        bone = bones[index]
        translation = np.tile(np.array(bone.offset, np.float64), (len(motion), 1))
        rotation = rotations[bone.parent].copy()
        for channel, column in bone.channels.items():
            axis = AXES.index(channel[0])
            if channel.endswith("position"):
                translation[:, axis] = motion[:, column]  # replaces the offset
            else:
                _rotate_locally(rotation, axis, np.radians(motion[:, column]))
        world_offset = np.einsum("fij,fj->fi", rotations[bone.parent], translation)
        positions[index], rotations[index] = positions[bone.parent] + world_offset, rotation
    return np.stack([positions[index] for index in bone_indices], axis=1)


def _rotate_locally(matrices: NDArray[np.float64], axis: int, radians: NDArray[np.float64]) -> None:
    """Right-multiply each of `matrices`, in place, by a rotation about `axis`."""
    first, second = matrices[..., (axis + 1) % 3], matrices[..., (axis + 2) % 3]
    cos, sin = np.cos(radians)[:, None], np.sin(radians)[:, None]
    first[:], second[:] = first * cos + second * sin, second * cos - first * sin


def _estimate_scale(positions: NDArray[np.float64], joints: list[str]) -> float:
    """BVH has no unit. Return the one that gives a human leg, or else scale to a typical leg."""
    leg = positions[0, [joints.index(f"left_{part}") for part in ("hip", "knee", "ankle")]]
    leg_length = float(np.linalg.norm(np.diff(leg, axis=0), axis=1).sum()) or _TYPICAL_LEG_METERS
    for scale in METERS_PER_UNIT.values():
        if _MIN_LEG_METERS <= leg_length * scale <= _MAX_LEG_METERS:
            return scale
    return _TYPICAL_LEG_METERS / leg_length


def _is_z_up(
    bones: list[_Bone], bone_indices: dict[str, int], positions: NDArray[np.float64]
) -> bool:
    """Return whether the torso points along z, both in the rest pose and on average."""
    names = "left_shoulder", "right_shoulder", "left_hip", "right_hip"
    channel_count = sum(len(bone.channels) for bone in bones)
    rest_pose = _compute_positions(
        bones, np.zeros((1, channel_count)), [bone_indices[name] for name in names]
    )[0]
    mean_pose = positions[:, [list(bone_indices).index(name) for name in names]].mean(axis=0)
    torsos = [pose[:2].sum(axis=0) - pose[2:].sum(axis=0) for pose in (rest_pose, mean_pose)]
    return all(torso[2] > abs(torso[1]) for torso in torsos)
