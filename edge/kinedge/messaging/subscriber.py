"""Receiving a device's messages, in a plain loop or under asyncio."""

import logging
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from math import ceil, inf
from pathlib import Path
from time import monotonic
from typing import Self, cast, overload

import zmq

from kinedge.errors import KinedgeError
from kinedge.messaging.connection import Connection
from kinedge.messaging.endpoints import parse_endpoint
from kinedge.messaging.messages import (
    DEFAULT_ENDPOINT,
    MESSAGE_KINDS,
    ActionMessage,
    Message,
    decode_message,
)
from kinedge.messaging.notices import Notice, Resumed, SequenceChecker, Silence, Unreadable

SILENCE_TIMEOUT_SECONDS = 3.0
_MAX_POLL_SECONDS = 0.25


def _log_notice(notice: Notice) -> None:
    logging.getLogger("kinedge").warning("%s", notice)


class Subscriber[Received: Message]:
    """Iterate over it, with `for` or `async for`, to get a device's actions as they happen.

    It connects, and reconnects, whenever the device is reachable.

    Args:
        endpoint: Where the device publishes.
        topics: Topic prefixes, such as `action/wave/` or `presence/`.
        key: A client's key file, from `kinedge keys`.
        on_notice: Called with each gap, silence and restart. The default logs a warning.
    """

    @overload
    def __init__(
        self: Subscriber[ActionMessage],
        endpoint: str = ...,
        *,
        key: str | Path | None = ...,
        on_notice: Callable[[Notice], object] = ...,
    ) -> None: ...

    @overload
    def __init__(
        self: Subscriber[Message],
        endpoint: str = ...,
        *,
        topics: str | Iterable[str],
        key: str | Path | None = ...,
        on_notice: Callable[[Notice], object] = ...,
    ) -> None: ...

    def __init__(
        self,
        endpoint: str = DEFAULT_ENDPOINT,
        *,
        topics: str | Iterable[str] = "action/",
        key: str | Path | None = None,
        on_notice: Callable[[Notice], object] = _log_notice,
    ) -> None:
        self.endpoint = endpoint
        self._topics = tuple(map(_normalize_topic, [topics] if isinstance(topics, str) else topics))
        self._on_notice = on_notice
        self._sequence_checker = SequenceChecker(self._topics)
        # `health/` is the heartbeat that distinguishes an idle device from an unreachable one.
        self._connection = Connection(parse_endpoint(endpoint), (*self._topics, "health/"), key)
        self._silence_deadline = monotonic() + SILENCE_TIMEOUT_SECONDS
        self._is_silent = False

    def receive(self, timeout: float = inf) -> Received | None:
        """Return the next message, or None if none arrives within `timeout` seconds."""
        deadline = monotonic() + timeout
        while (message := self._receive_nowait()) is None and (
            timeout_ms := _get_poll_timeout_ms(deadline)
        ):
            self._connection.socket.poll(timeout_ms)
        return message

    async def receive_async(self, timeout: float = inf) -> Received | None:
        """As `receive`. Canceling it loses no message."""
        from zmq.asyncio import Poller

        poller = Poller()
        poller.register(self._connection.socket, zmq.POLLIN)
        deadline = monotonic() + timeout
        while (message := self._receive_nowait()) is None and (
            timeout_ms := _get_poll_timeout_ms(deadline)
        ):
            await poller.poll(timeout_ms)
        return message

    def close(self) -> None:
        """Close the connection."""
        self._connection.close()

    def __iter__(self) -> Iterator[Received]:
        while not self._connection.socket.closed and (message := self.receive()):
            yield message

    async def __aiter__(self) -> AsyncIterator[Received]:
        while not self._connection.socket.closed and (message := await self.receive_async()):
            yield message

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self.close()

    def _receive_nowait(self) -> Received | None:
        while parts := self._connection.receive_nowait():
            self._set_silent(False)
            message = self._decode_and_check(parts)
            if message and message.topic.startswith(self._topics):
                return cast(Received, message)
        if monotonic() > self._silence_deadline:
            self._connection.reconnect()
            self._set_silent(True)
        return None

    def _decode_and_check(self, parts: list[bytes]) -> Message | None:
        try:
            message = decode_message(parts)
        except ValueError as error:
            self._on_notice(Unreadable(str(error)))
            return None
        for notice in self._sequence_checker.check_message(message) if message else ():
            self._on_notice(notice)
        return message

    def _set_silent(self, is_silent: bool) -> None:
        self._silence_deadline = monotonic() + SILENCE_TIMEOUT_SECONDS
        if is_silent != self._is_silent:
            self._is_silent = is_silent
            self._on_notice((Silence if is_silent else Resumed)(self.endpoint))


def _normalize_topic(topic: str) -> str:
    """Add the trailing slash, so that `action/wave` doesn't match `action/wave_twice/`."""
    if topic and topic.partition("/")[0] not in MESSAGE_KINDS:
        kinds = ", ".join(f"{kind}/" for kind in MESSAGE_KINDS)
        raise KinedgeError(f"{topic!r} is not a topic. Topics start with one of {kinds}")
    return topic and topic.removesuffix("/") + "/"


def _get_poll_timeout_ms(deadline: float) -> int:
    return ceil(1000 * max(0.0, min(deadline - monotonic(), _MAX_POLL_SECONDS)))
