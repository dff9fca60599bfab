"""Extracting times, person ids and coordinates from the table of a recording."""

import re
from collections.abc import Hashable, Sequence
from datetime import datetime
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kinedge.errors import KinedgeError
from kinedge.labels import parse_identifier
from kinedge.skeletons.csv_header import AXES, GENERIC_ID_KEY, Columns, HeaderError, parse_header
from kinedge.skeletons.csv_table import Table, parse_clock_time
from kinedge.skeletons.frames import PersonId, mask_placeholders
from kinedge.skeletons.names import normalize_key
from kinedge.skeletons.recording import find_conflicting_rows

# A tracker occasionally stamps two frames alike. Repeats that are closer than this are systematic.
_MIN_REPEAT_INTERVAL_SECONDS = 0.5
_MIN_REPEAT_INTERVAL_ROWS = 8
_ROUNDED_NUMBER_PATTERN = re.compile(
    r"[0-9](?:[.,][0-9]{1,14})?E\+?(?:0?9|[1-9][0-9])", re.IGNORECASE
)
_FRACTION_PATTERN = re.compile(r"[.,][0-9]*[1-9]")


class TableRows(NamedTuple):
    clock: NDArray[np.float64]
    """Each row's value in the clock column. Without one, a frame ends when a person repeats."""
    people: list[PersonId]
    values: NDArray[np.float64]
    """Shape (rows, columns)."""


def parse_columns(table: Table) -> Columns:
    """Return the meaning of the columns of `table`."""
    try:
        return parse_header(tuple(table.header))
    except HeaderError as error:
        raise KinedgeError(f"{table.path}: {error}") from None


def parse_rows(
    table: Table, clock_column: int | None, person_column: int | None, columns: Sequence[int]
) -> TableRows:
    """Drop a truncated last row from `table`, and parse the others.

    Args:
        clock_column: The column of numbers, ISO 8601 times (counted from the first) or h:mm:ss.
        person_column: The column of ids. Without one, everyone is person 0.
        columns: The columns of joints' values.
    """
    if table.rows and _is_last_row_truncated(table):
        table.drop_last_row()
    if not table.rows:
        raise KinedgeError(f"{table.path}: has a header but no frames. Record it again.")
    for row, width in table.short_row_widths.items():
        # A row may omit trailing empty joints. Any other missing cell shifts the columns.
        if sum(column >= width for column in columns) % len(AXES):
            raise table.make_error(
                row,
                f"has {width} cells, and the header has {len(table.header)}. Fix or remove it.",
            )
    people = _parse_people(table, person_column)
    if clock_column is None:
        return TableRows(number_frames(people), people, table.parse_numbers(columns))
    if any(":" in table.get_cells(row)[clock_column] for row in (0, -1)):
        clock, values = _parse_timestamps(table, clock_column), table.parse_numbers(columns)
    else:
        values = table.parse_numbers([clock_column, *columns])
        clock, values = values[:, 0], values[:, 1:]
    if not (is_finite := np.isfinite(clock)).all():
        raise table.make_error(int(is_finite.argmin()), "has no time. Give one, or remove it.")
    return TableRows(clock, people, values)


def check_times(table: Table, clock: NDArray[np.float64]) -> None:
    """Raise KinedgeError at the first row of `table` at which `clock` decreases."""
    if (is_decreasing := clock[1:] < clock[:-1]).any():
        row = int(is_decreasing.argmax()) + 1
        raise table.make_error(
            row,
            f"time goes back from {clock[row - 1]} to {clock[row]}. "
            "Sort the rows by time, or split the file there.",
        )


def check_row_order(table: Table, clock_column: int, columns: Columns, rows: TableRows) -> None:
    """Raise KinedgeError if time decreases, or if dropping repeated rows would lose data.

    Args:
        rows: The result of `parse_rows` for `clock_column`. Its values start with the coordinates.
    """
    clock = rows.clock
    if (clock[1:] > clock[:-1]).all():
        return
    check_times(table, clock)
    points = rows.values[:, : len(columns.coordinates)].reshape(len(clock), -1, len(AXES))
    mask_placeholders(points)
    pairs = find_conflicting_rows(clock, rows.people, points)
    if len(pairs):
        intervals = np.diff(clock[pairs[:, 1]]) * (columns.time_scale or 1)
        is_systematic = bool(
            (intervals < _MIN_REPEAT_INTERVAL_SECONDS).any()
            or (np.diff(pairs[:, 1]) < _MIN_REPEAT_INTERVAL_ROWS).any()
        )
        _check_conflicts(table, clock_column, columns, pairs[:100].tolist(), is_systematic)


def _check_conflicts(
    table: Table,
    clock_column: int,
    columns: Columns,
    pairs: list[list[int]],
    is_systematic: bool,
) -> None:
    """Raise KinedgeError unless `pairs`, rows with one time and id but two poses, are sporadic."""
    first_row, second_row = pairs[0]
    cells = table.get_cells(second_row)
    names = [repr(name) for name in table.header]
    other_columns = set(range(len(names))) - {clock_column, *columns.coordinates}
    id_column = _find_distinguishing_column(table, other_columns, pairs)
    rounded_columns = [
        column
        for column in (clock_column, columns.person)
        if column is not None and _ROUNDED_NUMBER_PATTERN.fullmatch(cells[column])
    ]
    if rounded_columns:
        cause = (
            f"The values in column {names[rounded_columns[0]]}, such as "
            f"{cells[rounded_columns[0]]}, were rounded, probably by a spreadsheet. "
            "Use the file as the tracker wrote it."
        )
    elif id_column is not None:
        cause = (
            f"Column {names[id_column]} distinguishes them. If it identifies people, rename it to "
            "`person`. If it numbers frames, rename it to `frame` and use kinedge-export convert "
            "--rate."
        )
    elif is_systematic:
        cause = (
            "If these are different people, give each an id in a `person` column. If the times "
            "were rounded, save more digits, or remove the column and use kinedge-export convert "
            "--rate."
        )
    else:
        return
    raise table.make_error(
        second_row,
        f"has the same {names[clock_column]} as line {table.line_numbers[first_row]}, but another "
        f"pose. {cause}",
    )


def _find_distinguishing_column(
    table: Table, candidates: set[int], pairs: list[list[int]]
) -> int | None:
    """Return the first column whose values differ in every pair of rows and are not fractions."""
    for first_row, second_row in pairs:
        first, second = table.get_cells(first_row), table.get_cells(second_row)
        candidates = {
            column
            for column in candidates
            if first[column] != second[column]
            and not _FRACTION_PATTERN.search(f"{first[column]} {second[column]}")
        }
    # An unnamed column is the row index that pandas writes.
    return min((column for column in candidates if table.header[column]), default=None)


def _is_last_row_truncated(table: Table) -> bool:
    width = table.short_row_widths.get(len(table.rows) - 1)
    if width is None:
        return not table.ends_in_newline and table.rows[-1].endswith(("-", "e-"))
    return width > 1 or not table.ends_in_newline


def _parse_timestamps(table: Table, column: int) -> NDArray[np.float64]:
    cells = table.get_texts(column)
    is_clock_time = "-" not in cells[0]
    times = np.empty(len(cells))
    for row, cell in enumerate(cells):
        try:
            if is_clock_time:
                times[row] = parse_clock_time(cell)
            else:
                elapsed = datetime.fromisoformat(cell) - datetime.fromisoformat(cells[0])
                times[row] = elapsed.total_seconds()
        except ValueError, TypeError:  # TypeError: only one of the two has a time zone
            raise table.make_error(
                row,
                f"{cell[:40]!r} in column {table.header[column]!r} is not a time. "
                "Write seconds, or times in one format such as 2026-01-31T12:00:00.033.",
            ) from None
    return times


def number_frames(keys: Sequence[Hashable]) -> NDArray[np.float64]:
    """Return a frame number for each row, which increases whenever its key repeats."""
    frame_numbers, frame_number = [], 0
    frame_keys: set[Hashable] = set()
    for key in keys:
        if key in frame_keys:
            frame_number += 1
            frame_keys.clear()
        frame_keys.add(key)
        frame_numbers.append(frame_number)
    return np.array(frame_numbers, np.float64)


def _parse_people(table: Table, column: int | None) -> list[PersonId]:
    if column is None:
        return [0] * len(table.rows)
    cells = table.get_texts(column)
    ids = {cell: parse_identifier(cell) if cell else 0 for cell in set(cells)}
    if normalize_key(table.header[column]) == GENERIC_ID_KEY and len(ids) > len(cells) / 3:
        return [0] * len(cells)  # it numbers the rows or the frames
    return [ids[cell] for cell in cells]
