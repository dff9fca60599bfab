"""Reading and writing a recording's CSV file."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path

import numpy as np

from kinedge.atomic_write import write_atomically
from kinedge.errors import KinedgeError
from kinedge.skeletons.csv_header import AXES, has_coordinate_columns
from kinedge.skeletons.csv_table import format_rows, parse_table
from kinedge.skeletons.frames import POSE_SHAPE, Frame, compute_visibility_mask, mask_placeholders
from kinedge.skeletons.joints import JOINTS
from kinedge.skeletons.recording import Recording, build_recording
from kinedge.skeletons.recording_table import check_row_order, parse_columns, parse_rows

_EXPECTED_HEADER = (
    "`t` and each joint's coordinates, as in t,head_x,head_y,head_z,... "
    "For another format, use kinedge-export convert"
)


def parse_recording(path: Path, lines: list[str]) -> Recording:
    """Return the recording in the CSV `lines` of `path`. Clears `lines` to release their memory."""
    table = parse_table(path, lines, has_coordinate_columns, _EXPECTED_HEADER)
    lines.clear()
    columns = parse_columns(table)
    if columns.time is None:
        raise KinedgeError(
            f"{path}: has no column `t`. Add one, in seconds, or use kinedge-export convert --rate."
        )
    if set(columns.joints).isdisjoint(JOINTS):
        raise KinedgeError(
            f"{path}: no column names a joint such as head_x or left_wrist_x. "
            "Rename them, or use kinedge-export convert --layout."
        )
    rows = parse_rows(table, columns.time, columns.person, columns.coordinates)
    check_row_order(table, columns.time, columns, rows)
    del table  # as large as the file
    points = rows.values.reshape(len(rows.values), -1, len(AXES))
    mask_placeholders(points)
    if any(columns.position_scales):
        points *= np.reshape([scale or 1 for scale in columns.position_scales], (-1, len(AXES)))
    return build_recording(
        rows.clock * (columns.time_scale or 1), rows.people, points, columns.joints
    )


def recording_of(frames: Iterable[Frame]) -> Recording:
    """Return the recording that consists of `frames`, which must be in time order."""
    empty_frame = [(None, np.full(POSE_SHAPE, np.nan, np.float32))]
    rows = [
        (frame.t, person, pose)
        for frame in frames
        for person, pose in frame.people.items() or empty_frame
    ]
    return build_recording(
        np.array([t for t, _, _ in rows], np.float64),
        [person for _, person, _ in rows],
        np.array([pose for _, _, pose in rows], np.float32),
        JOINTS,
    )


def write_recording(path: str | PathLike[str], recording: Recording) -> None:
    """Write `recording` to `path` as CSV, atomically.

    Positions are rounded to 0.1 mm and times to 1 µs. A joint that is never seen has no columns.
    """
    is_visible = compute_visibility_mask(recording.poses)
    joints = np.flatnonzero(is_visible.any(axis=0)) if is_visible.any() else np.arange(len(JOINTS))
    poses = np.where(is_visible[..., None], recording.poses, np.nan)[:, joints]
    names = [f"{recording.joints[joint]}_{axis}" for joint in joints for axis in AXES]
    people = set(recording.people)
    has_ids = bool(people - {0, None})
    person_cells = {
        person: format_rows([["", "" if person is None else person]])[:-1] if has_ids else ""
        for person in people
    }

    lines = [format_rows([["t", "person", *names] if has_ids else ["t", *names]])]
    row_format = ",%.4f" * len(names) + "\n"
    for t, person, pose in zip(recording.times.tolist(), recording.people, poses, strict=True):
        cells = (row_format % tuple(pose.ravel().tolist())).replace("nan", "")
        lines.append(f"{round(t, 6)}{person_cells[person]}{cells}")
    write_atomically(Path(path), "".join(lines).encode())
