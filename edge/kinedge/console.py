"""Command output: escaped text, tables for people, and JSON lines for programs."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import TextIO

import msgspec

type Row = Mapping[str, object]


def escape_control_characters(value: object) -> str:
    """Return `value` as text in which nothing can act as a terminal control sequence."""
    text = str(value)
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def print_escaped(value: object, *, file: TextIO | None = None) -> None:
    """Print one line that holds users' text, to `file` or else to standard output."""
    print(escape_control_characters(value), file=file)


def print_rows(rows: Iterable[Row], *, as_json: bool, if_empty: str = "") -> None:
    """Print rows that all have the same keys.

    Args:
        rows: One mapping from column name to value for each row.
        as_json: Print one JSON object a line instead of a table.
        if_empty: The line that replaces a table with no rows.
    """
    if as_json:
        for row in rows:
            sys.stdout.buffer.write(msgspec.json.encode(row) + b"\n")
    elif table_rows := list(rows):
        print(*_render_table(table_rows), sep="\n")
    else:
        print(if_empty)


def _render_table(rows: Sequence[Row]) -> list[str]:
    # Imported here, so that the daemon and --json don't load Rich.
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, pad_edge=False)
    for name, value in rows[0].items():
        is_numeric = isinstance(value, float) or type(value) is int
        table.add_column(Text(name), justify="right" if is_numeric else "left", no_wrap=True)
    # One multi-line cell for each column renders four times faster than a cell for each value.
    table.add_row(*(Text("\n".join(_format_cell(row[name]) for row in rows)) for name in rows[0]))
    # The width is unlimited because a truncated path or label would be a wrong one.
    lines = Console(width=sys.maxsize).render_lines(table, pad=False)
    return ["".join(segment.text for segment in line).rstrip() for line in lines]


def _format_cell(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:.2f}" if isinstance(value, float) else escape_control_characters(value)
