import time
from datetime import date, datetime
from datetime import time as time_of_day

import pytest

from history_helpers import make_clip, make_entry
from kinedge import KinedgeError
from kinedge.history.queries import list_newest_entries, parse_time
from kinedge.history.store import HistoryStore


@pytest.mark.parametrize(("text", "seconds"), [("90s", 90), ("1.5h", 5400), ("7 d", 604_800)])
def test_age_is_subtracted_from_now(text, seconds):
    before = time.time()
    assert before - 0.001 <= parse_time(text) + seconds <= time.time() + 0.001


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1800000000.5", 1_800_000_000.5),
        ("2027-01-15T08:00Z", 1_800_000_000),
        ("2027-01-15 09:00+01:00", 1_800_000_000),
        ("2027-01-15", datetime(2027, 1, 15).timestamp()),
        ("20270115", datetime(2027, 1, 15).timestamp()),
    ],
)
def test_absolute_time_is_parsed(text, expected):
    assert parse_time(text) == expected


def test_time_of_day_is_today():
    assert parse_time("9:30") == datetime.combine(date.today(), time_of_day(9, 30)).timestamp()


@pytest.mark.parametrize("text", ["", "soon", "25:00", "9:", "-2h", "nan", "2027-13-01"])
def test_invalid_time_is_rejected(text):
    with pytest.raises(KinedgeError, match="--since must be"):
        parse_time(text)


def test_listing_spans_pages_and_reports_truncation(tmp_path):
    with HistoryStore(tmp_path, create=True) as store:
        store.add_entries([(make_entry(), make_clip(0))] * 1200)
    for limit, first_id, has_more in ((1000, 201, True), (1200, 1, False), (5000, 1, False)):
        entries, is_truncated = list_newest_entries(tmp_path, None, None, limit)
        assert [entry.id for entry in entries] == list(range(first_id, 1201))
        assert is_truncated == has_more
