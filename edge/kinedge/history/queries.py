"""The queries behind `kinedge history`."""

import re
from datetime import date, datetime, time
from pathlib import Path

from kinedge.errors import KinedgeError
from kinedge.history.entries import Entry
from kinedge.history.store import MAX_QUERY_ENTRIES, HistoryStore

_SECONDS_PER_UNIT = {"s": 1, "m": 60, "h": 3600, "d": 86_400}
_NUMBER = r"\d+(?:\.\d+)?"


def parse_time(text: str) -> float:
    """Return the Unix time of an age (`2h`), a time today (`15:00`), an ISO 8601 date or time,
    or a Unix time. Times without an offset are local."""
    text = text.strip()
    if age := re.fullmatch(rf"({_NUMBER}) ?([smhd])", text):
        return datetime.now().timestamp() - float(age[1]) * _SECONDS_PER_UNIT[age[2]]
    try:
        if re.match(r"\d\d?:", text):
            time_of_day = time.fromisoformat(text if text[2] == ":" else f"0{text}")
            return datetime.combine(date.today(), time_of_day).timestamp()
        if re.fullmatch(_NUMBER, text) and len(text) != len("YYYYMMDD"):
            return float(text)
        return datetime.fromisoformat(text).timestamp()
    except (ValueError, IndexError, OverflowError) as error:
        raise KinedgeError(
            "--since must be an age (30m, 2h, 7d), a time today (15:00), a date "
            f"(2027-01-31 or 2027-01-31T15:00) or a Unix time, got {text!r}."
        ) from error


def list_newest_entries(
    directory: Path, since: float | None, label: str | None, limit: int
) -> tuple[list[Entry], bool]:
    """Return the newest `limit` matching entries, oldest first, and whether more match."""
    entries: list[Entry] = []
    with HistoryStore(directory) as store:
        while len(entries) <= limit:
            before_id = entries[-1].id if entries else None
            page_size = min(limit + 1 - len(entries), MAX_QUERY_ENTRIES)
            page = store.list_entries(since, label=label, before_id=before_id, limit=page_size)
            entries += page
            if len(page) < page_size:
                break
    return entries[:limit][::-1], len(entries) > limit
