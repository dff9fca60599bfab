"""The history's SQLite file: its schema, version, permissions and errors."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from kinedge.errors import KinedgeError

DATABASE_FILENAME = "history.sqlite3"
SCHEMA_VERSION = 1
_BUSY_TIMEOUT_SECONDS = 10.0
_PRIMARY_CODE_MASK = 0xFF

# The default rollback journal, unlike a write-ahead log, keeps the size on disk bounded and the
# file readable on a read-only disk. Clips have their own table so that listing never reads them.
_SCHEMA = f"""
PRAGMA auto_vacuum = INCREMENTAL;
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS entries (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    time REAL NOT NULL,
    kind TEXT NOT NULL,
    label TEXT NOT NULL,
    score REAL,
    threshold REAL,
    person TEXT NOT NULL,  -- JSON, since an id is a string or an integer of any size
    model TEXT NOT NULL,
    reason TEXT,
    mark TEXT,
    mark_label TEXT
);
CREATE INDEX IF NOT EXISTS entries_by_time ON entries (time);
CREATE INDEX IF NOT EXISTS entries_by_label ON entries (label);
CREATE INDEX IF NOT EXISTS marked_entries ON entries (id) WHERE mark IS NOT NULL;
CREATE TABLE IF NOT EXISTS clips (
    entry_id INTEGER PRIMARY KEY REFERENCES entries ON DELETE CASCADE,
    content BLOB NOT NULL
);
CREATE TABLE IF NOT EXISTS marks_revision AS SELECT random() AS token;
PRAGMA user_version = {SCHEMA_VERSION};
COMMIT;
"""


class HistoryError(KinedgeError):
    """The history can't be read or written."""


class CorruptHistoryError(HistoryError):
    """The database file is damaged."""


class MissingHistoryError(HistoryError):
    """The database has not been created, or has been deleted."""


class DiskFullError(HistoryError):
    """The disk has no space for a transaction."""


def open_database(path: Path, *, create: bool) -> sqlite3.Connection:
    """Connect to the database at `path`. With `create`, make it if absent, for its owner alone."""
    with translate_errors(path):
        if create:
            _create_private_file(path)
        try:
            path.stat()
        except FileNotFoundError:
            raise _make_missing_error(path) from None
        connection = sqlite3.connect(
            f"{path.absolute().as_uri()}?mode=rw", timeout=_BUSY_TIMEOUT_SECONDS, uri=True
        )
        try:
            _prepare_connection(connection, path, create)
        except BaseException:
            connection.close()
            raise
        return connection


@contextmanager
def translate_errors(path: Path) -> Iterator[None]:
    """Raise SQLite's and the system's errors as a `HistoryError` that names `path`."""
    try:
        yield
    except PermissionError as error:
        raise HistoryError(
            f"{path}: permission denied. The history is private to the service's user: use sudo."
        ) from error
    except OSError as error:
        raise HistoryError(f"{path}: {error.strerror}. Check the disk.") from error
    except sqlite3.Error as error:
        code = getattr(error, "sqlite_errorcode", 0) & _PRIMARY_CODE_MASK
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR):
            raise make_corruption_error(path, error) from error
        if code == sqlite3.SQLITE_FULL:
            raise DiskFullError(f"{path}: the disk is full. Free some space.") from error
        raise HistoryError(f"{path}: {error}. Check the disk and the permissions.") from error


def make_corruption_error(path: Path, cause: object) -> CorruptHistoryError:
    """Return the error for the database at `path`, whose damage `cause` describes."""
    return CorruptHistoryError(
        f"{path}: the history is damaged ({cause}). The daemon replaces it once a write fails, and "
        "keeps the readable marks. To delete everything now, run `kinedge history clear`."
    )


def _create_private_file(path: Path) -> None:
    if path.exists():
        return
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    if not any(path.parent.iterdir()):  # a directory with other contents keeps its permissions
        path.parent.chmod(0o700)
    path.touch(0o600)


def _prepare_connection(connection: sqlite3.Connection, path: Path, create: bool) -> None:
    [version] = connection.execute("PRAGMA user_version").fetchone()
    if version > SCHEMA_VERSION:
        raise HistoryError(
            f"{path}: history version {version} is newer than this kinedge reads "
            f"({SCHEMA_VERSION}). Upgrade kinedge, or set another history.directory."
        )
    if version == 0:
        if not create:
            raise _make_missing_error(path)
        connection.executescript(_SCHEMA)
    connection.execute("PRAGMA foreign_keys = ON")
    connection.execute("PRAGMA cache_size = -128")  # KiB; the default 2 MB would stay resident


def _make_missing_error(path: Path) -> MissingHistoryError:
    return MissingHistoryError(
        f"{path.parent}: there is no history yet. Run the daemon with a [history] table in its "
        "configuration."
    )
