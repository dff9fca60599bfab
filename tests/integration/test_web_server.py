import socket
import subprocess
import sys
from contextlib import ExitStack
from time import monotonic

import psutil
import pytest

from daemon_helpers import wait_until
from kinedge import Event, KinedgeError
from kinedge.outputs.base import FrameResult, ModelInfo
from kinedge.web import server
from kinedge.web.live_view import LiveView
from page_fixtures import get_address, get_status, send_request


def write_event(view, label):
    view.set_model(ModelInfo("test", (label,), (label,), {label: 0.5}))
    event = Event(label, 0.9, 0, (0, 0, 3), 1, 2, 2)
    view.write(FrameResult(capture_time=monotonic(), events=[event]))


def count_connections(view):
    """Count the sockets that the server has accepted and not closed."""
    connections = psutil.Process().net_connections()
    return sum(c.laddr == get_address(view) and c.status != "LISTEN" for c in connections)


def test_the_server_listens_on_loopback_only(live_view):
    addresses = [c.laddr for c in psutil.Process().net_connections() if c.status == "LISTEN"]
    assert [ip for ip, port in addresses if port == get_address(live_view)[1]] == ["127.0.0.1"]


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST:9000", "127.0.0.1:1", "[::1]:8080"])
def test_any_loopback_host_header_is_accepted_for_tunnels(live_view, host):
    assert [get_status(live_view, path, Host=host) for path in ("/", "/api/live")] == [200, 200]


@pytest.mark.parametrize("host", ["other.test", "localhost.other.test", "127.0.0.1.test:80", ""])
def test_other_host_headers_are_rejected(live_view, host):
    assert [get_status(live_view, path, Host=host) for path in ("/", "/api/live")] == [400, 400]


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://other.test"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec_Fetch_Site": "cross-site"},
        {"Sec_Fetch_Site": "same-site"},
    ],
)
def test_cross_origin_api_requests_are_rejected(live_view, headers):
    assert get_status(live_view, "/api/live", **headers) == 403


@pytest.mark.parametrize("path", ["/server.py", "/../server.py", "/static/live.js"])
def test_only_the_pages_files_are_served(live_view, path):
    assert get_status(live_view, path) == 404


def test_a_busy_port_is_reported_with_the_remedy(live_view):
    _, port = get_address(live_view)
    with pytest.raises(KinedgeError, match=rf"port {port}: .*--view-port"):
        LiveView(port)


def test_a_stalled_viewer_does_not_block_others(live_view):
    with send_request(live_view, "/api/live"), send_request(live_view, "/api/live") as reader:
        for index in range(10):
            write_event(live_view, f"{index}-" + "x" * 20_000)
            assert any(f'"{index}-'.encode() in line for line in reader)


def test_a_stalled_viewer_is_disconnected(live_view, monkeypatch):
    with send_request(live_view, "/api/live"):
        monkeypatch.setattr(server, "CLIENT_TIMEOUT_SECONDS", 0.1)
        assert count_connections(live_view) == 1
        wait_until(lambda: write_event(live_view, "x" * 50_000) or not count_connections(live_view))


@pytest.mark.parametrize("sent_bytes", [b"", b"GET / HTTP/1.1\r\nHost: loc"])
def test_an_incomplete_request_times_out(live_view, monkeypatch, sent_bytes):
    monkeypatch.setattr(server, "CLIENT_TIMEOUT_SECONDS", 0.3)
    with socket.create_connection(get_address(live_view), timeout=60) as client:
        client.sendall(sent_bytes)
        assert client.recv(1) == b""


def test_connections_over_the_limit_are_dropped_until_others_close(live_view):
    with ExitStack() as viewers:
        for _ in range(server.MAX_CONNECTIONS):
            viewers.enter_context(send_request(live_view, "/api/live"))
        with pytest.raises(ConnectionError):
            send_request(live_view, "/")
    wait_until(lambda: not count_connections(live_view))
    assert get_status(live_view, "/") == 200


def test_close_ends_streams_and_releases_the_port():
    view = LiveView(0)
    with send_request(view, "/api/live") as stream:
        assert stream.readline().startswith(b"retry:")
        view.close()
        assert not count_connections(view)
    socket.create_server(get_address(view)).close()


def test_the_web_libraries_are_not_imported_while_the_pages_are_off():
    script = """
import sys, kinedge.web.access
from kinedge.service.config import Config
from kinedge.service.daemon import Daemon
Daemon(Config(source="performer", bind="tcp://127.0.0.1:*")).close()
print(sorted({"starlette", "uvicorn"} & sys.modules.keys()))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
