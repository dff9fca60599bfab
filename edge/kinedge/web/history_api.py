"""The history page's JSON API. Every request needs the token from the access link."""

import logging
import secrets
import sys
from collections.abc import Awaitable, Callable
from http import HTTPStatus
from pathlib import Path
from threading import Event, Thread
from time import time
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import asdict, replace
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from kinedge.errors import KinedgeError
from kinedge.history.store import EntryNotFoundError, HistoryStore, InvalidRequestError
from kinedge.recognition.events import NEAR_MISS_DESCRIPTIONS
from kinedge.skeletons.joints import JOINTS
from kinedge.web.access import remove_page_url, write_page_url

_CLOSE_TIMEOUT_SECONDS = 0.5

_log = logging.getLogger("kinedge")

type _EntryId = Annotated[int, Meta(ge=0, le=2**63 - 1)]  # SQLite's integer range


class _EntryQuery(Struct, forbid_unknown_fields=True):
    since: float | None = None
    until: float | None = None
    label: str | None = None
    kind: Literal["action", "near_miss", "fall"] | None = None
    marked_only: bool = False
    before_id: _EntryId | None = None
    limit: Annotated[int, Meta(ge=1)] = 50


class _MarkUpdate(Struct, forbid_unknown_fields=True):
    mark: Literal["right", "wrong", "missed"] | None
    label: str | None = None


type _Handler = Callable[[HistoryStore, Request, bytes], object]


class HistoryApi:
    """Serves the history in `directory`, for the pages at `base_url`.

    The token is sent in a header, because a cookie would also go to other users' servers on other
    loopback ports. It is new at each start, so one captured while the port was free is useless.
    """

    def __init__(self, directory: Path, base_url: str) -> None:
        self._directory = directory
        self._token = secrets.token_urlsafe(24)
        self.routes = [
            Route(f"/history/{path}", self._create_endpoint(handler), methods=[method])
            for method, path, handler in (
                ("GET", "metadata", _get_metadata),
                ("GET", "entries", _list_entries),
                ("GET", "entries/{id}/clip", _get_clip),
                ("PUT", "entries/{id}/mark", _set_mark),
            )
        ]
        url = f"{base_url}history#token={self._token}"
        if sys.stderr.isatty():  # A journal or a log file may be readable by other users.
            _log.info("The history page is at %s", url)
        else:
            _log.info("`kinedge history url` prints the link to the history page")
        self._closed = Event()
        self._thread = Thread(target=self._publish_url, args=(url,), name="page link", daemon=True)
        self._thread.start()

    def close(self) -> None:
        """Remove the stored access link."""
        self._closed.set()
        self._thread.join(_CLOSE_TIMEOUT_SECONDS)

    def _publish_url(self, url: str) -> None:
        """Keep `url` on disk until `close`. This has a thread, as a disk can stall."""
        try:
            write_page_url(self._directory, url)
        except KinedgeError as error:
            _log.warning("The history page is unavailable until a restart: %s", error)
            return
        self._closed.wait()
        remove_page_url(self._directory, url)

    def _create_endpoint(self, handler: _Handler) -> Callable[[Request], Awaitable[Response]]:
        async def handle_request(request: Request) -> Response:
            credentials = request.headers.get("Authorization", "").encode()
            if not secrets.compare_digest(credentials, f"Bearer {self._token}".encode()):
                return PlainTextResponse(
                    "The access token is missing or expired. Run: kinedge history url",
                    HTTPStatus.UNAUTHORIZED,
                    {"WWW-Authenticate": "Bearer"},
                )
            return await run_in_threadpool(
                self._run_handler, handler, request, await request.body()
            )

        return handle_request

    def _run_handler(self, handler: _Handler, request: Request, body: bytes) -> Response:
        try:
            with HistoryStore(self._directory) as store:
                content = msgspec.json.encode(handler(store, request, body))
        except (msgspec.DecodeError, UnicodeDecodeError, InvalidRequestError) as error:
            return PlainTextResponse(str(error), HTTPStatus.BAD_REQUEST)
        except EntryNotFoundError as error:
            return PlainTextResponse(str(error), HTTPStatus.NOT_FOUND)
        except KinedgeError as error:
            return PlainTextResponse(str(error), HTTPStatus.SERVICE_UNAVAILABLE)
        return Response(content, media_type="application/json")


async def reject_request(request: Request) -> Response:
    """The endpoint for the whole API while the history is off."""
    return PlainTextResponse("The history is off.", HTTPStatus.NOT_IMPLEMENTED)


def _get_metadata(store: HistoryStore, request: Request, body: bytes) -> object:
    return {"labels": store.list_labels(), "reasons": NEAR_MISS_DESCRIPTIONS, "now": time()}


def _list_entries(store: HistoryStore, request: Request, body: bytes) -> object:
    query = msgspec.convert(dict(request.query_params), _EntryQuery, strict=False)
    # A 64-bit person id would lose digits as a JavaScript number.
    return [
        replace(entry, person=str(entry.person)) for entry in store.list_entries(**asdict(query))
    ]


def _get_clip(store: HistoryStore, request: Request, body: bytes) -> object:
    clip = store.get_clip(_parse_entry_id(request))
    # NaN, for an unseen joint, is encoded as null.
    times, poses, scores = (
        array.astype(float).round(3).tolist() for array in (clip.times, clip.poses, clip.scores.T)
    )
    return {
        "times": times,
        "joints": JOINTS,
        "poses": poses,
        "start": clip.start,
        "end": clip.end,
        "series": [
            {"label": label, "threshold": threshold, "scores": label_scores}
            for label, threshold, label_scores in zip(
                clip.labels, clip.thresholds, scores, strict=True
            )
        ],
    }


def _set_mark(store: HistoryStore, request: Request, body: bytes) -> object:
    update = msgspec.json.decode(body, type=_MarkUpdate)
    return store.set_mark(_parse_entry_id(request), update.mark, update.label)


def _parse_entry_id(request: Request) -> int:
    entry_id: int = msgspec.convert(request.path_params["id"], _EntryId, strict=False)
    return entry_id
