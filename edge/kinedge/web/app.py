"""The ASGI application: static pages, and an API that only those pages may call."""

import asyncio
from collections.abc import Sequence
from http import HTTPStatus
from pathlib import Path
from time import monotonic

from starlette.applications import Starlette
from starlette.datastructures import Headers, MutableHeaders
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.responses import PlainTextResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_MAX_REQUESTS_PER_SECOND = 100
_MAX_BODY_BYTES = 4096
_STATIC_DIRECTORY = Path(__file__).parent / "static"
_PAGE_PATHS = {"live.html": "/", "history.html": "/history"}
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
# A site that rebinds its own name to 127.0.0.1 still sends that name as the host.
_LOOPBACK_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
_SECURITY_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def create_app(api_routes: Sequence[BaseRoute]) -> Starlette:
    """Return an application that serves the pages, and `api_routes` under /api."""
    files = (path for path in _STATIC_DIRECTORY.iterdir() if path.suffix in _MEDIA_TYPES)
    return Starlette(
        routes=[
            *map(_create_static_route, files),
            Mount("/api", routes=api_routes, middleware=[Middleware(_require_same_origin)]),
        ],
        middleware=[
            Middleware(_limit_request_rate),
            Middleware(_add_security_headers),
            Middleware(TrustedHostMiddleware, _LOOPBACK_HOSTS),
        ],
        max_body_size=_MAX_BODY_BYTES,
    )


def _create_static_route(path: Path) -> Route:
    # Read now, so that the pages keep matching this process while an upgrade replaces the files.
    response = Response(path.read_bytes(), media_type=_MEDIA_TYPES[path.suffix])
    return Route(_PAGE_PATHS.get(path.name, f"/{path.name}"), response, methods=["GET"])


def _limit_request_rate(app: ASGIApp) -> ASGIApp:
    """Queue requests, so that a flood can't take the interpreter lock from recognition."""
    start_time = 0.0

    async def handle_request(scope: Scope, receive: Receive, send: Send) -> None:
        nonlocal start_time
        start_time = max(start_time + 1 / _MAX_REQUESTS_PER_SECOND, monotonic())
        await asyncio.sleep(start_time - monotonic())
        await app(scope, receive, send)

    return handle_request


def _add_security_headers(app: ASGIApp) -> ASGIApp:
    async def handle_request(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_SECURITY_HEADERS)
            await send(message)

        await app(scope, receive, send_with_headers)

    return handle_request


def _require_same_origin(app: ASGIApp) -> ASGIApp:
    forbidden_response = PlainTextResponse(
        "Only kinedge's own pages may call this.", HTTPStatus.FORBIDDEN
    )

    async def handle_request(scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        own_origin = f"http://{headers['Host']}"
        is_own_origin = headers.get("Origin", own_origin) == own_origin
        is_own_site = headers.get("Sec-Fetch-Site", "none") in ("same-origin", "none")
        await (app if is_own_origin and is_own_site else forbidden_response)(scope, receive, send)

    return handle_request
