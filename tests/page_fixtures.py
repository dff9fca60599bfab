"""A served live view, a stored history and a browser page, for tests of the web pages."""

import threading
from contextlib import closing
from functools import partial
from http.client import HTTPConnection
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest


@pytest.fixture
def live_view():
    from kinedge.web.live_view import LiveView

    with closing(LiveView(0)) as view:
        yield view


@pytest.fixture
def browser_page(browser):
    """A page that fails its test on any uncaught JavaScript error."""
    from playwright.sync_api import expect

    expect.set_options(timeout=60_000)
    errors = []
    with browser.new_context(timezone_id="UTC") as context:
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(error))
        yield page
    assert errors == []


@pytest.fixture
def other_site(tmp_path):
    """The URL of a server for the files in `tmp_path`, on another loopback port."""
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def get_address(view):
    return "127.0.0.1", urlsplit(view.url).port


def send_request(view, path, method="GET", body=None, **headers):
    """Return the open response. Underscores in header names stand for hyphens."""
    connection = HTTPConnection(*get_address(view), timeout=60)
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    connection.request(method, path, body, {"Connection": "close", **headers})
    return connection.getresponse()


def get_status(view, path, method="GET", body=None, **headers):
    with send_request(view, path, method, body, **headers) as response:
        return response.status


def wait_for_page_url(history_directory):
    from daemon_helpers import wait_until
    from kinedge.web.access import read_page_url

    wait_until((history_directory / "page-url").exists)
    return read_page_url(history_directory)


def store_entries(history_directory, entries, frame_count=45):
    """Store an entry for each dict of fields. All get one clip of the performer clapping."""
    import numpy as np

    from kinedge.history.entries import Clip, Entry
    from kinedge.history.store import HistoryStore
    from kinedge.performer import Performer

    poses = Performer(rate=15).perform(["clap", "idle"]).recording.poses[:frame_count].copy()
    poses[:, -1] = np.nan
    times = np.arange(len(poses), dtype=np.float32) / 15
    scores = np.exp(-((times[:, None] - 1.5) ** 2)) * [0.9, 0.3, 0.01]
    clip = Clip(times, poses, ("clap", "wave", "<b>hi</b>"), (0.4, 0.5, 0.6), scores, 0.5, 1.5)
    defaults = {"kind": "action", "label": "clap", "score": 0.9, "threshold": 0.4, "person": 1}
    with HistoryStore(history_directory, create=True) as store:
        store.add_entries((Entry(**defaults | fields, model="test"), clip) for fields in entries)
