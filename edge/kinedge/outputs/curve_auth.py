"""CURVE encryption for a socket, with authentication against the device's key directory."""

from pathlib import Path

import zmq
from zmq.auth.thread import ThreadAuthenticator

from kinedge.errors import KinedgeError
from kinedge.messaging.keys import read_authorized_clients, read_device_key

_ZAP_DOMAIN = "kinedge"


class CurveAuthenticator:
    """Makes the unbound `socket` a CURVE server for the clients in `key_directory`."""

    def __init__(self, socket: zmq.Socket[bytes], key_directory: Path) -> None:
        self._key_directory = key_directory
        self._device_key = read_device_key(key_directory)
        self._authenticated_clients: frozenset[str] = frozenset()
        try:
            socket.curve_secretkey = self._device_key.secret.encode()
        except zmq.ZMQError as error:
            raise KinedgeError(
                f"{key_directory}: its device.key is damaged. Create new keys."
            ) from error
        socket.curve_server = True
        # Without both of these, CURVE encrypts but accepts any client.
        socket.zap_domain = _ZAP_DOMAIN.encode()
        socket.set(zmq.ZAP_ENFORCE_DOMAIN, 1)
        self._authenticator = ThreadAuthenticator(socket.context)
        self._authenticator.start()
        self._authenticator.configure_curve_callback(_ZAP_DOMAIN, self)

    @property
    def has_revoked_keys(self) -> bool:
        """Whether a client that may still be connected would now be rejected."""
        revoked = self._authenticated_clients - read_authorized_clients(self._key_directory)
        return bool(revoked) or read_device_key(self._key_directory) != self._device_key

    def callback(self, domain: str, public_key: bytes) -> bool:
        """pyzmq calls this on its own thread at each handshake, so a new client needs no reload."""
        is_authorized = public_key.decode() in read_authorized_clients(self._key_directory)
        if is_authorized:
            self._authenticated_clients |= {public_key.decode()}
        return is_authorized

    def close(self) -> None:
        """Stop the authentication thread."""
        self._authenticator.stop()
