"""A rate-limited, non-blocking log handler, with the journal's priority prefixes."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from queue import Full, Queue
from threading import Thread
from time import monotonic
from typing import override

from kinedge.console import escape_control_characters

_BURST_LINES = 30
_SECONDS_PER_LINE = 60
_CLOSE_TIMEOUT_SECONDS = 0.05
_SYSLOG_PRIORITIES = {logging.INFO: 6, logging.WARNING: 4}
_SYSLOG_ERROR_PRIORITY = 3


class JournalHandler(logging.Handler):
    """Writes to `file_descriptor` from its own thread.

    A token bucket allows a burst of 30 lines and then one a minute, to spare an SD card.
    """

    def __init__(self, file_descriptor: int) -> None:
        super().__init__()
        self._file_descriptor = file_descriptor
        self._is_journal = _is_journal_stream(file_descriptor)
        self._tokens = float(_BURST_LINES)
        self._last_refill_time = monotonic()
        self._omitted_count = 0
        self._queue: Queue[str | None] = Queue(2 * _BURST_LINES)
        self._writer = Thread(target=self._write_lines, name="journal", daemon=True)
        self._writer.start()

    @override
    def emit(self, record: logging.LogRecord) -> None:
        now = monotonic()
        refill = (now - self._last_refill_time) / _SECONDS_PER_LINE
        self._tokens, self._last_refill_time = min(_BURST_LINES, self._tokens + refill), now
        if self._tokens < 1:
            self._omitted_count += 1
            return
        priority = _SYSLOG_PRIORITIES.get(record.levelno, _SYSLOG_ERROR_PRIORITY)
        prefix = f"<{priority}>" if self._is_journal else ""
        suffix = f" ({self._omitted_count} earlier lines omitted)" if self._omitted_count else ""
        self._tokens, self._omitted_count = self._tokens - 1, 0
        self._enqueue_line(f"{prefix}{escape_control_characters(record.getMessage())}{suffix}\n")

    @override
    def close(self) -> None:
        self._enqueue_line(None)
        self._writer.join(_CLOSE_TIMEOUT_SECONDS)
        super().close()

    def _enqueue_line(self, line: str | None) -> None:
        with suppress(Full):
            self._queue.put_nowait(line)

    def _write_lines(self) -> None:
        for line in iter(self._queue.get, None):
            with suppress(OSError):
                os.write(self._file_descriptor, line.encode(errors="replace"))


def _is_journal_stream(file_descriptor: int) -> bool:
    """Every descendant of a unit inherits JOURNAL_STREAM, so compare it as systemd.exec(5) says."""
    try:
        status = os.fstat(file_descriptor)
    except OSError:
        return False
    return os.environ.get("JOURNAL_STREAM") == f"{status.st_dev}:{status.st_ino}"


@contextmanager
def log_to_journal() -> Iterator[None]:
    """Send kinedge's log to standard error through a `JournalHandler`."""
    log, handler = logging.getLogger("kinedge"), JournalHandler(2)
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    try:
        yield
    finally:
        log.removeHandler(handler)
        handler.close()
