"""The history as an output: cuts a clip around each decision, and queues it for the writer."""

from collections.abc import Iterator
from math import inf
from typing import NamedTuple, override

import numpy as np

from kinedge.history.config import HistoryConfig
from kinedge.history.entries import FALL_LABEL, Clip, Entry
from kinedge.history.frame_buffer import FrameBuffer
from kinedge.history.writer import HistoryWriter
from kinedge.outputs.base import FrameResult, ModelInfo, Output
from kinedge.recognition.events import Event, NearMiss

_MIN_FRAME_INTERVAL_SECONDS = 0.025  # faster sources are decimated, so the buffer holds 12 s
_PRE_ROLL_SECONDS = 1.0
_MIN_SECONDS_BEFORE_END = 5.0
_POST_ROLL_SECONDS = 1.0
_POST_ROLL_TIMEOUT_SECONDS = 2.0  # on the monotonic clock, for a source that has stopped


class _PendingEntry(NamedTuple):
    """An entry whose post-roll is incomplete. `start`, `end` and `t` are on the source's clock."""

    entry: Entry
    start: float
    end: float
    t: float
    capture_time: float


class HistoryOutput(Output):
    """Stores each action, near miss and fall, with the skeleton and scores of its person."""

    def __init__(self, config: HistoryConfig) -> None:
        self._writer = HistoryWriter(config)
        self._model = ModelInfo("", (), (), {})
        self._frames = FrameBuffer(0)
        self._pending: list[_PendingEntry] = []

    @override
    def set_model(self, model: ModelInfo) -> None:
        if model != self._model:
            self._flush_pending_entries()
            self._frames = FrameBuffer(len(model.labels))
        self._model = model

    @override
    def write(self, result: FrameResult) -> None:
        self.fault = self._writer.fault
        if result.events or result.near_misses or result.fall_changes:
            self._add_pending_entries(result)
        t = -inf
        if frame := result.frame:
            t = frame.t
            interval_seconds = t - self._frames.last_time
            if interval_seconds < 0:  # the clock has restarted
                self._flush_pending_entries()
            if not 0 <= interval_seconds < _MIN_FRAME_INTERVAL_SECONDS:
                self._frames.append(frame, result.people)
        while self._pending and (
            t >= self._pending[0].t + _POST_ROLL_SECONDS
            or result.capture_time >= self._pending[0].capture_time + _POST_ROLL_TIMEOUT_SECONDS
        ):
            self._queue_entry(self._pending.pop(0))

    @override
    def close(self) -> None:
        self._flush_pending_entries()
        self._writer.close()

    def _add_pending_entries(self, result: FrameResult) -> None:
        # A low peak just before an action is the beginning of that action.
        acting_people = {event.person for event in result.events}
        self._pending = [
            pending
            for pending in self._pending
            if pending.entry.reason != "below_threshold"
            or pending.entry.person not in acting_people
        ]
        self._pending += self._build_pending_entries(result)

    def _build_pending_entries(self, result: FrameResult) -> Iterator[_PendingEntry]:
        peaks: list[Event | NearMiss] = [*result.events, *result.near_misses]
        for peak in peaks:
            reason = peak.reason if isinstance(peak, NearMiss) else None
            if reason != "disabled":
                entry = Entry(
                    time=result.unix_time,
                    kind="near_miss" if reason else "action",
                    label=peak.label,
                    score=peak.score,
                    threshold=round(self._model.thresholds[peak.label], 3),
                    person=peak.person,
                    model=self._model.name,
                    reason=reason,
                )
                yield _PendingEntry(entry, peak.start, peak.end, peak.t, result.capture_time)
        for fall in result.fall_changes:
            if fall.state == "fallen":
                entry = Entry(
                    time=result.unix_time,
                    kind="fall",
                    label=FALL_LABEL,
                    person=fall.person,
                    model=self._model.name,
                )
                yield _PendingEntry(entry, fall.since, fall.t, fall.t, result.capture_time)

    def _flush_pending_entries(self) -> None:
        """Queue the pending entries as they are, and discard the buffered frames."""
        for pending in self._pending:
            self._queue_entry(pending)
        self._pending.clear()
        self._frames.clear()

    def _queue_entry(self, pending: _PendingEntry) -> None:
        first_time = min(pending.start - _PRE_ROLL_SECONDS, pending.end - _MIN_SECONDS_BEFORE_END)
        last_time = pending.t + 2 * _POST_ROLL_SECONDS
        times, poses, scores = self._frames.extract_person(
            pending.entry.person, first_time, last_time
        )
        origin = float(times[0]) if len(times) else pending.start
        labels = self._model.labels
        clip = Clip(
            times=(times - origin).astype(np.float32),
            poses=poses,
            labels=labels,
            thresholds=tuple(self._model.thresholds[label] for label in labels),
            scores=scores,
            start=max(pending.start - origin, 0),
            end=max(pending.end - origin, 0),
        )
        self._writer.put(pending.entry, clip)
