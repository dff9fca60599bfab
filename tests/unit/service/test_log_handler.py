import logging
import os

from kinedge.service import log_handler
from kinedge.service.log_handler import JournalHandler


def make_warning(text):
    return logging.LogRecord("kinedge", logging.WARNING, "", 0, text, (), None)


def test_excess_lines_are_omitted_and_counted(monkeypatch):
    now = [0]
    monkeypatch.setattr(log_handler, "monotonic", lambda: now[0])
    read_descriptor, write_descriptor = os.pipe()
    status = os.fstat(write_descriptor)
    monkeypatch.setenv("JOURNAL_STREAM", f"{status.st_dev}:{status.st_ino}")
    handler = JournalHandler(write_descriptor)
    for _ in range(1000):
        handler.emit(make_warning("flapping"))
    now[0] += 60
    handler.emit(make_warning("a\n<0>b\x1b[2J"))
    with os.fdopen(read_descriptor) as log:
        lines = [log.readline() for _ in range(31)]
    handler.close()
    os.close(write_descriptor)
    assert lines == [*30 * ["<4>flapping\n"], "<4>a\\n<0>b\\x1b[2J (970 earlier lines omitted)\n"]


def test_inherited_journal_stream_variable_adds_no_priority_prefix(monkeypatch):
    monkeypatch.setenv("JOURNAL_STREAM", "1:1")
    read_descriptor, write_descriptor = os.pipe()
    handler = JournalHandler(write_descriptor)
    handler.emit(make_warning("text"))
    with os.fdopen(read_descriptor) as log:
        assert log.readline() == "text\n"
    handler.close()
    os.close(write_descriptor)


def test_unread_pipe_does_not_block_logging():
    read_descriptor, write_descriptor = os.pipe()
    handler = JournalHandler(write_descriptor)
    for _ in range(30):
        handler.emit(make_warning("x" * 20_000))
    handler.close()
    assert os.read(read_descriptor, 1) == b"x"
    os.close(read_descriptor)
