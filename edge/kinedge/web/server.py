"""Uvicorn on loopback, in a thread, with limits that protect the daemon from its clients."""

import asyncio
import socket
from threading import Thread

import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.h11_impl import H11Protocol

from kinedge.errors import KinedgeError

MAX_CONNECTIONS = 32
CLIENT_TIMEOUT_SECONDS = 5

_SEND_BUFFER_BYTES = 16384  # Small, so that a slow viewer skips frames instead of lagging.
_SHUTDOWN_TIMEOUT_SECONDS = 1


class WebServer:
    """Binds 127.0.0.1:`port` at once, and serves from `start`. Port 0 is any free port."""

    def __init__(self, port: int) -> None:
        try:
            self._socket = socket.create_server(("127.0.0.1", port))
        except OSError as error:
            raise KinedgeError(
                f"The live view can't listen on port {port}: {error.strerror}. "
                "Choose another with --view-port, or view_port in the configuration."
            ) from error
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SEND_BUFFER_BYTES)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.url = f"http://127.0.0.1:{self._socket.getsockname()[1]}/"

    def start(self, app: ASGIApp) -> None:
        """Serve `app` on a new thread."""
        config = uvicorn.Config(
            app,
            loop="asyncio",
            http=_LimitedProtocol,
            ws="none",
            lifespan="off",
            log_config=None,
            log_level="error",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=CLIENT_TIMEOUT_SECONDS,
        )
        self._server = uvicorn.Server(config)
        self._thread = Thread(
            target=self._server.run, args=([self._socket],), name="web server", daemon=True
        )
        self._thread.start()

    def close(self) -> None:
        """Drop all connections, and release the port."""
        self._server.should_exit = True
        self._thread.join(_SHUTDOWN_TIMEOUT_SECONDS)


class _LimitedProtocol(H11Protocol):
    """Drops excess and stalled connections, which Uvicorn would keep open indefinitely."""

    _timeout: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        transport.set_write_buffer_limits(high=_SEND_BUFFER_BYTES)
        self._start_timeout()
        if len(self.connections) > MAX_CONNECTIONS:
            transport.abort()

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        if self.cycle is not None and not self.cycle.response_complete:
            self._cancel_timeout()
        elif self._timeout is None:  # The request's headers are incomplete.
            self._start_timeout()

    def pause_writing(self) -> None:
        super().pause_writing()
        self._start_timeout()

    def resume_writing(self) -> None:
        super().resume_writing()
        self._cancel_timeout()

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._cancel_timeout()

    def shutdown(self) -> None:
        self.transport.abort()  # A graceful shutdown would wait for event streams to end.

    def _start_timeout(self) -> None:
        self._cancel_timeout()
        self._timeout = self.loop.call_later(CLIENT_TIMEOUT_SECONDS, self.transport.abort)

    def _cancel_timeout(self) -> None:
        if self._timeout:
            self._timeout.cancel()
        self._timeout = None
