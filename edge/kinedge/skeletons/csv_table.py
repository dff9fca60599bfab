"""Parsing CSV as people and spreadsheets save it, and writing CSV that is safe to open."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from kinedge.errors import KinedgeError

MAX_FILE_BYTES = 512 * 2**20
MAX_LINE_COUNT = 2_000_000
MAX_CELL_COUNT = 200_000_000
_MAX_HEADER_LINE_NUMBER = 50
_MAX_HEADER_LENGTH = 100_000
_DELIMITERS = ",;\t| "
_UNIT_SEPARATOR = "\x1f"
_MISSING_VALUES = frozenset(["", "na", "n/a", "#n/a", "null", "none", "-", "–"])
_NAN_BY_MISSING_VALUE = {
    spelling: "nan"
    for value in _MISSING_VALUES
    for spelling in (value, value.upper(), value.title())
}
_FORMULA_PATTERN = re.compile(r"'*[=+\-@]")
_CLOCK_TIME_PATTERN = re.compile(r"\d+:[0-5]?\d(?::[0-5]?\d(?:[.,]\d+)?|[.,]\d+)")

type RowPredicate = Callable[[list[str]], bool]


@dataclass
class Table:
    """The non-empty rows under a header, each padded to the header's width."""

    path: Path
    header: list[str]
    header_line_number: int
    delimiter: str
    """The delimiter in the file."""
    ends_in_newline: bool
    separator: str = _UNIT_SEPARATOR
    """The delimiter in `rows`."""
    rows: list[str] = field(default_factory=list)
    """Unquoted cells joined by `separator`, which NumPy parses far faster than lists of cells."""
    line_numbers: list[int] = field(default_factory=list)
    short_row_widths: dict[int, int] = field(default_factory=dict)
    """The original cell count of each padded row, by row index."""

    def make_error(self, row: int, message: str) -> KinedgeError:
        """Return an error that names the file and the line of the row with index `row`."""
        return KinedgeError(f"{self.path}, line {self.line_numbers[row]}: {message}")

    def drop_last_row(self) -> None:
        """Remove the last row, with its line number and width."""
        self.short_row_widths.pop(len(self.rows) - 1, None)
        del self.rows[-1], self.line_numbers[-1]

    def get_cells(self, row: int) -> list[str]:
        """Return the cells of the row with index `row`, without surrounding whitespace."""
        return [cell.strip() for cell in self.rows[row].split(self.separator)]

    def get_texts(self, column: int | None) -> list[str]:
        """Return the cells of the column with index `column`, or empty strings for None."""
        if column is None:
            return [""] * len(self.rows)
        cells = (row.split(self.separator, column + 1)[column].strip() for row in self.rows)
        return [
            cell[1:] if cell[:1] == "'" and _FORMULA_PATTERN.match(cell) else cell for cell in cells
        ]

    def parse_numbers(self, columns: Sequence[int]) -> NDArray[np.float64]:
        """Return the values of `columns`, shaped (rows, columns), with NaN for an empty cell."""
        for normalize_row in (self._normalize_row, self._replace_missing_values):
            with suppress(ValueError):
                rows = map(normalize_row, self.rows)
                return np.loadtxt(
                    rows, delimiter=self.separator, usecols=columns, comments=None, ndmin=2
                )
        values = (self._parse_row(row, columns) for row in range(len(self.rows)))
        return np.fromiter(values, np.dtype((np.float64, (len(columns),))), len(self.rows))

    def _normalize_row(self, row: str) -> str:
        """Return `row` with decimal points, and `nan` in its empty cells."""
        separator = self.separator
        if separator * 2 in row or row[0] == separator or row[-1] == separator:
            return self._replace_missing_values(row)
        return row if separator == "," else row.replace(",", ".")

    def _replace_missing_values(self, row: str) -> str:
        cells = (row if self.separator == "," else row.replace(",", ".")).split(self.separator)
        return self.separator.join(map(_NAN_BY_MISSING_VALUE.get, cells, cells, strict=True))

    def _parse_row(self, row: int, columns: Sequence[int]) -> list[float]:
        cells = self.rows[row].split(self.separator)
        values = []
        for column in columns:
            try:
                values.append(parse_number(cells[column]))
            except ValueError:
                raise self.make_error(
                    row,
                    f"{cells[column][:40]!r} in column {self.header[column]!r} is not a number. "
                    "Write one such as 1.25, or leave the cell empty.",
                ) from None
        return values


def parse_number(cell: str) -> float:
    """Return the value of `cell`, or NaN if it marks a missing value. Raises ValueError."""
    text = cell.strip().replace(",", ".").replace("−", "-").removeprefix("'")
    return np.nan if text.lower() in _MISSING_VALUES else float(text)


def parse_clock_time(cell: str) -> float:
    """Return the seconds in h:mm:ss, h:mm:ss.f or m:ss.f. Raises ValueError, also for a:bb."""
    if not _CLOCK_TIME_PATTERN.fullmatch(cell):
        raise ValueError(f"{cell!r} is not h:mm:ss or m:ss.f")
    parts = reversed(cell.replace(",", ".").split(":"))
    return sum(float(part) * 60.0**power for power, part in enumerate(parts))


def parse_seconds(cell: str) -> float:
    """Return the seconds in a number or a clock time, or NaN if missing. Raises ValueError."""
    return parse_clock_time(cell) if ":" in cell else parse_number(cell)


def read_text(path: Path) -> tuple[str, str]:
    """Return the content of a Unicode text file, and the name of its encoding."""
    try:
        with path.open("rb") as file:
            if path.stat().st_size > MAX_FILE_BYTES:
                raise KinedgeError(
                    f"{path}: is over {MAX_FILE_BYTES >> 20} MB. Split it into parts."
                )
            content = file.read()
    except OSError as error:
        raise KinedgeError(f"{path}: can't be read: {error.strerror}.") from error
    # Unicode only: a short label can't distinguish one legacy code page from another.
    encoding = json.detect_encoding(content)
    try:
        text = content.decode(encoding)
    except UnicodeDecodeError as error:
        line_number = content.count(b"\n", 0, error.start) + 1
        raise KinedgeError(
            f'{path}, line {line_number}: is not UTF-8 or UTF-16 text. Save it as "CSV UTF-8".'
        ) from error
    text = text.rstrip("\0")  # a power failure can leave null bytes at the end
    if not text or text.isspace():
        raise KinedgeError(f"{path}: is empty. Save or record it again.")
    if "\0" in text:
        raise KinedgeError(
            f"{path}: contains null bytes, so it is corrupt or not text. Save it as CSV."
        )
    return text, encoding


def read_lines(path: Path) -> list[str]:
    """Return the lines of a text file. The last is empty if the file ends in a newline."""
    return split_lines(path, read_text(path)[0])


def split_lines(path: Path, text: str) -> list[str]:
    """Split `text`, the content of `path`, at line endings of any platform."""
    if "\r" in text:
        text = re.sub(r"\r+\n?", "\n", text)
    lines = text.split("\n", MAX_LINE_COUNT + 1)
    if len(lines) > MAX_LINE_COUNT + 1:
        raise KinedgeError(f"{path}: has over {MAX_LINE_COUNT:,} lines. Split it into parts.")
    return lines


def parse_table(
    path: Path,
    lines: list[str],
    is_first_row: RowPredicate,
    expected_header: str,
    is_data_row: RowPredicate | None = None,
) -> Table:
    """Parse the table that starts at the first line that `is_first_row` accepts.

    Args:
        path: The file that `lines` came from, for error messages.
        lines: The result of `read_lines`.
        is_first_row: Called with a line's cells, once for each candidate delimiter.
        expected_header: What the header must name, for the error if no line is accepted.
        is_data_row: Whether the accepted line holds data, so that the table has no header.
    """
    for line_number, line in enumerate(lines[:_MAX_HEADER_LINE_NUMBER], 1):
        for delimiter in _DELIMITERS:
            reader = csv.reader(
                [line[:_MAX_HEADER_LENGTH]], delimiter=delimiter, skipinitialspace=True
            )
            cells = [cell.strip() for cell in next(reader)]
            if not is_first_row(cells):
                continue
            table = Table(path, cells, line_number, delimiter, ends_in_newline=not lines[-1])
            if is_data_row and is_data_row(cells):
                table.header = [f"#{column}" for column in range(1, len(cells) + 1)]
                table.header_line_number -= 1
            _add_rows(table, lines[table.header_line_number :])
            return table
    raise KinedgeError(f"{path}: found no header. The first line should name {expected_header}.")


def _add_rows(table: Table, lines: list[str]) -> None:
    width, delimiter = len(table.header), table.delimiter
    if len(lines) * width > MAX_CELL_COUNT:
        raise KinedgeError(f"{table.path}: has over {MAX_CELL_COUNT:,} cells. Split it into parts.")
    if table.ends_in_newline:
        del lines[-1:]
    elif lines and lines[-1].count('"') % 2:
        lines[-1] += '"'  # truncated within a quoted cell
    padding = f"{delimiter} \t\xa0"
    if delimiter != " " and all(
        line.count(delimiter) == width - 1 and '"' not in line and line.strip(padding)
        for line in lines
    ):
        first_line_number = table.header_line_number + 1
        table.separator, table.rows = delimiter, lines
        table.line_numbers = list(range(first_line_number, first_line_number + len(lines)))
        return

    for line_number, cells in _split_rows(table, lines):
        if not "".join(cells).strip():
            continue
        if "".join(cells[width:]).strip():
            raise KinedgeError(
                f"{table.path}, line {line_number}: has {len(cells)} cells, and the header has "
                f"{width}. Put double quotes around a cell that contains {delimiter!r}."
            )
        if len(cells) < width:
            table.short_row_widths[len(table.rows)] = len(cells)
        table.rows.append(table.separator.join((cells + [""] * width)[:width]))
        table.line_numbers.append(line_number)


def _split_rows(table: Table, lines: list[str]) -> Iterator[tuple[int, list[str]]]:
    """Yield each row's first line number and its cells."""
    terminated_lines = (line.rstrip(" ") + "\n" for line in lines)
    reader = csv.reader(
        terminated_lines, delimiter=table.delimiter, skipinitialspace=True, strict=True
    )
    line_number = table.header_line_number + 1
    try:
        for cells in reader:
            yield line_number, cells
            line_number = table.header_line_number + 1 + reader.line_num
    except csv.Error as error:
        raise KinedgeError(
            f"{table.path}, line {line_number}: is not CSV ({error}). Look for an unclosed quote."
        ) from error


def format_rows(rows: Iterable[Iterable[str | float]], delimiter: str = ",") -> str:
    """Return CSV text, with an apostrophe before text that a spreadsheet would evaluate."""
    output = io.StringIO()
    # Consecutive spaces count as one delimiter, so empty cells between them need quotes.
    quoting: Literal[0, 1] = csv.QUOTE_ALL if delimiter == " " else csv.QUOTE_MINIMAL
    writer = csv.writer(output, delimiter=delimiter, quoting=quoting, lineterminator="\n")
    writer.writerows(map(_escape_formula, row) for row in rows)
    return output.getvalue()


def _escape_formula(cell: str | float) -> str | float:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA_PATTERN.match(cell) else cell
