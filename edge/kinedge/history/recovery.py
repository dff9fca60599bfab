"""Replacing or deleting a damaged history database."""

from contextlib import suppress
from pathlib import Path

from kinedge.history.database import (
    DATABASE_FILENAME,
    CorruptHistoryError,
    DiskFullError,
    translate_errors,
)
from kinedge.history.entries import Clip, Entry
from kinedge.history.store import EntryNotFoundError, HistoryStore, get_quarantine_path


def replace_corrupt_database(directory: Path) -> int:
    """Quarantine the database and start a new one with its readable marked entries.

    Returns the number of those entries.
    """
    marked_entries: list[tuple[Entry, Clip]] = []
    with suppress(CorruptHistoryError), HistoryStore(directory) as store:
        for entry in store.list_marked_entries():
            with suppress(CorruptHistoryError, EntryNotFoundError):
                marked_entries.append((entry, store.get_clip(entry.id)))
    path = directory / DATABASE_FILENAME
    with translate_errors(path):
        path.replace(get_quarantine_path(path))
    with HistoryStore(directory, create=True) as store:
        store.add_entries(marked_entries)
    return len(marked_entries)


def clear_history(directory: Path) -> int | None:
    """Delete every entry. Returns their number, or None if the file had to be deleted."""
    try:
        with HistoryStore(directory) as store:
            return store.clear()
    except CorruptHistoryError, DiskFullError:  # a transaction needs free space for its journal
        path = directory / DATABASE_FILENAME
        with translate_errors(path):
            path.unlink()
            get_quarantine_path(path).unlink(missing_ok=True)
        return None
