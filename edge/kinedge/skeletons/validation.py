"""Detecting skeletons that parse correctly but have the wrong units, axes, clock or joints.

Files and live input share these checks. Each uses a median or a large majority of the poses, so
that a tracker's occasional failures don't trigger it.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kinedge.skeletons.frames import Floats
from kinedge.skeletons.joints import (
    CORE_JOINTS,
    FALLBACK_JOINTS,
    JOINT_INDEX,
    JOINTS,
    is_auxiliary_joint,
)
from kinedge.skeletons.recording import Recording
from kinedge.skeletons.resampling import MIN_VISIBLE_JOINTS

MAX_RATE_HZ = 1000
METERS_PER_UNIT = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254, "ft": 0.3048}
SECONDS_PER_UNIT = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}

_UNIT_NAMES = {"mm": "millimeters", "cm": "centimeters", "in": "inches", "ft": "feet"}
_SAMPLE_COUNT = 32
_MAJORITY_FRACTION = 0.8
_MIN_INTERVAL_COUNT = 4
# A body's size is the longest side of its bounding box.
_MIN_SIZE_METERS, _MAX_SIZE_METERS = 0.05, 4.0
_TYPICAL_SIZES_METERS = (0.6, 1.6, 2.3)  # seated upper body, standing, arms raised
_MAX_FLAT_DEPTH_FRACTION = 0.005
# Lying and bending stay above this, even under a tilted sensor, and a handstand is brief.
_INVERTED_TORSO_COSINE = -0.6
_MAX_IMAGE_TORSO_LENGTH = 0.33  # in image heights; in meters, a torso is longer
_MIN_JUMP_METERS = 0.25
_INTERLEAVING_PERIOD = 12  # a multiple of 2, 3 and 4 people


def _get_indices(*names: str) -> list[int]:
    return [JOINT_INDEX[name] for name in names]


_SHOULDERS = _get_indices("left_shoulder", "right_shoulder")
_UPPER_TORSO = _get_indices("head", "left_shoulder", "right_shoulder")
_LOWER_TORSO = _get_indices("pelvis", "left_hip", "right_hip")
_ANKLES, _FEET = _get_indices("left_ankle", "right_ankle"), _get_indices("left_foot", "right_foot")
_HANDS = _get_indices("left_wrist", "right_wrist", "left_hand", "right_hand")
_CORE = _get_indices(*CORE_JOINTS)
_CORE_FALLBACKS = _get_indices(*(FALLBACK_JOINTS.get(name, name) for name in CORE_JOINTS))


class SkeletonFault(NamedTuple):
    """Why skeletons can't be recognized as they are."""

    description: str
    remedy: str
    """What the producer of the skeletons should change."""
    convert_option: str | None = None
    """The options of `kinedge-export convert` that correct it, if any do."""

    def format_message(self, option_prefix: str = "rewrite it with kinedge-export convert") -> str:
        """Return two sentences. The second is `option_prefix` and the option, or the remedy."""
        remedy = f"{option_prefix} {self.convert_option}" if self.convert_option else self.remedy
        return f"{self.description}. {remedy[0].upper()}{remedy[1:]}."


def find_recording_fault(recording: Recording) -> SkeletonFault | None:
    """Return what shows that `recording` is not in kinedge's units and axes, if anything."""
    rows = np.flatnonzero([person is not None for person in recording.people])
    sample = rows[:: len(rows) // _SAMPLE_COUNT + 1]
    return (
        _find_coordinate_fault(recording.poses[sample, : len(JOINTS)])
        or find_clock_fault(recording.times[rows])
        or _find_interleaving(recording, rows)
    )


def find_pose_fault(poses: Floats) -> SkeletonFault | None:
    """Return why `poses` can't be recognized, if there is a reason.

    Args:
        poses: A sample of any people's poses, shaped (count, 20, 3), with NaN where unseen.
    """
    return _find_coordinate_fault(poses) or _find_missing_joints(poses)


def find_joint_fault(recording: Recording) -> SkeletonFault | None:
    """Return why the joints of `recording` give no recognizable person, if there is a reason."""
    fault = _find_missing_joints(recording.poses)
    unknown = [name for name in recording.joints[len(JOINTS) :] if not is_auxiliary_joint(name)]
    if unknown and (fault or np.isnan(recording.poses[:, _HANDS]).all()):
        description = fault.description if fault else "no wrist or hand is ever seen"
        return SkeletonFault(
            f"{description}, and these joints are unknown: {', '.join(unknown[:8])}",
            "rename their columns, as in left_wrist_x",
        )
    return fault


def find_clock_fault(times: NDArray[np.float64]) -> SkeletonFault | None:
    """Return what shows that `times`, of consecutive frames with people, are not seconds."""
    intervals = times[1:] - times[:-1]
    intervals = intervals[intervals > 0]
    if len(intervals) < _MIN_INTERVAL_COUNT:
        return None
    interval, remedy = _compute_median(intervals), "give `t` in seconds"
    if interval == 1:
        return SkeletonFault("`t` rises by 1 a frame, so it may count frames", remedy, "--rate")
    if interval > 1:
        unit = "ms" if interval < 1e3 else "us" if interval < 1e6 else "ns"
        description = f"frames are {interval:.0f} s apart, so `t` may be in {unit}"
        return SkeletonFault(description, remedy, f"--time-units {unit}")
    if interval < 0.99 / MAX_RATE_HZ:
        description = f"`t` gives over {MAX_RATE_HZ} frames a second, so it is not in seconds"
        return SkeletonFault(description, remedy, "--rate")
    return None


def find_image_coordinates(poses: Floats) -> SkeletonFault | None:
    """Return a fault if `poses`, in their tracker's own axes, are in pixels or image fractions."""
    return _find_missing_depth(_PoseStatistics(poses))


class _PoseStatistics:
    """Geometry of each pose that has more than two visible joints."""

    def __init__(self, poses: Floats) -> None:
        joint_counts = np.isfinite(poses[..., 0]).sum(axis=1)
        self.poses, self.joint_counts = poses[joint_counts > 2], joint_counts[joint_counts > 2]
        # NumPy reduces over the first axis several times as fast as over an inner one.
        points = np.ascontiguousarray(self.poses.swapaxes(0, 1))
        self.minima, self.maxima = np.fmin.reduce(points), np.fmax.reduce(points)
        self.extents = self.maxima - self.minima
        self.sizes = self.extents.max(axis=1)
        chests, hips = _compute_center(points[_UPPER_TORSO]), _compute_center(points[_LOWER_TORSO])
        self.has_torso = np.isfinite(chests[:, 0] + hips[:, 0])
        self.chests, self.hips = chests[self.has_torso], hips[self.has_torso]
        torsos = self.chests - self.hips
        self.torso_lengths = np.linalg.norm(torsos, axis=1)
        self.is_inverted = torsos[:, 1] < _INVERTED_TORSO_COSINE * self.torso_lengths


def _find_coordinate_fault(poses: Floats) -> SkeletonFault | None:
    statistics = _PoseStatistics(poses)
    if not len(statistics.poses):
        return None
    return (
        _find_missing_depth(statistics)
        or _find_wrong_unit(_compute_median(statistics.sizes))
        or _find_inversion(statistics)
    )


def _find_missing_depth(statistics: _PoseStatistics) -> SkeletonFault | None:
    is_flat = statistics.extents[:, 2] < _MAX_FLAT_DEPTH_FRACTION * statistics.sizes
    # A few joints can be coplanar by chance, but not on the sensor's own plane.
    is_at_sensor = (statistics.minima[:, 2] == 0) & (statistics.maxima[:, 2] == 0)
    if _is_majority(is_flat & (is_at_sensor | (statistics.joint_counts >= MIN_VISIBLE_JOINTS))):
        return SkeletonFault(
            "skeletons have no depth: z is the same for every joint, as in 2D image coordinates",
            "use 3D positions in meters, or give kinedge the video itself",
        )
    chests, hips, sizes = statistics.chests, statistics.hips, statistics.sizes[statistics.has_torso]
    is_in_unit_square = ((chests[:, :2] > 0) & (chests[:, :2] < 1)).all(axis=1)
    # MediaPipe's z is relative to the hips. Its world landmarks also have x = y = 0 there.
    is_depth_relative = (abs(hips[:, 2]) < 0.02 * sizes) & (hips[:, :2].min(axis=1) > 0.05 * sizes)
    is_small = statistics.torso_lengths < _MAX_IMAGE_TORSO_LENGTH
    if _is_majority(
        (is_depth_relative & (is_in_unit_square | statistics.is_inverted))
        | (is_in_unit_square & statistics.is_inverted & is_small)
    ):
        return SkeletonFault(
            "positions are image coordinates, which have no scale and no true depth",
            "use 3D positions in meters, such as MediaPipe's `pose_world_landmarks`, "
            "or give kinedge the video itself",
        )
    return None


def _find_wrong_unit(size: float) -> SkeletonFault | None:
    if size == 0 or _MIN_SIZE_METERS <= size <= _MAX_SIZE_METERS:
        return None
    smallest, typical, largest = _TYPICAL_SIZES_METERS
    sizes = {unit: size * METERS_PER_UNIT[unit] for unit in _UNIT_NAMES}
    units = [unit for unit in sizes if smallest <= sizes[unit] <= largest]
    units.sort(key=lambda unit: abs(sizes[unit] - typical))
    names = " or ".join(_UNIT_NAMES[unit] for unit in units)
    conclusion = f"may be in {names}" if units else "are not in meters"
    return SkeletonFault(
        f"a body measures {size:.4g} m, so positions {conclusion}",
        "give positions in meters",
        " or ".join(f"--units {unit}" for unit in units) or "--units",
    )


def _find_inversion(statistics: _PoseStatistics) -> SkeletonFault | None:
    if not _is_majority(statistics.is_inverted):
        return None
    # Negating y alone changes handedness, so x must be negated too unless it is already reversed.
    # The feet show which way a person faces. Without them, assume towards the sensor.
    poses = statistics.poses
    rightward = poses[:, _SHOULDERS[1]] - poses[:, _SHOULDERS[0]]
    forward = _compute_center((poses[:, _FEET] - poses[:, _ANKLES]).swapaxes(0, 1))
    forward[np.isnan(forward[:, 0])] = 0, 0, -1
    handedness = rightward[:, 2] * forward[:, 0] - rightward[:, 0] * forward[:, 2]
    keeps_x = np.count_nonzero(handedness > 0) > np.count_nonzero(handedness < 0)
    return SkeletonFault(
        "people are upside down, so y may point down",
        "negate y" if keeps_x else "negate x and y",
        "--axes x,-y,z" if keeps_x else "--axes -x,-y,z",
    )


def _has_usable_pose(poses: Floats) -> bool:
    is_visible = np.isfinite(poses[..., 0])
    has_shoulders = is_visible[:, _SHOULDERS].all(axis=1)
    joint_counts = (is_visible[:, _CORE] | is_visible[:, _CORE_FALLBACKS]).sum(axis=1)
    return bool((has_shoulders & (joint_counts >= MIN_VISIBLE_JOINTS)).any())


def _find_missing_joints(poses: Floats) -> SkeletonFault | None:
    is_visible = np.isfinite(poses[..., 0])
    if not is_visible.any() or _has_usable_pose(poses):
        return None
    missing = [
        name
        for name, index, fallback in zip(CORE_JOINTS, _CORE, _CORE_FALLBACKS, strict=True)
        if not is_visible[:, [index, fallback]].any()
    ]
    return SkeletonFault(
        "no skeleton has enough joints" + (f" (no {', '.join(missing)})" if missing else ""),
        f"give both shoulders and {MIN_VISIBLE_JOINTS - 2} more of the head, elbows, wrists, "
        "hips, knees and ankles",
    )


def _find_interleaving(recording: Recording, rows: NDArray[np.intp]) -> SkeletonFault | None:
    """Several people under one id jump between consecutive rows, and periodically jump back."""
    if len(rows) <= 2 * _INTERLEAVING_PERIOD or len(set(recording.people) - {None}) > 1:
        return None
    starts = np.arange(0, len(rows) - _INTERLEAVING_PERIOD, len(rows) // _SAMPLE_COUNT + 1)
    offsets = np.array([[0], [1], [_INTERLEAVING_PERIOD]])
    positions = recording.poses[rows[starts + offsets], _SHOULDERS[0]]
    jumps, drifts = np.linalg.norm(positions[1:] - positions[0], axis=-1)
    if _is_majority((jumps > _MIN_JUMP_METERS) & (drifts < jumps)):
        return SkeletonFault(
            "consecutive rows alternate between several people",
            "name the column of their ids `person`",
        )
    return None


def _compute_center(points: Floats) -> Floats:
    """Return the center of the bounding box of the visible `points`, shaped (joints, count, 3)."""
    center: Floats = (np.fmax.reduce(points) + np.fmin.reduce(points)) / 2
    return center


def _is_majority(flags: NDArray[np.bool_]) -> bool:
    return bool(np.count_nonzero(flags) > _MAJORITY_FRACTION * len(flags))


def _compute_median(values: NDArray[np.floating]) -> float:
    """`np.median` would load numpy.ma into the daemon's memory."""
    return float(np.sort(values)[len(values) // 2])
