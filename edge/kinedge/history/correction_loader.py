"""Turns the history's marks into corrections, and follows their changes."""

import threading
from contextlib import suppress
from pathlib import Path

from kinedge.history.database import CorruptHistoryError, HistoryError, MissingHistoryError
from kinedge.history.entries import Clip, Entry
from kinedge.history.store import EntryNotFoundError, HistoryStore
from kinedge.recognition.corrections import NO_CORRECTIONS, Correction, CorrectionSet
from kinedge.recognition.motion_matching import RATE_HZ, MotionTemplate, build_template
from kinedge.skeletons.joints import CORE_JOINTS
from kinedge.skeletons.resampling import split_track_segments, to_microseconds

_POLL_INTERVAL_SECONDS = 0.25
_DISK_TIMEOUT_SECONDS = 2.0

type _Templates = dict[tuple[int, float], MotionTemplate | None]
"""By entry id and time, since ids start again in a database that has been replaced."""


def load_corrections(directory: Path | str) -> CorrectionSet:
    """Return the corrections that the marks in the history at `directory` make."""
    with HistoryStore(directory) as store:
        return _read_corrections(store, {})[0]


def build_correction(entry: Entry, clip: Clip) -> Correction | None:
    """Return the correction that a marked `entry` makes, if any."""
    return _make_correction(entry, _build_clip_template(clip))


class CorrectionLoader:
    """Keeps `corrections` up to date with the history in `directory`, on a thread of its own.

    While the history can't be read, the latest corrections stay in force.
    """

    def __init__(self, directory: Path | str) -> None:
        self.corrections = NO_CORRECTIONS
        self._directory = directory
        self._revision: int | None = None
        self._templates: _Templates = {}
        self._has_polled = threading.Event()
        self._is_closing = threading.Event()
        self._thread = threading.Thread(
            target=self._poll_until_closed, name="correction loader", daemon=True
        )
        self._thread.start()
        self._has_polled.wait(_DISK_TIMEOUT_SECONDS)

    def close(self) -> None:
        """Stop polling. `corrections` keeps its last value."""
        self._is_closing.set()
        self._thread.join(_DISK_TIMEOUT_SECONDS)

    def _poll_until_closed(self) -> None:
        while True:
            with suppress(HistoryError):  # the writer reports the history's faults
                self._update_corrections()
            self._has_polled.set()
            if self._is_closing.wait(_POLL_INTERVAL_SECONDS):
                return

    def _update_corrections(self) -> None:
        try:
            with HistoryStore(self._directory) as store:
                if (revision := store.get_marks_revision()) != self._revision:
                    self.corrections, self._templates = _read_corrections(store, self._templates)
                    self._revision = revision
        except MissingHistoryError:
            self.corrections, self._templates, self._revision = NO_CORRECTIONS, {}, None


def _read_corrections(store: HistoryStore, cache: _Templates) -> tuple[CorrectionSet, _Templates]:
    """Return the corrections, and their templates as the `cache` of the next call."""
    templates: _Templates = {}
    corrections = []
    for entry in store.list_marked_entries():
        key = entry.id, entry.time
        with suppress(CorruptHistoryError, EntryNotFoundError):
            templates[key] = cache.get(key) or _build_clip_template(store.get_clip(entry.id))
            if correction := _make_correction(entry, templates[key]):
                corrections.append(correction)
    return CorrectionSet(corrections), templates


def _make_correction(entry: Entry, template: MotionTemplate | None) -> Correction | None:
    if template is None or entry.true_label is None:
        return None
    # Approving a low score is no reason to suppress similar motion that scores high.
    if entry.mark == "right" and entry.reason not in (None, "corrected"):
        return None
    return Correction(template, entry.true_label, entry.mark == "missed")


def _build_clip_template(clip: Clip) -> MotionTemplate | None:
    """Return the template of the track segment in which the motion ends, if anyone is seen."""
    end_us = to_microseconds(clip.end)
    segments = split_track_segments(
        clip.crop(0, float("inf")), RATE_HZ, CORE_JOINTS, corrects_faults=True
    )
    earlier_segments = [poses for _, poses in segments if poses[0].time <= end_us]
    if not earlier_segments:
        return None
    poses = earlier_segments[-1]
    end_index = min(range(len(poses)), key=lambda index: abs(poses[index].time - end_us))
    return build_template(poses, end_index)
