import json
import stat
from contextlib import closing

import pytest

from kinedge import KinedgeError
from kinedge.history.store import HistoryStore
from kinedge.web.access import read_page_url
from kinedge.web.live_view import LiveView
from page_fixtures import get_status, send_request, store_entries, wait_for_page_url

ENDPOINTS = [
    ("GET", "metadata", None),
    ("GET", "entries", None),
    ("GET", "entries/1/clip", None),
    ("PUT", "entries/1/mark", '{"mark": "wrong"}'),
]


class HistoryClient:
    def __init__(self, view, directory):
        self.view, self.directory = view, directory
        self.token = wait_for_page_url(directory).partition("#token=")[2]

    def request(self, path, method="GET", body=None, **headers):
        headers = {"Authorization": f"Bearer {self.token}", **headers}
        with send_request(self.view, f"/api/history/{path}", method, body, **headers) as response:
            return response.status, response.read().decode()

    def get_json(self, path):
        status, text = self.request(path)
        assert status == 200, text
        return json.loads(text)

    def count_marks(self):
        with HistoryStore(self.directory) as store:
            return len(store.list_marked_entries())


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    directory = tmp_path_factory.mktemp("api") / "history"
    store_entries(
        directory,
        [
            {"time": 100},
            {"time": 200, "label": "wave", "kind": "near_miss", "reason": "cooldown"},
            {"time": 300, "label": "a/b&c"},
        ],
    )
    with closing(LiveView(0, directory)) as view:
        yield HistoryClient(view, directory)


@pytest.mark.parametrize(
    ("query", "expected_ids"),
    [
        ("", [3, 2, 1]),
        ("since=150&until=250.5", [2]),
        ("label=a%2Fb%26c", [3]),
        ("kind=action", [3, 1]),
        ("before_id=3&limit=1", [2]),
        ("marked_only=true", []),
    ],
)
def test_entries_are_filtered_and_paginated(client, query, expected_ids):
    assert [entry["id"] for entry in client.get_json(f"entries?{query}")] == expected_ids


def test_a_clip_has_scores_by_label_and_null_for_unseen_joints(client):
    clip = client.get_json("entries/1/clip")
    series = clip["series"][0]
    assert (series["label"], series["threshold"]) == ("clap", 0.4)
    assert max(series["scores"]) == pytest.approx(0.9, abs=0.01)
    assert len(clip["poses"]) == len(series["scores"]) == len(clip["times"])
    assert dict(zip(clip["joints"], clip["poses"][0], strict=True))["right_foot"] == [None] * 3


@pytest.mark.parametrize(
    ("method", "path", "body", "expected_status", "cause"),
    [
        ("GET", "entries?limit=5000", None, 400, "limit"),
        ("GET", "entries?since=yesterday", None, 400, "since"),
        ("GET", "entries?lable=clap", None, 400, "lable"),
        ("GET", "entries/99/clip", None, 404, "99"),
        ("GET", "entries/first/clip", None, 400, "int"),
        ("PUT", "entries/1/mark", '{"mark": "maybe"}', 400, "maybe"),
        ("PUT", "entries/1/mark", '{"mark": "missed", "label": "jump"}', 400, "jump"),
        ("PUT", "entries/1/mark", b'{"mark": "missed", "label": "\xff"}', 400, "UTF-8"),
        ("PUT", "entries/1/mark", "mark=wrong", 400, "JSON"),
        ("PUT", "entries/1/mark", " " * 5000, 413, "Large"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_an_invalid_request_names_its_cause(client, method, path, body, expected_status, cause):
    status, text = client.request(path, method, body)
    assert (status, cause in text) == (expected_status, True), text
    assert client.count_marks() == 0


@pytest.mark.parametrize(("method", "path", "body"), ENDPOINTS)
def test_every_endpoint_requires_the_token(client, method, path, body):
    assert get_status(client.view, f"/api/history/{path}", method, body) == 401
    for credentials in ("Bearer ", f"Bearer {client.token[:-1]}", "Bearer é"):
        assert client.request(path, method, body, Authorization=credentials)[0] == 401
    assert client.count_marks() == 0


@pytest.mark.parametrize(("method", "path", "body"), ENDPOINTS)
def test_another_origin_is_rejected_even_with_the_token(client, method, path, body):
    assert client.request(path, method, body, Origin="http://127.0.0.1:1")[0] == 403
    assert client.count_marks() == 0


def test_the_link_is_private_and_is_never_logged(tmp_path, caplog):
    caplog.set_level("INFO", "kinedge")
    directory = tmp_path / "history"
    with closing(LiveView(0, directory)) as view:
        token = HistoryClient(view, directory).token
        modes = [stat.S_IMODE(path.stat().st_mode) for path in (directory, *directory.iterdir())]
        assert modes == [0o700, 0o600]
    assert "kinedge history url" in caplog.text
    assert token not in caplog.text


def test_the_link_is_removed_at_exit_and_its_token_expires(tmp_path):
    store_entries(tmp_path, [])
    with closing(LiveView(0, tmp_path)) as view:
        old_token = HistoryClient(view, tmp_path).token
    with pytest.raises(KinedgeError, match="--view"):
        read_page_url(tmp_path)
    with closing(LiveView(0, tmp_path)) as view:
        client = HistoryClient(view, tmp_path)
        assert client.request("entries") == (200, "[]")
        assert client.request("entries", Authorization=f"Bearer {old_token}")[0] == 401


def test_an_unwritable_directory_leaves_the_live_view_working(tmp_path, caplog):
    (tmp_path / "file").touch()
    with closing(LiveView(0, tmp_path / "file" / "history")) as view:
        assert get_status(view, "/api/live") == 200
    assert "history page is unavailable" in caplog.text
