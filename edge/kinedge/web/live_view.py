"""The output that feeds the live view, and owns the server of both pages."""

import logging
from collections import deque
from pathlib import Path
from typing import Literal, override

from msgspec import Struct
from starlette.routing import BaseRoute, Route

from kinedge.messaging.messages import HealthMessage
from kinedge.outputs.base import FrameResult, ModelInfo, Output
from kinedge.recognition.events import NEAR_MISS_DESCRIPTIONS
from kinedge.skeletons.frames import PersonId
from kinedge.web.app import create_app
from kinedge.web.history_api import HistoryApi, reject_request
from kinedge.web.scene import SceneTracker
from kinedge.web.server import WebServer
from kinedge.web.state_stream import StateStream

MAX_RECENT_ENTRIES = 30
"""For events, and separately for near misses, so that those can't displace an event."""

_log = logging.getLogger("kinedge")


class _RecentEntry(Struct, frozen=True):
    kind: Literal["action", "near_miss", "fall"]
    time: float
    """On the monotonic clock."""
    person: str
    color_index: int
    label: str
    score: float | None = None
    suppression_reason: str | None = None


class LiveView(Output):
    """Serves the pages on 127.0.0.1.

    Args:
        port: The TCP port, or 0 for any free one.
        history_directory: Where the history is stored, or None if it is off.
    """

    has_preview = True

    def __init__(self, port: int, history_directory: Path | None = None) -> None:
        self._server = WebServer(port)
        self.url = self._server.url
        self._stream = StateStream()
        self._scene = SceneTracker()
        self._events: deque[_RecentEntry] = deque(maxlen=MAX_RECENT_ENTRIES)
        self._near_misses: deque[_RecentEntry] = deque(maxlen=MAX_RECENT_ENTRIES)
        self._stream.publish("recent", [])
        _log.info("The live view is at %s", self.url)
        routes: list[BaseRoute] = [Route("/live", self._stream.handle_request)]
        self._history_api = HistoryApi(history_directory, self.url) if history_directory else None
        if self._history_api:
            routes += self._history_api.routes
        else:
            routes.append(Route("/history/{path:path}", reject_request, methods=["GET", "PUT"]))
        self._server.start(create_app(routes))

    @override
    def set_model(self, model: ModelInfo) -> None:
        self._scene.set_model(model)
        self._stream.discard("scene")
        # Pairs, because JavaScript reorders an object's keys if they look like numbers.
        self._stream.publish(
            "thresholds", [(name, model.thresholds[name]) for name in model.labels]
        )

    @override
    def write(self, result: FrameResult) -> None:
        self._scene.update(result)
        if result.events or result.near_misses or result.fall_changes:
            self._publish_recent_entries(result)
        for message in result.messages:
            if isinstance(message, HealthMessage):
                status = {"remedy": result.source_remedy, "is_tracking": result.is_tracking}
                self._stream.publish("health", {"health": message, **status})
        if not self._stream.viewer_count:
            self._stream.discard("scene")
        elif not result.skip_preview:
            falls = [{"person": str(fall.person), "state": fall.state} for fall in result.falls]
            self._stream.publish(
                "scene", {"people": self._scene.build_views(result), "falls": falls}
            )

    @override
    def close(self) -> None:
        self._server.close()
        if self._history_api:
            self._history_api.close()

    def _publish_recent_entries(self, result: FrameResult) -> None:
        def get_origin(person: PersonId) -> tuple[float, str, int]:
            return result.capture_time, str(person), self._scene.get_color_index(person)

        for event in result.events:
            self._events.append(
                _RecentEntry("action", *get_origin(event.person), event.label, event.score)
            )
        for fall in result.fall_changes:
            self._events.append(_RecentEntry("fall", *get_origin(fall.person), fall.state))
        for miss in result.near_misses:
            reason = NEAR_MISS_DESCRIPTIONS[miss.reason]
            self._near_misses.append(
                _RecentEntry("near_miss", *get_origin(miss.person), miss.label, miss.score, reason)
            )
        entries = sorted((*self._near_misses, *self._events), key=lambda entry: entry.time)
        self._stream.publish("recent", entries[::-1])
