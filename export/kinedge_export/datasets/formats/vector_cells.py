"""Tables with one column for each joint, whose cells hold x, y and z, as .NET prints a vector."""

from kinedge.skeletons.csv_header import AXES
from kinedge.skeletons.csv_table import Table
from kinedge.skeletons.joints import parse_joint_name
from kinedge.skeletons.resampling import MIN_VISIBLE_JOINTS


def is_vector_header(header: list[str]) -> bool:
    """Return whether `header` names joints without naming axes."""
    return sum(parse_joint_name(name) is not None for name in header) >= MIN_VISIBLE_JOINTS


def expand_vector_cells(table: Table) -> None:
    """Replace each column of vectors in `table` with three columns of numbers."""
    last_row = len(table.rows) - 1
    if not table.ends_in_newline and table.rows and _is_incomplete(table, last_row):
        table.drop_last_row()  # truncated
    for row in table.short_row_widths:
        raise table.make_error(row, "has fewer cells than the header. Fix or remove it.")
    sample = [table.get_cells(row) for row in range(0, len(table.rows), last_row // 64 + 1 or 1)]
    is_vector = [
        bool(parse_joint_name(name)) or any(_is_vector(cells[column]) for cells in sample)
        for column, name in enumerate(table.header)
    ]
    for row in range(len(table.rows)):
        expanded_cells = []
        for column, cell in enumerate(table.get_cells(row)):
            components = _split_vector(cell) if is_vector[column] else [cell]
            if is_vector[column] and len(components) != len(AXES):
                raise table.make_error(
                    row,
                    f"{cell[:40]!r} in column {table.header[column]!r} is not x, y and z. "
                    "Write three numbers, or leave the cell empty.",
                )
            expanded_cells += components
        table.rows[row] = table.separator.join(expanded_cells)
    table.header = [
        name + suffix
        for name, is_expanded in zip(table.header, is_vector, strict=True)
        for suffix in ([f"_{axis}" for axis in AXES] if is_expanded else [""])
    ]


def _is_incomplete(table: Table, row: int) -> bool:
    last_cell = table.get_cells(row)[-1]
    return row in table.short_row_widths or len(_split_vector(last_cell)) == 2


def _is_vector(cell: str) -> bool:
    components = _split_vector(cell)
    return len(components) == len(AXES) and all(part[-1:].isdigit() for part in components)


def _split_vector(cell: str) -> list[str]:
    """Split `1 2 3`, `<1, 2, 3>`, `(1,5; 2,5; 3,5)` or `[1,2,3]`."""
    text = cell.strip("<>()[] ")
    if not text:
        return [""] * len(AXES)
    components = [part.rstrip(",") for part in text.replace(";", " ").split()]
    return text.split(",") if len(components) == 1 else components
