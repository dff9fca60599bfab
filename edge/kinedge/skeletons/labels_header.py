"""Interpreting the header of `labels.csv`, so that no column with a meaning is ignored."""

from contextlib import suppress

from kinedge.errors import KinedgeError
from kinedge.skeletons.csv_table import Table, parse_seconds
from kinedge.skeletons.names import normalize_key, split_unit, split_words

STANDARD_FIELDS = ("file", "subject", "label", "start", "end")

_START_WORDS = ("start", "begin", "onset", "from")
_END_WORDS = ("end", "finish", "stop", "offset", "to", "until")
_BOUNDARY_WORDS = {*_START_WORDS, *_END_WORDS}
_TIME_WORDS = {*_BOUNDARY_WORDS, "t", "time", "timestamp", "frame"}
_TIME_FORMS = ("{}", "{}time", "{}times", "t{}", "time{}")
_NAMES = {
    "file": (("file", "path", "video", "recording", "clip"), ("{}", "{}name", "{}path")),
    "subject": (("subject", "participant", "actor", "performer", "volunteer"), ("{}", "{}id")),
    "label": (("label", "action", "gesture", "activity", "class"), ("{}", "{}name")),
    "start": (_START_WORDS, _TIME_FORMS),
    "end": (_END_WORDS, _TIME_FORMS),
    "person": (("person", "body", "track", "tracking"), ("{}id",)),
}
_FIELD_BY_KEY = {"person": "person"} | {
    form.format(word): field
    for field, (words, forms) in _NAMES.items()
    for word in words
    for form in forms
}
# Columns with these words define neither a subject nor a span.
_METADATA_WORDS = {
    *("note", "notes", "comment", "comments", "remark", "remarks", "description", "unnamed"),
    *("take", "trial", "repetition", "split", "date", "duration", "length", "fps"),
}


def is_labels_header(header: list[str]) -> bool:
    """Return whether `header` has columns for the file and the label."""
    return {"file", "label"} <= {_parse_field(name) for name in header}


def find_label_columns(table: Table) -> dict[str, int]:
    """Return the column of each of `STANDARD_FIELDS`, and of `person`, that `table` has.

    Raises:
        KinedgeError: Two columns have one meaning, or an unknown column may hold the subjects or
            the spans.
    """
    candidates: dict[str | None, list[int]] = {}
    for column, name in enumerate(table.header):
        candidates.setdefault(_parse_field(name), []).append(column)
    unknown_columns = [
        column for column in candidates.pop(None, []) if not _is_metadata(table.header[column])
    ]
    columns = {
        field: _choose_column(table, field, candidates[field]) for field in candidates if field
    }
    _check_span_columns(table, columns, unknown_columns)
    if "subject" not in columns:
        for column in filter(lambda column: any(table.get_texts(column)), unknown_columns):
            raise KinedgeError(
                f"{table.path}: has no `subject` column, and column {table.header[column]!r} is "
                "unknown. If it says who acts, rename it to `subject`. Otherwise add a `subject` "
                "column, which may be empty."
            )
    return columns


def _parse_field(column_name: str) -> str | None:
    name, unit = split_unit(column_name)
    return _FIELD_BY_KEY.get(normalize_key(name)) if unit in ("", "s") else None


def _is_metadata(column_name: str) -> bool:
    words = split_words(column_name)
    if not words or words[0] == "note":
        return True
    return not _METADATA_WORDS.isdisjoint(words) and _BOUNDARY_WORDS.isdisjoint(words)


def _choose_column(table: Table, field: str, columns: list[int]) -> int:
    """Prefer a column that has values, and then one that has the field's own name."""
    if len(columns) > 1:
        columns = [column for column in columns if any(table.get_texts(column))] or columns[:1]
        columns = [n for n in columns if normalize_key(table.header[n]) == field] or columns
    if len(columns) > 1:
        first, second = (table.header[column] for column in columns[:2])
        raise KinedgeError(
            f"{table.path}: columns {first!r} and {second!r} both mean `{field}`. "
            "Remove or rename one."
        )
    return columns[0]


def _check_span_columns(table: Table, columns: dict[str, int], unknown_columns: list[int]) -> None:
    span_columns = [columns[field] for field in ("start", "end") if field in columns]
    if len(span_columns) == 1:
        raise KinedgeError(
            f"{table.path}: has a column {table.header[span_columns[0]]!r}, but not both `start` "
            "and `end`. Give those two, in seconds."
        )
    starts = table.get_texts(columns.get("start"))
    for column in unknown_columns:
        name = table.header[column]
        if span_columns and _BOUNDARY_WORDS.isdisjoint(split_words(name)):
            continue
        cells = zip(table.get_texts(column), starts, strict=True)
        is_time_name = not _TIME_WORDS.isdisjoint(split_words(name))
        if any(cell and not start and (is_time_name or _is_time(cell)) for cell, start in cells):
            raise KinedgeError(
                f"{table.path}: column {name!r} is unknown, and may say when a label applies. If "
                "so, give `start` and `end` in seconds instead. If the labels apply to whole "
                f"clips, rename it to {'note_' + name!r}."
            )


def _is_time(cell: str) -> bool:
    with suppress(ValueError):
        return parse_seconds(cell) >= 0
    return ":" in cell
