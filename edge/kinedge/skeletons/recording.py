"""A recording in memory: a row for each person in each frame."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kinedge.skeletons.frames import (
    Floats,
    Frame,
    PersonId,
    arrange_joints,
    compute_visibility_mask,
)
from kinedge.skeletons.joints import JOINTS


@dataclass(frozen=True)
class Recording:
    """Rows of (time, person, pose). Iterating over it yields a `Frame` for each distinct time."""

    times: NDArray[np.float64]
    """Seconds, never decreasing. The rows of one frame share a time."""
    people: Sequence[PersonId | None]
    """Each row's person id, or None for a frame with nobody in it."""
    poses: Floats
    """Shape (rows, joints, 3), with NaN where a joint is unseen."""
    joints: tuple[str, ...] = JOINTS
    """`JOINTS`, followed by any others that the file carries."""

    def __iter__(self) -> Iterator[Frame]:
        poses = self.poses[:, : len(JOINTS)].astype(np.float32, copy=False)
        frame = None
        for t, person, pose in zip(self.times.tolist(), self.people, poses, strict=True):
            if frame is None or t != frame.t:
                if frame is not None:
                    yield frame
                frame = Frame(t, {})
            if person is not None:
                frame.people[person] = pose
        if frame is not None:
            yield frame


def build_recording(
    times: NDArray[np.float64],
    people: Sequence[PersonId | None],
    positions: NDArray[np.floating],
    joints: Sequence[str],
) -> Recording:
    """Return a recording in kinedge's joint order, keeping one row for each time and person.

    Args:
        times: Each row's time in seconds, never decreasing.
        people: Each row's person id. A row without a visible joint becomes an empty frame.
        positions: Each row's x, y and z in meters for each of `joints`.
        joints: Joint names, in any order.
    """
    with np.errstate(over="ignore"):
        points = positions.astype(np.float32).reshape(len(times), len(joints), 3)
    poses, names = arrange_joints(points, joints)
    has_person = np.isfinite(poses[..., 0]).any(axis=1).tolist()
    people = [person if is_set else None for person, is_set in zip(people, has_person, strict=True)]
    originals = _find_original_rows(times, people)
    rows = np.flatnonzero(originals == np.arange(len(times)))
    if len(rows) < len(times):
        times, people, poses = times[rows], [people[row] for row in rows], poses[rows]
    return Recording(times, people, poses, names)


def _find_original_rows(
    times: NDArray[np.float64], people: Sequence[PersonId | None]
) -> NDArray[np.intp]:
    """Return, for each row, the index of the first row with the same time and person.

    `times` must never decrease.
    """
    if (times[1:] != times[:-1]).all():
        return np.arange(len(times))
    code_by_person = {person: code for code, person in enumerate(set(people))}
    codes = np.fromiter(map(code_by_person.__getitem__, people), np.intp, len(people))
    frame_numbers = np.concatenate([[0], np.cumsum(times[1:] != times[:-1])])
    keys = frame_numbers * len(code_by_person) + codes
    _, first_rows, key_indices = np.unique(keys, return_index=True, return_inverse=True)
    return first_rows[key_indices]


def find_conflicting_rows(
    times: NDArray[np.float64], people: Sequence[PersonId | None], points: NDArray[np.floating]
) -> NDArray[np.intp]:
    """Return the pairs (first row, later row) that have one time and person but different poses.

    Args:
        times: Each row's time, never decreasing.
        people: Each row's person id.
        points: Each row's positions, shaped (rows, joints, 3). Empty rows conflict with nothing.
    """
    if (_find_original_rows(times, people) == np.arange(len(times))).all():
        return np.empty((0, 2), np.intp)
    rows = np.flatnonzero(compute_visibility_mask(points).any(axis=1))
    originals = rows[_find_original_rows(times[rows], [people[row] for row in rows.tolist()])]
    pairs = np.column_stack([originals, rows])[originals != rows]
    first, second = np.nan_to_num(points[pairs.T])
    conflicts: NDArray[np.intp] = pairs[(first != second).any(axis=(1, 2))]
    return conflicts
