import sqlite3
from contextlib import closing

import pytest
from msgspec.structs import replace

from history_helpers import add_entries, make_clip, make_entry, read_entries
from kinedge.history import store as store_module
from kinedge.history.database import DATABASE_FILENAME
from kinedge.history.store import (
    EntryNotFoundError,
    HistoryError,
    HistoryStore,
    InvalidRequestError,
)


@pytest.fixture
def store(tmp_path):
    add_entries(
        tmp_path,
        make_entry(time=10.0),
        make_entry(time=20.0, kind="near_miss", label="clap", reason="below_threshold"),
        make_entry(time=30.0, kind="fall", label="fall", score=None, threshold=None),
        make_entry(time=40.0),
    )
    with HistoryStore(tmp_path) as store:
        yield store


def list_ids(store, **filters):
    return [entry.id for entry in store.list_entries(**filters)]


@pytest.mark.parametrize("person", [7, "7", "Zoë", 10**25])
def test_entry_round_trips(person, tmp_path):
    entry = make_entry(person=person, label="'; DROP TABLE entries; --")
    add_entries(tmp_path / "a?b#c%", entry)
    assert read_entries(tmp_path / "a?b#c%") == [replace(entry, id=1)]


def test_filters_and_pagination(store):
    assert list_ids(store) == [4, 3, 2, 1]
    assert list_ids(store, since=20, until=30) == [3, 2]
    assert list_ids(store, label="wave") == [4, 1]
    assert list_ids(store, kind="fall") == [3]
    assert list_ids(store, before_id=4, limit=2) == [3, 2]
    assert store.list_labels() == ["clap", "fall", "wave"]


@pytest.mark.parametrize("limit", [0, 1001])
def test_limit_out_of_range_is_rejected(store, limit):
    with pytest.raises(InvalidRequestError, match=f"1 to 1000, got {limit}"):
        store.list_entries(limit=limit)


@pytest.mark.parametrize("entry_id", [5, -1, 10**30])
def test_unknown_id_is_rejected(store, entry_id):
    for method in (store.get_entry, store.get_clip):
        with pytest.raises(EntryNotFoundError, match=f"no entry {entry_id}"):
            method(entry_id)


def test_mark_and_undo_change_revision(store):
    revisions = {store.get_marks_revision()}
    assert store.set_mark(2, "missed") == store.get_entry(2)
    assert store.get_entry(2).mark_label == "clap"
    assert list_ids(store, marked_only=True) == [2]
    revisions.add(store.get_marks_revision())
    store.set_mark(2, None)
    assert store.list_marked_entries() == []
    assert len(revisions | {store.get_marks_revision()}) == 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((1, "missed"), "fired as 'wave'"),
        ((1, "missed", "kick"), "no label 'kick'.*wave, clap"),
        ((1, "wrong", "clap"), "only with the mark `missed`"),
        ((3, "missed"), "is a fall"),
        ((1, "maybe"), "got 'maybe'"),
    ],
)
def test_invalid_mark_is_rejected(store, arguments, message):
    with pytest.raises(InvalidRequestError, match=message):
        store.set_mark(*arguments)
    assert store.list_marked_entries() == []


def test_mark_limit_allows_changing_existing_marks(store, monkeypatch):
    monkeypatch.setattr(store_module, "MAX_MARKED_ENTRIES", 1)
    store.set_mark(1, "wrong")
    with pytest.raises(InvalidRequestError, match="limit"):
        store.set_mark(4, "wrong")
    assert store.set_mark(1, "right").mark == "right"


def test_prune_deletes_expired_entries_except_marked_ones(store):
    store.set_mark(1, "wrong")
    store.prune(min_time=35, max_bytes=10**9)
    assert list_ids(store) == [4, 1]
    with pytest.raises(EntryNotFoundError):
        store.get_clip(2)


def test_prune_shrinks_file_to_max_bytes_and_keeps_newest(store):
    store.set_mark(1, "wrong")
    store.add_entries((make_entry(), make_clip(150, seed)) for seed in range(100))
    store.prune(min_time=0, max_bytes=500_000)
    assert 400_000 < store.path.stat().st_size <= 500_000
    *newest_ids, marked_id = list_ids(store)
    assert (newest_ids, marked_id) == (list(range(104, 104 - len(newest_ids), -1)), 1)


def test_clear_leaves_no_content_and_never_reuses_ids(store):
    store.set_mark(1, "wrong")
    assert store.clear() == 4
    assert b"test.kinedge" not in store.path.read_bytes()
    store.add_entries([(make_entry(), make_clip())])
    assert list_ids(store) == [5]


def test_new_history_is_private(tmp_path):
    add_entries(tmp_path / "history")
    assert (tmp_path / "history").stat().st_mode & 0o777 == 0o700
    assert (tmp_path / "history" / DATABASE_FILENAME).stat().st_mode & 0o777 == 0o600


def test_reading_absent_history_creates_nothing(tmp_path):
    with pytest.raises(HistoryError, match="no history yet"):
        HistoryStore(tmp_path)
    assert list(tmp_path.iterdir()) == []


def test_newer_version_is_rejected_unchanged(store):
    with closing(sqlite3.connect(store.path)) as connection:
        connection.execute("PRAGMA user_version = 2")
    content = store.path.read_bytes()
    with pytest.raises(HistoryError, match="version 2 is newer"):
        HistoryStore(store.path.parent, create=True)
    assert store.path.read_bytes() == content
