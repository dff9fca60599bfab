"""Queries and updates of the history. Every call blocks on the disk."""

import json
import math
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self, get_args

import msgspec

from kinedge.history.database import (
    DATABASE_FILENAME,
    HistoryError,
    make_corruption_error,
    open_database,
    translate_errors,
)
from kinedge.history.entries import Clip, Entry, Mark, decode_clip, encode_clip

MAX_QUERY_ENTRIES = 1000
MAX_MARKED_ENTRIES = 2000
"""Bounds the memory and the time that corrections take."""
_MAX_ID = 2**63 - 1
_FIELDS = Entry.__struct_fields__
_SELECT_ENTRIES = f"SELECT {', '.join(_FIELDS)} FROM entries"
_INSERT_ENTRY = f"INSERT INTO entries ({', '.join(_FIELDS)}) VALUES (:{', :'.join(_FIELDS)})"
_UPDATE_MARKS_REVISION = "UPDATE marks_revision SET token = random()"


class EntryNotFoundError(HistoryError):
    """No entry has the given id."""


class InvalidRequestError(HistoryError):
    """A query or a mark has invalid arguments."""


class HistoryStore:
    """One connection to the history in `directory`, for the thread that opens it.

    Any number of threads and processes may each have one. Methods raise `HistoryError`.
    """

    def __init__(self, directory: Path | str, create: bool = False) -> None:
        self.path = Path(directory) / DATABASE_FILENAME
        self._connection = open_database(self.path, create=create)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._connection.close()

    def list_entries(
        self,
        since: float | None = None,
        until: float | None = None,
        label: str | None = None,
        kind: str | None = None,
        marked_only: bool = False,
        before_id: int | None = None,
        limit: int = 100,
    ) -> list[Entry]:
        """Return up to `limit` matching entries, newest first.

        `since` and `until` are inclusive Unix times. For the next page, pass the last entry's id
        as `before_id`.
        """
        if not 1 <= limit <= MAX_QUERY_ENTRIES:
            raise InvalidRequestError(f"limit must be from 1 to {MAX_QUERY_ENTRIES}, got {limit}.")
        # The unary plus keeps SQLite from sorting a whole time range to return one page of it.
        filters = {
            "+time >= ?": since,
            "+time <= ?": until,
            "label = ?": label,
            "kind = ?": kind,
            "id < ?": None if before_id is None else _clamp_id(before_id),
        }
        filters = {condition: value for condition, value in filters.items() if value is not None}
        conditions = " AND ".join(["mark IS NOT NULL" if marked_only else "TRUE", *filters])
        return self._select_entries(
            f"WHERE {conditions} ORDER BY id DESC LIMIT ?", *filters.values(), limit
        )

    def list_marked_entries(self) -> list[Entry]:
        """Return all marked entries, oldest first."""
        return self._select_entries("WHERE mark IS NOT NULL ORDER BY id")

    def list_labels(self) -> list[str]:
        """Return the distinct labels of all entries, sorted."""
        return [
            label for (label,) in self._fetch_rows("SELECT DISTINCT label FROM entries ORDER BY 1")
        ]

    def get_entry(self, entry_id: int) -> Entry:
        """Return the entry `entry_id`, or raise EntryNotFoundError."""
        for entry in self._select_entries("WHERE id = ?", _clamp_id(entry_id)):
            return entry
        raise _make_not_found_error(entry_id)

    def get_clip(self, entry_id: int) -> Clip:
        """Return the clip of the entry `entry_id`, or raise EntryNotFoundError."""
        rows = self._fetch_rows("SELECT content FROM clips WHERE entry_id = ?", _clamp_id(entry_id))
        if not rows:
            raise _make_not_found_error(entry_id)
        try:
            return decode_clip(rows[0][0])
        except ValueError as error:
            raise make_corruption_error(self.path, f"clip {entry_id}: {error}") from error

    def get_marks_revision(self) -> int:
        """Return a token that changes whenever a mark does."""
        [token] = self._fetch_rows("SELECT max(token) FROM marks_revision")[0]
        return int(token or 0)

    def get_size_bytes(self) -> int:
        """Return the size of the pages in use."""
        [[size_bytes]] = self._fetch_rows(
            "SELECT (page_count - freelist_count) * page_size "
            "FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
        )
        return int(size_bytes)

    def add_entries(self, entries: Iterable[tuple[Entry, Clip]]) -> None:
        """Insert entries with their clips in one transaction. Each gets a new id."""
        with self._open_transaction() as connection:
            for entry, clip in entries:
                row = msgspec.structs.asdict(entry) | {
                    "id": None,
                    "person": json.dumps(entry.person),
                }
                entry_id = connection.execute(_INSERT_ENTRY, row).lastrowid
                connection.execute("INSERT INTO clips VALUES (?, ?)", (entry_id, encode_clip(clip)))
                if entry.mark:
                    connection.execute(_UPDATE_MARKS_REVISION)

    def set_mark(self, entry_id: int, mark: Mark | None, label: str | None = None) -> Entry:
        """Mark an entry and return it. None removes its mark.

        `label` goes with `missed`, and names the action that should have fired.
        """
        with self._open_transaction() as connection:
            entry = self.get_entry(entry_id)
            mark_label = self._resolve_mark_label(entry, mark, label)
            [[marked_count]] = self._fetch_rows(
                "SELECT count(*) FROM entries WHERE mark IS NOT NULL"
            )
            if mark and not entry.mark and marked_count >= MAX_MARKED_ENTRIES:
                raise InvalidRequestError(
                    f"{marked_count} entries are marked, which is the limit. Export them with "
                    "`kinedge history export`, train a new model, and clear the history."
                )
            connection.execute(
                "UPDATE entries SET mark = ?, mark_label = ? WHERE id = ?",
                (mark, mark_label, entry_id),
            )
            connection.execute(_UPDATE_MARKS_REVISION)
        return msgspec.structs.replace(entry, mark=mark, mark_label=mark_label)

    def prune(self, min_time: float, max_bytes: int) -> None:
        """Delete unmarked entries older than `min_time`, then the oldest beyond `max_bytes`."""
        with self._open_transaction() as connection:
            connection.execute("DELETE FROM entries WHERE time < ? AND mark IS NULL", (min_time,))
            while (size_bytes := self.get_size_bytes()) > max_bytes:
                [[entry_count]] = self._fetch_rows("SELECT count(*) FROM entries")
                excess_count = math.ceil(entry_count * (1 - max_bytes / size_bytes))
                deletion = connection.execute(
                    "DELETE FROM entries WHERE id IN "
                    "(SELECT id FROM entries WHERE mark IS NULL ORDER BY id LIMIT ?)",
                    (excess_count,),
                )
                if not deletion.rowcount:
                    break
        with translate_errors(self.path):
            self._connection.executescript("PRAGMA incremental_vacuum")

    def clear(self) -> int:
        """Delete every entry, marked or not, and return their number. Ids are never reused."""
        with self._open_transaction() as connection:
            connection.execute("DELETE FROM clips")
            entry_count = connection.execute("DELETE FROM entries").rowcount
            connection.execute(_UPDATE_MARKS_REVISION)
        with translate_errors(self.path):
            self._connection.execute("VACUUM")  # leaves no deleted content in the file
            get_quarantine_path(self.path).unlink(missing_ok=True)
        return entry_count

    def _resolve_mark_label(self, entry: Entry, mark: Mark | None, label: str | None) -> str | None:
        if mark is not None and mark not in get_args(Mark.__value__):
            raise InvalidRequestError(f"mark must be right, wrong, missed or none, got {mark!r}.")
        if mark != "missed":
            if label is not None:
                raise InvalidRequestError(
                    f"A label goes only with the mark `missed`. If entry {entry.id} was really "
                    f"{label!r}, mark it `missed` with that label."
                )
            return None
        if entry.kind == "fall":
            raise InvalidRequestError(f"Entry {entry.id} is a fall. Mark it `right` or `wrong`.")
        label = entry.label if label is None else label
        if entry.kind == "action" and label == entry.label:
            raise InvalidRequestError(
                f"Entry {entry.id} fired as {label!r}, so that was not missed. Mark it `right`, "
                "or give the label that should have fired."
            )
        if label not in (labels := self.get_clip(entry.id).labels):
            raise InvalidRequestError(
                f"The model of entry {entry.id} has no label {label!r}. "
                f"Its labels are: {', '.join(labels)}."
            )
        return label

    def _select_entries(self, clauses: str, *parameters: object) -> list[Entry]:
        rows = self._fetch_rows(f"{_SELECT_ENTRIES} {clauses}", *parameters)
        try:
            return msgspec.convert([_decode_row(row) for row in rows], list[Entry])
        except (msgspec.MsgspecError, TypeError) as error:
            raise make_corruption_error(self.path, error) from error

    def _fetch_rows(self, statement: str, *parameters: object) -> list[Any]:
        with translate_errors(self.path):
            return self._connection.execute(statement, parameters).fetchall()

    @contextmanager
    def _open_transaction(self) -> Iterator[sqlite3.Connection]:
        with translate_errors(self.path), self._connection as connection:
            connection.execute("BEGIN IMMEDIATE")
            yield connection


def get_quarantine_path(database_path: Path) -> Path:
    """Return where a damaged database is kept after its replacement."""
    return database_path.with_suffix(".damaged")


def _decode_row(row: Sequence[Any]) -> dict[str, Any]:
    fields = dict(zip(_FIELDS, row, strict=True))
    fields["person"] = msgspec.json.decode(fields["person"])
    return fields


def _clamp_id(entry_id: int) -> int:
    return max(0, min(entry_id, _MAX_ID))


def _make_not_found_error(entry_id: int) -> EntryNotFoundError:
    return EntryNotFoundError(
        f"The history has no entry {entry_id}. It may have expired: `kinedge history` lists them."
    )
