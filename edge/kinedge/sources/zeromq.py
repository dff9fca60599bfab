"""Skeletons from another tracker, over ZeroMQ."""

from collections import deque
from math import ceil, inf
from time import monotonic
from typing import override

import zmq

from kinedge.messaging.connection import Connection
from kinedge.messaging.endpoints import Endpoint
from kinedge.sources.base import Source, TimestampedFrame
from kinedge.sources.skeleton_stream import (
    MAX_PEOPLE,
    FrameAssembler,
    InvalidMessageError,
    StreamValidator,
    parse_skeleton_message,
)

_SOCKET_OPTIONS: dict[int, int] = {
    # ZeroMQ disconnects on a larger message without reading it, which bounds memory.
    zmq.MAXMSGSIZE: 1024 * 1024,
    zmq.RCVHWM: 64,
}
_MAX_DRAIN_SECONDS = 0.02
# Two frames, if each person has a message of their own, so that one of them is complete.
_MAX_PARSED_MESSAGES = 2 * MAX_PEOPLE
_FAULT_HOLD_SECONDS = 2.0
_IDLE_RECONNECT_SECONDS = 3.0
_MIN_RECONNECT_INTERVAL_SECONDS = 0.05


class ZeroMQSource(Source):
    """Subscribes to `skeleton/` at `endpoint`, with the client's key file `key_path` if given."""

    def __init__(self, endpoint: Endpoint, key_path: str | None = None) -> None:
        self._connection = Connection(endpoint, ["skeleton/"], key_path, _SOCKET_OPTIONS)
        self._disconnects = self._connection.socket.get_monitor_socket(zmq.EVENT_DISCONNECTED)
        self._poller = zmq.Poller()
        self._poller.register(self._connection.socket, zmq.POLLIN)
        self._poller.register(self._disconnects, zmq.POLLIN)
        self._connect_time = monotonic()
        self._reconnect_time = self._connect_time + _IDLE_RECONNECT_SECONDS
        self._last_drain_time: float | None = None
        self._fault_time = -inf
        self._assembler = FrameAssembler()
        self._validator = StreamValidator()

    @override
    def read(self, timeout_seconds: float) -> TimestampedFrame | None:
        deadline = monotonic() + timeout_seconds
        # A message that is already queued may have arrived at any time since the last drain.
        capture = self._read_newest(self._last_drain_time or monotonic())
        while capture is None and (now := monotonic()) < deadline:
            wake_time = min(deadline, self._reconnect_time, self._assembler.deadline)
            self._poller.poll(ceil(1000 * max(0.0, wake_time - now)))
            capture = self._read_newest(monotonic())
            if capture is None:
                self._reconnect_if_needed()
        if monotonic() > self._fault_time + _FAULT_HOLD_SECONDS:
            self.fault = None
        return capture

    @override
    def close(self) -> None:
        self._connection.socket.disable_monitor()
        self._connection.close()

    def _read_newest(self, arrival_time: float) -> TimestampedFrame | None:
        for parts in self._drain_socket():
            try:
                frame = parse_skeleton_message(parts)
            except InvalidMessageError as error:
                self._set_fault(f"bad skeleton message: {error}")
                self.dropped_frame_count += 1
            else:
                self._assembler.add_message(TimestampedFrame(frame, arrival_time))
                if fault := self._validator.check_message(frame):
                    self._set_fault(f"unusable skeletons: {fault}")
        captures = self._assembler.pop_frames(monotonic())
        self.dropped_frame_count += len(captures[:-1])
        return captures[-1] if captures else None

    def _drain_socket(self) -> deque[list[bytes]]:
        """Return the newest of the queued messages."""
        newest: deque[list[bytes]] = deque(maxlen=_MAX_PARSED_MESSAGES)
        deadline = monotonic() + _MAX_DRAIN_SECONDS
        while monotonic() < deadline and (parts := self._connection.receive_nowait()):
            self.dropped_frame_count += len(newest) == newest.maxlen
            newest.append(parts)
        self._last_drain_time = monotonic()
        if newest:
            self._reconnect_time = self._last_drain_time + _IDLE_RECONNECT_SECONDS
        return newest

    def _reconnect_if_needed(self) -> None:
        while self._disconnects.poll(0):
            self._disconnects.recv_multipart()
            self._reconnect_time = self._connect_time + _MIN_RECONNECT_INTERVAL_SECONDS
        if monotonic() >= self._reconnect_time:
            self._connection.reconnect()
            self._connect_time = monotonic()
            self._reconnect_time = self._connect_time + _IDLE_RECONNECT_SECONDS

    def _set_fault(self, fault: str) -> None:
        self.fault, self._fault_time = fault, monotonic()
