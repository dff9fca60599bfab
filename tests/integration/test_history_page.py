import time
from contextlib import ExitStack, closing

import pytest
from playwright.sync_api import expect

from daemon_helpers import QueueSource, make_config, wait_until
from kinedge.history.config import HistoryConfig
from kinedge.history.store import HistoryStore
from kinedge.performer import Performer, together
from kinedge.service.runner import run_in_background
from kinedge.web.live_view import LiveView
from page_fixtures import store_entries, wait_for_page_url

NEAR_MISS = {"kind": "near_miss", "reason": "below_threshold", "score": 0.3}
FALL = {"kind": "fall", "label": "fall", "score": None, "threshold": None}


@pytest.fixture
def directory(tmp_path):
    return tmp_path / "history"


@pytest.fixture
def open_history(browser_page, directory):
    """Stores entries, by default from a minute ago, and opens the access link at phone width."""

    def open_page(*entries, **options):
        store_entries(directory, [{"time": time.time() - 65} | e for e in entries], **options)
        view = stack.enter_context(closing(LiveView(0, directory)))
        browser_page.set_viewport_size({"width": 390, "height": 800})
        browser_page.goto(wait_for_page_url(directory))
        expect(browser_page.locator(".entry")).to_have_count(min(len(entries), 50))
        expect(browser_page.locator("#filters")).to_be_visible()
        return browser_page, view

    with ExitStack() as stack:
        yield open_page


def get_marks(directory):
    with HistoryStore(directory) as store:
        return {e.id: (e.mark, e.mark_label) for e in store.list_marked_entries()}


def click_button(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


def test_entries_are_filtered_by_time_label_and_kind(open_history):
    page, _ = open_history(
        {"time": 15 * 3600 + 30, "label": "bend"},
        {"time": time.time() - 7200, "label": "wave"},
        NEAR_MISS,
        FALL,
    )
    labels = page.locator(".summary .label")
    expect(labels).to_have_text(["fall", "clap", "wave", "bend"])
    expect(page.locator(".summary").nth(2)).to_contain_text("0.90 / 0.40 · person 1 · 2 h ago")
    expect(page.locator(".near-miss .reason")).to_have_text("not fired: below the threshold")
    page.select_option("[name=period]", "3600")
    expect(labels).to_have_text(["fall", "clap"])
    page.select_option("[name=kind]", "near_miss")
    expect(labels).to_have_text(["clap"])
    page.select_option("[name=label]", "wave")
    expect(page.locator("#no-entries")).to_be_visible()
    page.select_option("[name=kind]", "")
    page.select_option("[name=label]", "")
    page.select_option("[name=period]", "custom")
    for name in ("since", "until"):
        page.fill(f"[name={name}]", "1970-01-01T15:00")
    expect(labels).to_have_text(["bend"])


def test_older_entries_load_page_by_page(open_history):
    page, _ = open_history(*({"label": f"n{index}"} for index in range(60)))
    click_button(page, "Load older")
    expect(page.locator(".summary .label")).to_have_text([f"n{59 - i}" for i in range(60)])
    expect(page.locator("#load-older")).to_be_hidden()


def test_a_clip_replays_with_its_scores_and_thresholds(open_history):
    page, _ = open_history({})
    page.click(".summary")
    limbs = page.locator(".limbs").first
    expect(limbs).not_to_have_attribute("d", limbs.get_attribute("d"))
    page.get_by_label("Frame").fill("22")
    expect(page.locator(".play")).to_have_text("Play")
    expect(page.locator(".legend li")).to_have_text(["clap 0.90 / 0.40", "wave 0.30 / 0.50"])
    expect(page.locator(".chart polyline")).to_have_count(2)
    assert 80 < page.locator(".skeleton").first.bounding_box()["height"] < 250
    page.click(".summary")
    expect(page.locator(".player")).to_have_count(0)


def test_a_fall_without_frames_says_so(open_history):
    page, _ = open_history(FALL, frame_count=0)
    page.click(".summary")
    expect(page.locator(".details")).to_contain_text("no frames")


def test_marks_are_stored_with_one_tap_and_can_be_undone(open_history, directory):
    page, _ = open_history({}, NEAR_MISS, FALL)
    for row_class, name in ((".action", "Wrong"), (".near-miss", "Missed"), (".fall", "Right")):
        click_button(page.locator(row_class), name)
    expect(page.locator(".mark")).to_have_text(["right", "missed", "wrong"])
    assert get_marks(directory) == {1: ("wrong", None), 2: ("missed", "clap"), 3: ("right", None)}
    page.reload()
    click_button(page.locator(".action"), "Undo")
    expect(page.locator(".mark")).to_have_text(["right", "missed"])
    assert get_marks(directory).keys() == {2, 3}
    page.select_option("[name=kind]", "marked")
    expect(page.locator(".entry")).to_have_count(2)


def test_an_entry_can_be_marked_as_another_gesture(open_history, directory):
    page, _ = open_history({"person": "<img src=x>"})
    page.click(".summary")
    page.locator(".details select").select_option("<b>hi</b>")
    click_button(page, "Mark as missed")
    expect(page.locator(".mark")).to_have_text("missed: <b>hi</b>")
    assert get_marks(directory) == {1: ("missed", "<b>hi</b>")}
    assert page.locator("b, img").count() == 0


def test_a_failed_mark_is_reported_and_not_shown_as_stored(open_history, directory):
    page, view = open_history({})
    with HistoryStore(directory) as store:
        store.clear()
    click_button(page, "Wrong")
    expect(page.locator("#error")).to_contain_text("1")
    view.close()
    click_button(page, "Wrong")
    expect(page.locator("#error")).to_contain_text("No connection")
    assert page.locator(".mark").count() == 0


def test_the_page_fits_a_phone_with_long_names(open_history):
    page, _ = open_history({"label": "a_label_too_long_" * 5, "person": "x" * 80}, NEAR_MISS)
    page.select_option("[name=period]", "custom")
    page.wait_for_load_state("networkidle")
    page.locator(".summary").last.click()
    expect(page.locator(".player")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert all(b.bounding_box()["height"] >= 44 for b in page.locator(".marks button").all())


def test_without_the_link_nothing_is_shown_until_it_is_pasted(open_history, directory):
    page, _ = open_history({})
    assert "token" not in page.url
    page.evaluate("localStorage.clear()")
    page.reload()
    expect(page.locator("#sign-in")).to_contain_text("kinedge history url")
    expect(page.locator("#sign-in")).to_be_visible()
    assert page.locator(".entry").count() == 0
    page.fill("#link", wait_for_page_url(directory))
    click_button(page, "Open")
    expect(page.locator(".entry")).to_be_visible()


def test_with_the_history_off_the_page_says_how_to_enable_it(browser_page, live_view):
    browser_page.goto(live_view.url)
    browser_page.get_by_role("link", name="History").click()
    expect(browser_page.locator("#disabled")).to_be_visible()


def test_another_sites_page_can_neither_read_nor_mark(open_history, directory, other_site):
    page, view = open_history({})
    page.goto(other_site)
    results = page.evaluate(
        """api => Promise.allSettled([
            fetch(`${api}entries`, {credentials: "include"}),
            fetch(`${api}entries/1/mark`, {method: "PUT", body: '{"mark": "wrong"}'}),
        ]).then(results => results.map(result => result.status))""",
        f"{view.url}api/history/",
    )
    assert results == ["rejected", "rejected"]
    assert page.evaluate("[localStorage.length, document.cookie]") == [0, ""]
    assert get_marks(directory) == {}


def test_marking_an_event_wrong_silences_it_in_the_running_daemon(browser_page, directory):
    def perform_scene(start):
        return together(
            Performer(1, person="ada", position=(-0.8, 3), start=start).perform(["idle", "bend"]),
            Performer(2, person="bo", position=(0.8, 3), start=start + 3).perform(
                ["idle", "side_kick", "idle"]
            ),
        ).recording

    def refresh_until(locator):
        def refresh_and_count():
            click_button(page, "Refresh")
            page.wait_for_timeout(300)
            return locator.count()

        wait_until(refresh_and_count)

    page, source = browser_page, QueueSource(perform_scene(0))
    config = make_config(view_port=0, history=HistoryConfig(directory=str(directory)))
    with run_in_background(config, source, wait_for_subscriber=False) as daemon:
        page.goto(wait_for_page_url(directory))
        kicks = page.locator(".action", has_text="side_kick")
        refresh_until(kicks)
        expect(kicks).to_contain_text("person bo")
        click_button(kicks, "Wrong")
        wait_until(lambda: len(daemon.components.correction_loader.corrections))
        source.put_frames(perform_scene(100))
        refresh_until(page.locator(".near-miss", has_text="marked wrong"))
        expect(kicks).to_have_count(1)
        expect(page.locator(".action", has_text="bend")).to_have_count(2)
