"""Publishing on ZeroMQ sockets."""

import socket
from pathlib import Path
from typing import override

import zmq

from kinedge.errors import KinedgeError
from kinedge.messaging.endpoints import Endpoint
from kinedge.messaging.messages import (
    MESSAGE_KINDS,
    Message,
    PersonJoints,
    Point,
    SkeletonMessage,
    encode_message,
)
from kinedge.outputs.base import FrameResult, Output
from kinedge.skeletons.frames import Frame, Pose, compute_visibility_mask
from kinedge.skeletons.joints import JOINTS

LIVE_BACKLOG = 1000
UNLIMITED_BACKLOG = 0
SKELETON_BACKLOG = 30

_MAX_SUBSCRIPTION_BYTES = 4096


class BindError(KinedgeError):
    """A failure to bind. It may be transient: a port is freed, or an interface comes up."""


class ZeroMQOutput(Output):
    """Publishes every message except skeletons.

    Args:
        endpoint: Where to bind.
        key_directory: The device's keys, or None to publish unencrypted.
        backlog: The most messages queued for a slow subscriber, which then misses the newest.
    """

    _kinds = frozenset(MESSAGE_KINDS) - {"skeleton"}
    _linger_ms = 750

    def __init__(self, endpoint: Endpoint, key_directory: Path | None, backlog: int) -> None:
        self._context = zmq.Context()
        # Unlike PUB, XPUB reports subscriptions.
        self._socket = self._context.socket(zmq.XPUB)
        self._socket.sndhwm = backlog
        self._socket.maxmsgsize = _MAX_SUBSCRIPTION_BYTES
        self._socket.ipv6 = endpoint.is_ipv6
        self._authenticator = None
        try:
            if key_directory:
                from kinedge.outputs.curve_auth import CurveAuthenticator

                self._authenticator = CurveAuthenticator(self._socket, key_directory)
            _bind_socket(self._socket, endpoint.address)
        except KinedgeError:
            self.close()
            raise
        self.endpoint = self._socket.get_string(zmq.LAST_ENDPOINT)

    @property
    @override
    def needs_reopen(self) -> bool:
        return self._authenticator is not None and self._authenticator.has_revoked_keys

    @override
    def write(self, result: FrameResult) -> None:
        for message in result.messages:
            if message.kind in self._kinds:
                self.send_message(message)

    def send_message(self, message: Message) -> None:
        """Publish `message` as its topic and JSON body, without blocking."""
        topic, body = encode_message(message)
        self._socket.send(topic, zmq.SNDMORE)
        self._socket.send(body)
        if message.kind == "health":
            self.poll_subscriptions(0)  # Unread subscription messages would accumulate.

    def poll_subscriptions(self, timeout_seconds: float) -> bool:
        """Return whether a subscription was added or removed, waiting up to `timeout_seconds`."""
        has_changed = False
        while self._socket.poll(0 if has_changed else round(1000 * timeout_seconds)):
            self._socket.recv()
            has_changed = True
        return has_changed

    @override
    def close(self) -> None:
        self._socket.close(self._linger_ms)
        if self._authenticator:
            self._authenticator.close()
        self._context.term()


class SkeletonOutput(ZeroMQOutput):
    """Publishes skeletons, and health so that its subscribers have a heartbeat."""

    has_preview = True
    _kinds = frozenset({"skeleton", "health"})
    _linger_ms = 50


def build_skeleton_message(frame: Frame) -> SkeletonMessage:
    """Return the visible joints of everyone in `frame`, with an empty envelope."""
    people = [
        PersonJoints(person, {**get_visible_joints(pose)}) for person, pose in frame.people.items()
    ]
    return SkeletonMessage(frame.t, people)


def get_visible_joints(pose: Pose) -> dict[str, Point]:
    """Return the visible joints of `pose` by name, in meters, rounded to 0.1 mm."""
    points = pose.astype(float).round(4).tolist()
    visibility_mask = compute_visibility_mask(pose).tolist()
    return {
        name: tuple(point)
        for name, point, is_visible in zip(JOINTS, points, visibility_mask, strict=True)
        if is_visible
    }


def _bind_socket(publisher: zmq.Socket[bytes], address: str) -> None:
    scheme, _, location = address.partition("://")
    path = Path(location) if scheme == "ipc" and location[0] not in "@*" else None
    try:
        if path:
            _require_unused_path(path, address)
        publisher.bind(address)
        if path:
            path.chmod(0o660)
    except (zmq.ZMQError, OSError) as error:
        if error.errno == zmq.EADDRINUSE:
            raise _build_address_in_use_error(address) from error
        raise BindError(
            f"Can't publish on {address}: {zmq.strerror(error.errno or zmq.EINVAL)}. Give an "
            "address of this machine with a port above 1023, or a short path in a writable "
            "directory."
        ) from error


def _require_unused_path(path: Path, address: str) -> None:
    """ZeroMQ deletes whatever is at `path` when it binds, even another program's socket."""
    if path.is_socket():
        with socket.socket(socket.AF_UNIX) as probe:
            if probe.connect_ex(str(path)) == 0:
                raise _build_address_in_use_error(address)
    elif path.exists():
        raise KinedgeError(f"Can't publish on {address}: a file is there. Choose another path.")


def _build_address_in_use_error(address: str) -> BindError:
    return BindError(
        f"{address} is already in use, perhaps by another kinedge. Stop that (the service stops "
        "with `sudo systemctl stop kinedge`), or choose another endpoint with --bind."
    )
