"""The receiving end of a ZeroMQ subscription."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

import zmq

from kinedge.errors import KinedgeError
from kinedge.messaging.endpoints import Endpoint
from kinedge.messaging.keys import read_client_key


class Connection:
    """A SUB socket with its own context.

    Args:
        endpoint: The publisher to connect to.
        topics: Topic prefixes to subscribe to.
        key_path: A client's key file, or None for an unencrypted connection.
        socket_options: ZeroMQ options to set before connecting.
    """

    def __init__(
        self,
        endpoint: Endpoint,
        topics: Iterable[str],
        key_path: str | Path | None,
        socket_options: Mapping[int, int] | None = None,
    ) -> None:
        key = None if key_path is None else read_client_key(Path(key_path))
        self._address = endpoint.address
        self._context = zmq.Context()
        self.socket = self._context.socket(zmq.SUB)
        self.socket.ipv6 = endpoint.is_ipv6
        self.socket.linger = 0
        for option, value in (socket_options or {}).items():
            self.socket.set(option, value)
        for topic in topics:
            self.socket.subscribe(topic)
        try:
            if key:
                self.socket.curve_publickey = key.public.encode()
                self.socket.curve_secretkey = key.secret.encode()
                self.socket.curve_serverkey = key.device.encode()
            self.socket.connect(self._address)
        except zmq.ZMQError as error:
            self.close()
            raise KinedgeError(
                f"Can't connect to {self._address}: {zmq.strerror(error.errno or zmq.EINVAL)}. "
                "Give the address and port of the machine that publishes."
            ) from error

    def receive_nowait(self) -> list[bytes] | None:
        """Return the parts of the next queued message, or None if the queue is empty."""
        try:
            return self.socket.recv_multipart(zmq.NOBLOCK)
        except zmq.Again:
            return None

    def reconnect(self) -> None:
        """Drop the connection and open a new one.

        ZeroMQ reconnects by itself after a clean disconnect, but not after a rejected key, an
        oversized message, or a peer that disappeared without closing the connection.
        """
        with suppress(zmq.ZMQError):
            self.socket.disconnect(self._address)
        self.socket.connect(self._address)

    def close(self) -> None:
        """Close the socket, discarding queued messages."""
        self._context.destroy(linger=0)
