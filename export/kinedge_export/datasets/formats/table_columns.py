"""Column selection that all forms of text table share."""

import re

from kinedge.skeletons.csv_header import Columns
from kinedge.skeletons.csv_table import Table
from kinedge.skeletons.names import normalize_key, split_words
from kinedge_export.datasets.formats.normalization import ConversionOptions

CONFIDENCE_WORDS = {"v", "vis", "visibility", "c", "conf", "confidence", "score", "state"}


def find_columns_by_word(table: Table, words: set[str]) -> list[int]:
    """Return the columns whose names contain one of `words`, ignoring digits."""
    names = (re.sub("[0-9]", " ", name) for name in table.header)
    return [column for column, name in enumerate(names) if not words.isdisjoint(split_words(name))]


def choose_clock_column(table: Table, columns: Columns, options: ConversionOptions) -> int | None:
    """Return the time column or, if there is none or `--rate` replaces it, the frame column."""
    if columns.frame is None:
        return columns.time
    if normalize_key(table.header[columns.frame]) == "index":
        # It may number rows, which are frames only if there is one person.
        return columns.frame if columns.time is None and columns.person is None else columns.time
    return columns.frame if columns.time is None or options.rate_hz else columns.time
