"""Writes entries to the store in batches, on a thread of its own."""

import logging
import threading
from collections import deque
from contextlib import suppress
from pathlib import Path
from time import monotonic, time

from kinedge.history.config import HistoryConfig
from kinedge.history.database import CorruptHistoryError, HistoryError
from kinedge.history.entries import Clip, Entry
from kinedge.history.recovery import replace_corrupt_database
from kinedge.history.store import HistoryStore, get_quarantine_path

MAX_QUEUED_ENTRIES = 128
_FULL_BATCH_ENTRIES = 4  # a batch of this size is written without waiting
_MIN_WRITE_INTERVAL_SECONDS = 5.0  # limits wear on an SD card, and spaces retries
_PRUNE_INTERVAL_SECONDS = 600.0
_STALL_TIMEOUT_SECONDS = 30.0
_CLOSE_TIMEOUT_SECONDS = 5.0
_SECONDS_PER_DAY = 86_400
_BYTES_PER_MEGABYTE = 1_000_000

_log = logging.getLogger("kinedge")


class HistoryWriter:
    """`put` never touches the disk. While the disk fails, the newest entries stay queued."""

    def __init__(self, config: HistoryConfig) -> None:
        self._directory = Path(config.directory)
        self._retention_seconds = config.retention_days * _SECONDS_PER_DAY
        self._max_bytes = int(config.max_megabytes * _BYTES_PER_MEGABYTE)
        self._queue: deque[tuple[Entry, Clip]] = deque(maxlen=MAX_QUEUED_ENTRIES)
        self._condition = threading.Condition()
        self._is_closing = False
        self._write_error: str | None = None
        self._write_started_at: float | None = None
        self._thread = threading.Thread(
            target=self._write_until_closed, name="history writer", daemon=True
        )
        self._thread.start()

    @property
    def fault(self) -> str | None:
        """Why entries are not being stored, for `health/`."""
        started_at = self._write_started_at
        if started_at is not None and monotonic() - started_at > _STALL_TIMEOUT_SECONDS:
            return "history: the disk is not responding"
        return self._write_error

    def put(self, entry: Entry, clip: Clip) -> None:
        """Queue `entry` with its `clip`. A full queue drops its oldest entry."""
        with self._condition:
            self._queue.append((entry, clip))
            self._condition.notify()

    def close(self) -> None:
        """Write what is queued, unless the disk takes more than a few seconds."""
        with self._condition:
            self._is_closing = True
            self._condition.notify()
        self._thread.join(_CLOSE_TIMEOUT_SECONDS)

    def _write_until_closed(self) -> None:
        unwritten: list[tuple[Entry, Clip]] = []
        while True:
            with self._condition:
                is_last_batch = self._is_closing
                unwritten = [*unwritten, *self._queue][-MAX_QUEUED_ENTRIES:]
                self._queue.clear()
            needs_pause = bool(unwritten)
            self._write_batch(unwritten)
            if is_last_batch:
                return
            self._wait_for_next_batch(needs_pause)

    def _wait_for_next_batch(self, needs_pause: bool) -> None:
        with self._condition:
            if needs_pause or self._write_error:
                self._condition.wait_for(
                    lambda: self._is_closing or len(self._queue) >= _FULL_BATCH_ENTRIES,
                    _MIN_WRITE_INTERVAL_SECONDS,
                )
            if not self._write_error:
                self._condition.wait_for(
                    lambda: self._is_closing or self._queue, _PRUNE_INTERVAL_SECONDS
                )

    def _write_batch(self, entries: list[tuple[Entry, Clip]]) -> None:
        """Store `entries`, and empty that list once they are committed."""
        self._write_started_at = monotonic()
        try:
            try:
                self._store_and_prune(entries)
            except CorruptHistoryError as error:
                kept_count = replace_corrupt_database(self._directory)
                _log.warning(
                    "The history in %s was damaged (%s). A new one keeps %d marked entries.",
                    self._directory,
                    error.__cause__,
                    kept_count,
                )
                self._store_and_prune(entries)
        except HistoryError as error:
            self._write_error = f"history: {error}"
        except Exception as error:  # an entry that can't be stored must not end the thread
            _log.exception("Dropped %d history entries.", len(entries))
            self._write_error = f"history: {error}"
            entries.clear()
        else:
            self._write_error = None
        self._write_started_at = None

    def _store_and_prune(self, entries: list[tuple[Entry, Clip]]) -> None:
        min_time = time() - self._retention_seconds
        with HistoryStore(self._directory, create=True) as store:
            try:
                store.add_entries(entries)
                entries.clear()
            finally:  # on a full disk, expired entries may free the space that is needed
                store.prune(min_time, self._max_bytes)
            if store.get_size_bytes() > self._max_bytes:
                raise HistoryError("marked entries fill history.max_megabytes. Increase it.")
        with suppress(OSError):
            quarantine_path = get_quarantine_path(store.path)
            if quarantine_path.stat().st_mtime < min_time:
                quarantine_path.unlink()
