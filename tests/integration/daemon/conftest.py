from contextlib import ExitStack

import pytest
import zmq

from cli_helpers import require_dependency
from daemon_helpers import TIMEOUT_SECONDS, make_frames
from mqtt_broker import MOSQUITTO, Broker
from synthetic_data import save_recording


@pytest.fixture
def create_socket():
    """A factory of plain pyzmq sockets, which are closed at teardown."""
    context = zmq.Context()
    sockets = []

    def create(socket_type, **options):
        socket = context.socket(socket_type)
        sockets.append(socket)
        for name, value in {"rcvtimeo": TIMEOUT_SECONDS * 1000, **options}.items():
            setattr(socket, name, value)
        return socket

    yield create
    context.destroy(linger=0)


@pytest.fixture(scope="session")
def recording_path(tmp_path_factory):
    return save_recording(tmp_path_factory.mktemp("recording") / "gestures.csv", make_frames())


@pytest.fixture
def broker(tmp_path):
    require_dependency(MOSQUITTO, "Debian's mosquitto")
    with ExitStack() as cleanup:
        yield Broker(tmp_path, cleanup)


@pytest.fixture
def fast_heartbeat(monkeypatch):
    monkeypatch.setattr("kinedge.service.daemon.HEARTBEAT_SECONDS", 0.2)
