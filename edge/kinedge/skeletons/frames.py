"""A frame: the poses of everyone in view at one timestamp."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from kinedge.errors import KinedgeError
from kinedge.skeletons.joints import JOINT_INDEX, JOINTS, resolve_joint_names

type Floats = NDArray[np.float32]
type PersonId = int | str
type Pose = Floats
"""Shape (20, 3), in the order of `JOINTS`, in meters. NaN, infinite or all zero means unseen."""
type Point = Sequence[float | None] | None
type NamedJoints = Mapping[str, Point]

POSE_SHAPE = (len(JOINTS), 3)

_UNSEEN_POINT = (None, None, None)


class Frame:
    """The people in view at one timestamp.

    Args:
        t: The timestamp in seconds.
        people: Maps each person's id to a pose, or to `{joint name: (x, y, z)}` in meters.
    """

    __slots__ = ("people", "t")

    def __init__(self, t: float, people: Mapping[PersonId, Pose | NamedJoints]) -> None:
        self.t = t
        self.people = {person: _convert_to_pose(joints) for person, joints in people.items()}

    def __repr__(self) -> str:
        return f"Frame(t={self.t}, people={list(self.people)})"


def compute_visibility_mask(poses: NDArray[np.floating]) -> NDArray[np.bool_]:
    """Return True for each finite, nonzero joint of `poses`, shaped (..., joints, 3)."""
    # Faster than reducing over the short last axis.
    magnitudes = np.abs(poses)
    largest = np.maximum(np.maximum(magnitudes[..., 0], magnitudes[..., 1]), magnitudes[..., 2])
    return np.asarray((largest > 0) & (largest < np.inf))


def mask_placeholders(points: NDArray[np.floating]) -> None:
    """Set to NaN, in place, the `points` (..., 3) that mean unseen, such as -1, -1, -1 or 9999s."""
    x, y, z = points[..., 0], points[..., 1], points[..., 2]
    if (is_uniform := (x == y) & (y == z)).any():
        points[is_uniform & ((x <= -1) | (x >= 99))] = np.nan


def arrange_joints(points: Floats, joints: Sequence[str]) -> tuple[Floats, tuple[str, ...]]:
    """Return poses with NaN where unseen, and their joints: `JOINTS`, then any others.

    For a tracker without a head, it is placed between the ears, or else at the nose.

    Args:
        points: Positions shaped (count, joints, 3).
        joints: Their names, in kinedge's spelling.
    """
    names, indices = _index_joints(tuple(joints))
    poses: Floats = np.full((len(points), len(names), 3), np.nan, np.float32)
    if not (is_visible := compute_visibility_mask(points)).all():
        points = np.where(is_visible[..., None], points, np.float32(np.nan))
    poses[:, indices] = points
    if "head" not in joints and "nose" in joints:
        head = poses[:, names.index("nose")]
        if "left_ear" in joints and "right_ear" in joints:
            center = (poses[:, names.index("left_ear")] + poses[:, names.index("right_ear")]) / 2
            head = np.where(np.isnan(center), head, center)
        poses[:, JOINT_INDEX["head"]] = head
    return poses, names


@lru_cache(maxsize=256)
def _index_joints(joints: tuple[str, ...]) -> tuple[tuple[str, ...], NDArray[np.intp]]:
    """Return `JOINTS` followed by the other `joints`, and the index of each of `joints` in that."""
    names = (*JOINTS, *(joint for joint in joints if joint not in JOINT_INDEX))
    index_by_name = {name: index for index, name in enumerate(names)}
    return names, np.array([index_by_name[joint] for joint in joints], np.intp)


def build_pose(joints: NamedJoints) -> Pose:
    """Return the pose of `{joint name: (x, y, z)}`, in any spelling that files accept."""
    pose: Pose = build_poses(tuple(joints), [list(joints.values())])[0]
    return pose


def build_poses(names: tuple[str, ...], positions: Sequence[Sequence[Point]]) -> Floats:
    """Return poses shaped (count, 20, 3), from each one's `positions` of the joints in `names`."""
    joints = resolve_joint_names(names)
    if joints and JOINT_INDEX.keys().isdisjoint(joints):
        raise KinedgeError(
            f"A pose has no known joint, only such as {names[0][:40]!r}. "
            "Use the names in kinedge.JOINTS."
        )
    if len(set(joints)) < len(joints):
        [(duplicate, _)] = Counter(joints).most_common(1)
        raise KinedgeError(f"Two names in a pose mean {duplicate[:40]!r}. Remove one.")
    triples = [_UNSEEN_POINT if point is None else point for pose in positions for point in pose]
    if not set(map(len, triples)) <= {3}:
        raise ValueError("a position does not have three values")
    with np.errstate(over="ignore"):
        values = np.array(list(chain.from_iterable(triples)), np.float32)
    points = values.reshape(len(positions), len(joints), 3)
    mask_placeholders(points)
    return arrange_joints(points, joints)[0][:, : len(JOINTS)]


def _convert_to_pose(joints: Pose | NamedJoints) -> Pose:
    try:
        pose = build_pose(joints) if isinstance(joints, Mapping) else np.asarray(joints, np.float32)
    except (TypeError, ValueError, AttributeError) as error:
        raise KinedgeError(f"A pose can't be read: {error}. Give (x, y, z) per joint.") from error
    if pose.shape != POSE_SHAPE:
        raise KinedgeError(
            f"A pose has shape {pose.shape}. Give shape {POSE_SHAPE}, in the order of "
            "kinedge.JOINTS, or a dict of joint names."
        )
    return pose
