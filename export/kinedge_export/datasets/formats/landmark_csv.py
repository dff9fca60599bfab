"""Tables with a row for each joint in each frame, as MediaPipe's landmarks are often saved."""

from collections.abc import Sequence

import numpy as np

from kinedge.errors import KinedgeError
from kinedge.labels import parse_identifier
from kinedge.skeletons.csv_header import AXES
from kinedge.skeletons.csv_table import Table
from kinedge.skeletons.frames import PersonId
from kinedge.skeletons.joints import resolve_joint_names
from kinedge.skeletons.names import normalize_key, split_unit
from kinedge.skeletons.recording_table import check_times, number_frames, parse_columns, parse_rows
from kinedge.skeletons.validation import METERS_PER_UNIT
from kinedge_export.datasets.formats.layouts import Layout, require_layout
from kinedge_export.datasets.formats.normalization import ConversionOptions, RawSkeletons
from kinedge_export.datasets.formats.table_columns import (
    CONFIDENCE_WORDS,
    choose_clock_column,
    find_columns_by_word,
)

_MAX_JOINT_COUNT = 1000
_JOINT_KEYS = [
    *(
        noun + suffix
        for suffix in ("name", "", "type", "id", "index", "idx")
        for noun in ("landmark", "joint", "keypoint")
    ),
    "name",
]


def is_landmark_header(header: list[str]) -> bool:
    """Return whether `header` has the columns x, y and z, and one that names the joint."""
    keys = set(_list_keys(header))
    return keys >= set(AXES) and not keys.isdisjoint(_JOINT_KEYS)


def parse_skeletons(table: Table, options: ConversionOptions) -> RawSkeletons:
    """Group the rows of `table` by frame and person. A joint without a row is unseen."""
    keys, columns = _list_keys(table.header), parse_columns(table)
    joint_column = next(keys.index(key) for key in _JOINT_KEYS if key in keys)
    axis_columns = [keys.index(axis) for axis in AXES]
    value_columns = [*axis_columns, *find_columns_by_word(table, CONFIDENCE_WORDS)[:1]]
    clock_column = choose_clock_column(table, columns, options)
    rows = parse_rows(table, clock_column, columns.person, value_columns)
    joints, joint_indices = _parse_joints(table, joint_column, options.layout)
    clock = rows.clock
    if clock_column is None:
        clock = number_frames(list(zip(rows.people, joint_indices, strict=True)))
    check_times(table, clock)

    skeletons: dict[tuple[float, PersonId], int] = {}
    row_keys = zip(clock.tolist(), rows.people, strict=True)
    skeleton_indices = [skeletons.setdefault(key, len(skeletons)) for key in row_keys]
    values = np.full((len(skeletons), len(joints), len(value_columns)), np.nan)
    values[skeleton_indices, joint_indices] = rows.values
    stored_values = values[skeleton_indices, joint_indices]
    if (is_lost := (np.nan_to_num(stored_values) != np.nan_to_num(rows.values)).any(axis=1)).any():
        row = int(is_lost.argmax())
        raise table.make_error(
            row,
            f"{joints[joint_indices[row]]} has a second position with the same "
            f"{table.header[clock_column or 0]!r}. If these are different people, give each an id "
            "in a `person` column. If the times were rounded, remove them and use --rate.",
        )
    return RawSkeletons(
        table.path,
        joints,
        values,
        [person for _, person in skeletons],
        np.array([time for time, _ in skeletons]),
        is_frame_number=clock_column in (None, columns.frame),
        time_scale=columns.time_scale,
        position_scales=METERS_PER_UNIT.get(split_unit(table.header[axis_columns[0]])[1]),
    )


def _list_keys(header: list[str]) -> list[str]:
    keys = (normalize_key(split_unit(name)[0]) for name in header)
    return [key.removeprefix("world").removesuffix("world") for key in keys]


def _parse_joints(
    table: Table, column: int, layout: Layout | None
) -> tuple[Sequence[str], list[int]]:
    """Return the joints, and each row's index into them. A cell is a name or a layout's index."""
    cells = table.get_texts(column)
    if "" in cells:
        raise table.make_error(cells.index(""), "names no joint. Fill it in, or remove the row.")
    names = {cell: parse_identifier(cell) for cell in dict.fromkeys(cells)}
    if any(isinstance(name, int) for name in names.values()):
        layout = require_layout(table.path, layout)
        for cell, index in names.items():
            if index not in range(len(layout.joints)):
                raise table.make_error(
                    cells.index(cell),
                    f"{cell[:40]!r} in column {table.header[column]!r} is not a joint of "
                    f"{layout.name}, which has 0 to {len(layout.joints) - 1}. Check --layout.",
                )
        return layout.joints, [int(names[cell]) for cell in cells]
    if len(names) > _MAX_JOINT_COUNT:
        raise KinedgeError(
            f"{table.path}: column {table.header[column]!r} names over {_MAX_JOINT_COUNT} joints. "
            "Keep only the body's."
        )
    # An enum is printed with its class, as in PoseLandmark.NOSE.
    resolved = resolve_joint_names(tuple(cell.rpartition("Landmark.")[2] for cell in names))
    joints = list(dict.fromkeys(resolved))
    index_by_cell = dict(zip(names, map(joints.index, resolved), strict=True))
    return joints, [index_by_cell[cell] for cell in cells]
