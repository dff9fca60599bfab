"""Tables with a row for each person and frame, whose joints are named or in a layout's order."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from kinedge.errors import KinedgeError
from kinedge.skeletons.csv_header import AXES, Columns, has_coordinate_columns
from kinedge.skeletons.csv_table import Table, parse_table, read_lines
from kinedge.skeletons.joints import JOINTS
from kinedge.skeletons.names import split_words
from kinedge.skeletons.recording_table import check_row_order, parse_columns, parse_rows
from kinedge_export.datasets.formats import landmark_csv, vector_cells
from kinedge_export.datasets.formats.layouts import VALUES_PER_JOINT, Layout, require_layout
from kinedge_export.datasets.formats.normalization import ConversionOptions, RawSkeletons
from kinedge_export.datasets.formats.table_columns import (
    CONFIDENCE_WORDS,
    choose_clock_column,
    find_columns_by_word,
)

_MIN_UNNAMED_COLUMN_COUNT = 45
_ATTRIBUTE_WORDS = {*CONFIDENCE_WORDS, "x", "position", "pos", "tracking", "level"}
_NUMBER_PATTERN = re.compile(r"[-+.,\de]+|nan", re.IGNORECASE)


def read_skeletons(path: Path, options: ConversionOptions) -> RawSkeletons:
    """Read a text table in any of the forms that `convert` accepts."""
    table = parse_table(
        path, read_lines(path), _is_first_row, "the joints, or hold one frame", _is_data_row
    )
    if landmark_csv.is_landmark_header(table.header):
        return landmark_csv.parse_skeletons(table, options)
    if vector_cells.is_vector_header(table.header):
        vector_cells.expand_vector_cells(table)
    columns = parse_columns(table)
    if set(columns.joints).isdisjoint(JOINTS):
        layout = require_layout(path, options.layout)
        columns, confidence_columns = _assign_columns_by_order(table, columns, layout)
    else:
        confidence_columns = _match_confidences_by_name(table, columns)
    clock_column = choose_clock_column(table, columns, options)
    rows = parse_rows(
        table, clock_column, columns.person, [*columns.coordinates, *confidence_columns]
    )
    if clock_column is not None:
        check_row_order(table, clock_column, columns, rows)
    points, confidences = np.hsplit(rows.values, [len(columns.coordinates)])
    values = points.reshape(len(points), -1, len(AXES))
    scales = np.array([scale or 1 for scale in columns.position_scales]).reshape(-1, len(AXES))
    return RawSkeletons(
        path,
        columns.joints,
        np.dstack([values, confidences]) if confidence_columns else values,
        rows.people,
        rows.clock,
        is_frame_number=clock_column in (None, columns.frame),
        time_scale=columns.time_scale,
        position_scales=scales if any(columns.position_scales) else None,
    )


def _is_first_row(cells: list[str]) -> bool:
    # A comma splits a line that has decimal commas and another delimiter into as many cells.
    if any(re.search(r"[;\t]", cell) for cell in cells):
        return False
    return (
        has_coordinate_columns(cells)
        or landmark_csv.is_landmark_header(cells)
        or vector_cells.is_vector_header(cells)
        or sum(map(bool, cells)) >= _MIN_UNNAMED_COLUMN_COUNT
        or (len(cells) >= _MIN_UNNAMED_COLUMN_COUNT and _is_data_row(cells))
    )


def _is_data_row(cells: list[str]) -> bool:
    filled_cells = [cell for cell in cells if cell]
    indices = [str(index) for index in range(len(filled_cells))]
    is_pandas_header = len(filled_cells) > 1 and filled_cells == indices
    numbers = [cell for cell in filled_cells if _NUMBER_PATTERN.fullmatch(cell.replace("−", "-"))]
    return len(numbers) > len(filled_cells) / 2 and not is_pandas_header


def _find_confidence_columns(table: Table, joint_count: int) -> list[int]:
    columns = find_columns_by_word(table, CONFIDENCE_WORDS)
    return columns if len(columns) == joint_count else []


def _match_confidences_by_name(table: Table, columns: Columns) -> list[int]:
    """Return each joint's confidence column: the one that shares the words of its x column."""
    candidates = _find_confidence_columns(table, len(columns.joints))
    joint_words = [frozenset(split_words(name)) - _ATTRIBUTE_WORDS for name in table.header]
    column_by_words = {joint_words[column]: column for column in candidates}
    x_columns = columns.coordinates[:: len(AXES)]
    return [
        column_by_words.get(joint_words[x_column], candidate)
        for x_column, candidate in zip(x_columns, candidates, strict=False)
    ]


def _sort_by_number(table: Table, columns: list[int]) -> list[int]:
    """Restore numeric order to columns that were sorted by name, with x10 before x2."""
    return sorted(
        columns, key=lambda column: [*map(int, re.findall("[0-9]+", table.header[column]))]
    )


def _assign_columns_by_order(
    table: Table, columns: Columns, layout: Layout
) -> tuple[Columns, list[int]]:
    """Return `columns` with the joints of `layout`, and the columns of their confidences."""
    joint_count = len(layout.joints)
    columns = replace(columns, joints=layout.joints, position_scales=())
    axis_columns = [_sort_by_number(table, find_columns_by_word(table, {axis})) for axis in AXES]
    if all(len(matches) == joint_count for matches in axis_columns):
        coordinates = tuple(np.transpose(axis_columns).ravel().tolist())
        confidence_columns = _sort_by_number(table, _find_confidence_columns(table, joint_count))
        return replace(columns, coordinates=coordinates), confidence_columns

    named_columns = columns.time, columns.person, columns.frame
    remaining = [column for column in range(len(table.header)) if column not in named_columns]
    if len(remaining) % joint_count and not any(table.get_texts(remaining[-1])):
        remaining.pop()  # every line ends in a delimiter
    if len(remaining) % joint_count == 1 and columns.time is None and columns.frame is None:
        columns = replace(columns, time=remaining.pop(0))
    if len(remaining) / joint_count not in VALUES_PER_JOINT:
        raise KinedgeError(
            f"{table.path}: has {len(remaining)} columns of joints, and {layout.name} needs "
            f"{3 * joint_count}, or {4 * joint_count} with confidences. "
            "Check --layout, or remove columns."
        )
    grid = np.reshape(remaining, (joint_count, -1))
    coordinates = tuple(grid[:, :3].ravel().tolist())
    return replace(columns, coordinates=coordinates), grid[:, 3:4].ravel().tolist()
