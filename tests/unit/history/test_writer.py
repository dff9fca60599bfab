import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import pytest

from daemon_helpers import wait_until
from history_helpers import add_entries, make_clip, make_entry, read_entries
from kinedge.history import writer as writer_module
from kinedge.history.config import HistoryConfig
from kinedge.history.database import DATABASE_FILENAME
from kinedge.history.store import HistoryStore
from kinedge.history.writer import MAX_QUEUED_ENTRIES, HistoryWriter


@pytest.fixture(autouse=True)
def shorten_intervals(monkeypatch):
    monkeypatch.setattr(writer_module, "_MIN_WRITE_INTERVAL_SECONDS", 0.02)
    monkeypatch.setattr(writer_module, "_CLOSE_TIMEOUT_SECONDS", 60)


def open_writer(directory, **settings):
    return closing(HistoryWriter(HistoryConfig(directory=str(directory), **settings)))


def read_labels(directory):
    return [entry.label for entry in read_entries(directory)]


def test_expired_entries_are_pruned_and_queued_ones_written_at_close(tmp_path):
    add_entries(tmp_path, make_entry(label="old", time=time.time() - 8 * 86_400))
    with open_writer(tmp_path) as writer:
        writer.put(make_entry(), make_clip())
    assert read_labels(tmp_path) == ["wave"]


def test_unusable_directory_is_reported_until_it_recovers(tmp_path):
    (tmp_path / "disk").write_text("a file in place of the parent directory")
    with open_writer(tmp_path / "disk/history") as writer:
        writer.put(make_entry(), make_clip())
        assert "history" in wait_until(lambda: writer.fault)
        (tmp_path / "disk").unlink()
        wait_until(lambda: writer.fault is None)
    assert read_labels(tmp_path / "disk/history") == ["wave"]


def test_full_disk_is_reported_and_entries_are_written_later(tmp_path, monkeypatch):
    add_entries(tmp_path, make_entry(label="before"))
    connect, is_full = sqlite3.connect, [True]

    def connect_to_full_disk(*arguments, **options):
        connection = connect(*arguments, **options)
        if is_full:  # SQLite raises the limit to the current size, then fails as on a full disk
            connection.execute("PRAGMA max_page_count = 1")
        return connection

    monkeypatch.setattr(sqlite3, "connect", connect_to_full_disk)
    with open_writer(tmp_path) as writer:
        writer.put(make_entry(label="during"), make_clip(150))
        assert "the disk is full" in wait_until(lambda: writer.fault)
        is_full.clear()
        wait_until(lambda: writer.fault is None)
    assert read_labels(tmp_path) == ["before", "during"]


def test_blocked_database_blocks_no_put_and_keeps_newest_entries(tmp_path, monkeypatch):
    monkeypatch.setattr(writer_module, "_STALL_TIMEOUT_SECONDS", 0.05)
    add_entries(tmp_path)
    clip = make_clip(2)
    with closing(sqlite3.connect(tmp_path / DATABASE_FILENAME)) as lock_holder:
        lock_holder.execute("BEGIN EXCLUSIVE")
        with open_writer(tmp_path) as writer:
            assert "not responding" in wait_until(lambda: writer.fault)
            for index in range(500):
                writer.put(make_entry(person=index), clip)
            lock_holder.rollback()
    people = [entry.person for entry in read_entries(tmp_path)]
    assert people == list(range(500 - MAX_QUEUED_ENTRIES, 500))


def test_unreadable_database_is_quarantined(tmp_path):
    (tmp_path / DATABASE_FILENAME).write_bytes(b"not a database" * 100)
    with open_writer(tmp_path) as writer:
        writer.put(make_entry(), make_clip())
    assert read_labels(tmp_path) == ["wave"]
    assert (tmp_path / "history.damaged").read_bytes().startswith(b"not a database")


def test_marks_survive_partial_corruption(tmp_path):
    add_entries(tmp_path, make_entry(label="marked", mark="wrong"), make_entry(label="unmarked"))
    path = tmp_path / DATABASE_FILENAME
    with closing(sqlite3.connect(path)) as connection:
        [[page]] = connection.execute("SELECT rootpage FROM sqlite_schema WHERE name LIKE '%_time'")
    with path.open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"\xff" * 4096)
    with open_writer(tmp_path) as writer:
        writer.put(make_entry(), make_clip())
    entries = read_entries(tmp_path)
    assert [(entry.label, entry.mark) for entry in entries] == [("marked", "wrong"), ("wave", None)]


def test_process_killed_in_transaction_loses_only_that_transaction(tmp_path):
    add_entries(tmp_path, make_entry(label="committed"))
    script = (
        "import os, sqlite3, sys; c = sqlite3.connect(sys.argv[1]);"
        "c.execute('PRAGMA cache_size = 1'); c.execute('DELETE FROM entries');"
        "c.execute('UPDATE clips SET content = zeroblob(1000000)'); os._exit(1)"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path / DATABASE_FILENAME], check=False)
    assert (tmp_path / f"{DATABASE_FILENAME}-journal").exists()
    with open_writer(tmp_path) as writer:
        writer.put(make_entry(), make_clip())
    assert read_labels(tmp_path) == ["committed", "wave"]
    with HistoryStore(tmp_path) as store:
        assert len(store.get_clip(1).times) == 30


def test_marked_entries_beyond_size_limit_are_kept_and_reported(tmp_path):
    add_entries(tmp_path, *[make_entry(mark="right")] * 40)
    with open_writer(tmp_path, max_megabytes=0.1) as writer:
        assert "max_megabytes" in wait_until(lambda: writer.fault)
    assert len(read_entries(tmp_path)) == 40


def test_entry_that_cannot_be_stored_does_not_stop_later_ones(tmp_path, caplog):
    with open_writer(tmp_path) as writer:
        writer.put(make_entry(model="\udcff.kinedge"), make_clip())
        wait_until(lambda: caplog.records)
        writer.put(make_entry(), make_clip())
    assert read_labels(tmp_path) == ["wave"]
