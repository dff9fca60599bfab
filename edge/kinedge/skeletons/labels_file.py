"""Reading and appending to a dataset's `labels.csv`."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from kinedge.atomic_write import write_atomically
from kinedge.labels import normalize_label, normalize_subject, parse_identifier
from kinedge.skeletons.csv_table import (
    Table,
    format_rows,
    parse_seconds,
    parse_table,
    read_text,
    split_lines,
)
from kinedge.skeletons.frames import PersonId
from kinedge.skeletons.labels_header import STANDARD_FIELDS, find_label_columns, is_labels_header

LABELS_FILE = "labels.csv"

_DEFAULT_HEADER = ",".join(STANDARD_FIELDS)


@dataclass(frozen=True)
class LabelRow:
    """One row of `labels.csv`."""

    file: str
    """The recording's path, relative to the dataset."""
    subject: str | None
    label: str
    span: tuple[float, float] | None = None
    """Start and end in seconds on the recording's clock, or None for the whole clip."""
    person: PersonId | None = None
    line_number: int = field(default=0, compare=False)


def make_file_stem(*names: str) -> str:
    """Join `names` into a file stem that is valid in any file system and safe in any shell."""
    return "_".join(re.sub(r"\W+", "-", name)[:24].strip("-") or "x" for name in names)


def find_labels(directory: Path) -> Path | None:
    """Return the path of the `labels.csv` in `directory`, in any letter case."""
    return next((path for path in directory.iterdir() if path.name.lower() == LABELS_FILE), None)


def read_labels(path: Path) -> list[LabelRow]:
    """Return the distinct rows of the label table at `path`."""
    table = _parse_table(path, split_lines(path, read_text(path)[0]))
    columns = find_label_columns(table)
    files, subjects, labels, starts, ends, people = (
        table.get_texts(columns.get(name)) for name in (*STANDARD_FIELDS, "person")
    )
    if _is_last_label_truncated(table, columns["label"], labels):
        raise table.make_error(
            -1, f"stops at {labels[-1]!r}, as if truncated. Complete or remove it."
        )
    rows = []
    for row, file in enumerate(files):
        try:
            if not file:
                raise ValueError("names no file. Fill it in, or remove the row.")
            rows.append(
                LabelRow(
                    file.replace("\\", "/"),
                    normalize_subject(subjects[row]),
                    normalize_label(labels[row]),
                    _parse_span(starts[row], ends[row]),
                    parse_identifier(people[row]) if people[row] else None,
                    table.line_numbers[row],
                )
            )
        except ValueError as error:
            raise table.make_error(row, str(error)) from None
    return list(dict.fromkeys(rows))


def append_labels(path: Path, rows: Iterable[LabelRow]) -> None:
    """Append `rows` to the label table at `path`, or create it, atomically.

    Existing lines, the delimiter, the encoding and the line ending are preserved. The header
    gains any column that it lacks.
    """
    text, encoding = read_text(path) if path.exists() else (_DEFAULT_HEADER, "utf-8")
    lines = split_lines(path, text)
    table = _parse_table(path, lines)
    columns = find_label_columns(table)
    records = [_convert_to_record(row) for row in rows]
    has_people = any("person" in record for record in records)
    required_fields = [*STANDARD_FIELDS, "person"] if has_people else STANDARD_FIELDS
    field_by_column = {column: name for name, column in columns.items()}
    fields = [field_by_column.get(column, "") for column in range(len(table.header))]
    if new_fields := [name for name in required_fields if name not in columns]:
        header_index = table.header_line_number - 1
        lines[header_index] = table.delimiter.join([lines[header_index].rstrip(" "), *new_fields])
        fields += new_fields
    if lines[-1]:
        lines.append("")
    cells = ([record.get(name, "") for name in fields] for record in records)
    content = "\n".join(lines) + format_rows(cells, table.delimiter)
    if "\r\n" in text:
        content = content.replace("\n", "\r\n")
    if encoding == "utf-8" and not content.isascii():
        encoding = "utf-8-sig"  # without a byte-order mark, Excel assumes a legacy code page
    write_atomically(path, content.encode(encoding))


def _parse_table(path: Path, lines: list[str]) -> Table:
    return parse_table(path, lines, is_labels_header, f"the columns {_DEFAULT_HEADER}")


def _is_last_label_truncated(table: Table, label_column: int, labels: list[str]) -> bool:
    return (
        not table.ends_in_newline
        and table.short_row_widths == {len(table.rows) - 1: label_column + 1}
        and any(label != labels[-1] and label.startswith(labels[-1]) for label in labels)
    )


def _parse_span(start_cell: str, end_cell: str) -> tuple[float, float] | None:
    start, end = _parse_time(start_cell, "start"), _parse_time(end_cell, "end")
    if math.isnan(start) and math.isnan(end):
        return None
    if not math.isfinite(start + end):
        raise ValueError("needs both `start` and `end`, or neither for the whole clip.")
    if end < start:
        raise ValueError(f"ends at {end}, before its start at {start}. Swap or fix them.")
    return start, end


def _parse_time(cell: str, column_name: str) -> float:
    try:
        return parse_seconds(cell)
    except ValueError:
        raise ValueError(
            f"{cell[:40]!r} in column {column_name!r} is not a time. "
            "Write seconds such as 66.5, or 1:06.5."
        ) from None


def _convert_to_record(row: LabelRow) -> dict[str, str | float]:
    record: dict[str, str | float] = {
        "file": row.file,
        "subject": row.subject or "",
        "label": row.label,
    }
    if row.span:
        record["start"], record["end"] = row.span
    if row.person is not None:
        record["person"] = row.person
    return record
