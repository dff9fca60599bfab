"""Parsing ZeroMQ endpoints, and telling local ones from those exposed to the network."""

import re
from ipaddress import ip_address
from typing import NamedTuple

from kinedge.errors import KinedgeError

_TCP_PATTERN = re.compile(
    r"tcp://(?P<host>\[[0-9A-Fa-f:.]+\]|[\w.*-]+):(?P<port>\*|\d{1,5})", re.ASCII
)
_IPC_PATTERN = re.compile(r"ipc://[^\0]+")
_MAX_PORT = 65535


class Endpoint(NamedTuple):
    address: str
    """The normalized address to pass to ZeroMQ."""
    is_local: bool
    resource: int | str | None
    """The port or path that a bound socket occupies. None for an ephemeral port."""

    @property
    def is_ipv6(self) -> bool:
        return self.address.startswith("tcp://[")

    def require_protection(self, is_protected: bool, key_setting: str) -> None:
        """Raise KinedgeError for a network endpoint, unless `is_protected` by keys or consent.

        `key_setting` is the config key that the error tells the user to set.
        """
        if not (self.is_local or is_protected):
            raise KinedgeError(
                f"{self.address} reaches beyond this machine, with no keys. Create them with "
                f"`kinedge keys` and set `{key_setting}` in the config, or set `insecure = true` "
                "to trust everyone on the network."
            )


def parse_endpoint(text: str) -> Endpoint:
    """Parse `tcp://HOST:PORT` or `ipc://PATH`, or raise KinedgeError."""
    if _IPC_PATTERN.fullmatch(text):
        return Endpoint(text, is_local=True, resource=text)
    match = _TCP_PATTERN.fullmatch(text)
    port = int(match["port"].replace("*", "0")) if match else 0
    if not match or port > _MAX_PORT:
        raise KinedgeError(
            f"{text!r} is not an endpoint. Write it like tcp://127.0.0.1:5556, with a port up to "
            f"{_MAX_PORT}, or like ipc:///run/kinedge/labels."
        )
    # ZeroMQ does not resolve host names when it binds.
    host = "127.0.0.1" if match["host"].lower() == "localhost" else match["host"]
    return Endpoint(f"tcp://{host}:{match['port']}", is_loopback(host), port or None)


def is_loopback(host: str) -> bool:
    """Return whether `host` is `localhost` or a loopback address. Names are not resolved."""
    try:
        return ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"
