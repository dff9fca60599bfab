"""Selects the person whom a video is about."""

import logging
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from kinedge.skeletons.frames import Floats, PersonId
from kinedge.skeletons.recording import Recording

MAIN_PERSON_ID = 1
_MAX_JOINT_SPEED = 2.0
"""Meters per second. A faster joint is more likely a tracking error."""
_RESTING_SPEED = 0.05
"""Added to each person's joint speed, so that size decides among people who keep still."""
_MAX_JOIN_METERS = 1.0
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Segment:
    """The rows of one person id."""

    rows: NDArray[np.intp]
    times: NDArray[np.float64]
    centers: Floats
    salience: float


def select_main_person(recording: Recording, name: str | Path) -> Recording:
    """Return `recording` with only its main person, and log a warning on `name` if it has others.

    The main person is the one in view longest, largest, most central and most active. Tracks that
    continue theirs after a gap are joined to it.
    """
    rows_by_person: dict[PersonId, list[int]] = {}
    for row in np.flatnonzero(np.isfinite(recording.poses).any(axis=(1, 2))).tolist():
        if (person := recording.people[row]) is not None:
            rows_by_person.setdefault(person, []).append(row)
    if not rows_by_person:
        return recording
    segments = [_build_segment(recording, np.array(rows)) for rows in rows_by_person.values()]
    main, *others = sorted(segments, key=lambda segment: -segment.salience)
    selected = [main]
    for segment in sorted(others, key=lambda other: abs(other.times[0] - main.times[0])):
        if _continues_track(segment, selected):
            selected.append(segment)
    if len(selected) < len(segments):
        x, _, z = np.median(main.centers, axis=0).tolist()
        side = "left" if x > 0.1 * z else "right" if x < -0.1 * z else "middle"
        _log.warning(
            "%s: more than one person is in view. Using the main one, at the %s of the "
            "unmirrored image and about %.1f m away.",
            *(name, side, z),
        )
    rows = np.concatenate([segment.rows for segment in selected])
    times = np.unique(recording.times)
    indices = np.searchsorted(times, recording.times[rows])
    poses = np.full((len(times), *recording.poses.shape[1:]), np.nan, np.float32)
    poses[indices] = recording.poses[rows]
    people = [
        MAIN_PERSON_ID if is_seen else None for is_seen in np.isfinite(poses).any(axis=(1, 2))
    ]
    return Recording(times, people, poses, recording.joints)


def _build_segment(recording: Recording, rows: NDArray[np.intp]) -> _Segment:
    times, poses = recording.times[rows], recording.poses[rows]
    centers = np.nanmedian(poses, axis=1)
    # Only x and y, as z is noisy; relative to the body, so that a passer-by's travel is left out.
    displacements = np.diff((poses - centers[:, None])[..., :2], axis=0)
    speeds = np.linalg.norm(displacements, axis=-1) / np.diff(times)[:, None]
    activity = np.nan_to_num(speeds).clip(max=_MAX_JOINT_SPEED).mean(axis=1) + _RESTING_SPEED
    x, _, z = centers[1:].T
    return _Segment(rows, times, centers, float((activity / (z**2 + 4 * x**2)).sum()))


def _continues_track(segment: _Segment, selected: list[_Segment]) -> bool:
    """Return whether `segment` is never simultaneous with `selected`, and adjoins it in space."""
    times = np.concatenate([other.times for other in selected])
    if np.isin(segment.times, times).any():
        return False
    centers = np.concatenate([other.centers for other in selected])
    end = -1 if segment.times[-1] < times.min() else 0
    offset = segment.centers[end] - centers[np.abs(times - segment.times[end]).argmin()]
    return bool(np.hypot(offset[0], offset[2] / 2) < _MAX_JOIN_METERS)
