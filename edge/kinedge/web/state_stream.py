"""Streams the latest value of each topic to browsers, as server-sent events."""

import asyncio
from collections.abc import AsyncIterator
from time import monotonic

import msgspec
from starlette.requests import Request
from starlette.responses import StreamingResponse

_UPDATE_RATE_HZ = 30


class StateStream:
    """The publisher only replaces a reference, so it never waits for a viewer."""

    def __init__(self) -> None:
        self.viewer_count = 0
        self._values: dict[str, object] = {}

    def publish(self, topic: str, value: object) -> None:
        """Replace the value of `topic`. The server's thread encodes it: don't modify it later."""
        self._values[topic] = value

    def discard(self, topic: str) -> None:
        """Remove the value of `topic`, so that new viewers don't receive it."""
        self._values.pop(topic, None)

    async def handle_request(self, request: Request) -> StreamingResponse:
        """Return an endless stream of every current value, and then of each change."""
        return StreamingResponse(self._generate_events(), media_type="text/event-stream")

    async def _generate_events(self) -> AsyncIterator[bytes]:
        self.viewer_count += 1
        try:
            # Ages use the daemon's monotonic clock, as a board's wall clock may be wrong.
            yield b"retry: 1000\n" + _encode_event("clock", monotonic())
            sent_values: dict[str, object] = {}
            while True:
                values = self._values.copy()
                if events := b"".join(
                    _encode_event(topic, value)
                    for topic, value in values.items()
                    if value is not sent_values.get(topic)
                ):
                    yield events
                sent_values = values
                await asyncio.sleep(1 / _UPDATE_RATE_HZ)
        finally:
            self.viewer_count -= 1


def _encode_event(topic: str, value: object) -> bytes:
    return b"event: %b\ndata: %b\n\n" % (topic.encode(), msgspec.json.encode(value))
