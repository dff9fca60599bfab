import re
from contextlib import closing
from itertools import combinations
from time import monotonic

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from daemon_helpers import make_config, wait_until
from kinedge import Frame, Recognizer
from kinedge.messaging.messages import HealthMessage, Percentiles
from kinedge.model.file import STARTER_MODEL, Model, load_model, save_model
from kinedge.outputs.base import ModelInfo
from kinedge.performer import Performer, Step, together
from kinedge.service.pipeline import Pipeline
from kinedge.service.runner import run_in_background
from kinedge.sources.base import TimestampedFrame
from kinedge.sources.performer import PerformerSource
from kinedge.web.live_view import LiveView
from page_fixtures import get_address

SPECIAL_LABELS = {
    "high_wave": "<b>hi</b>",
    "side_kick": "a/b",
    "bend": "=1+1",
    "two_hand_wave": "挥手",
    "draw_x": "__proto__",
    "draw_tick": "a_label_that_is_much_too_long_for_the_narrow_screen_of_a_phone",
}
# The words of labels that the browser has broken across lines.
FIND_SPLIT_WORDS = """labels => labels.flatMap(label => [...label.childNodes]).filter(node => {
    const range = new Range();
    range.selectNode(node);
    return node.length && range.getClientRects().length > 1;
}).map(node => node.data)"""


class Playback:
    """Feeds a live view through the daemon's pipeline, with no pacing."""

    def __init__(self, view, page, **recognizer_options):
        self.view, self.events = view, []
        recognizer = Recognizer(**recognizer_options)
        self._pipeline = Pipeline(recognizer, "<img src=x>")
        labels = recognizer.labels
        view.set_model(ModelInfo("test", labels, recognizer.action_labels, recognizer.thresholds))
        page.goto(view.url)
        expect(page.locator("#scores li")).to_have_count(len(labels))

    def play_frames(self, frames, age_seconds=-3600):
        """The default age is negative, so that no highlight expires on a slow machine."""
        for frame in frames:
            result = self._pipeline.process_frame(
                TimestampedFrame(frame, monotonic() - age_seconds)
            )
            self.events += result.events
            self.view.write(result)

    def send_health(self, state="ok", model="test"):
        health = HealthMessage(state, 30, Percentiles(1, 2, 3), 100, [state], 0, model, {})
        self.view.write(self._pipeline.build_heartbeat(health, None))


@pytest.fixture
def page(browser_page):
    return browser_page


@pytest.fixture(scope="module")
def special_model(tmp_path_factory):
    model = load_model(STARTER_MODEL)
    original = model.manifest
    names = {label: SPECIAL_LABELS.get(label, label) for label in original.labels}
    manifest = replace(
        original,
        labels=tuple(names.values()),
        thresholds={names[label]: value for label, value in original.thresholds.items()},
        durations={names[label]: value for label, value in original.durations.items()},
    )
    path = tmp_path_factory.mktemp("model") / "special.kinedge"
    save_model(Model(manifest, model.files), path)
    return path


def perform_script(person, script, x=0.0, z=3.0, start=0):
    return Performer(1, person=person, position=(x, z), start=start).perform(script)


def select_frames(recording, start, end):
    return [frame for frame in recording if start <= frame.t < end]


def get_view_url(daemon):
    return next(output.url for output in daemon.components.outputs if isinstance(output, LiveView))


def get_score_row(page, label):
    return page.locator("#scores li").filter(has=page.get_by_text(label, exact=True))


def get_tag_colors(page):
    return page.locator(".tag").evaluate_all(
        "tags => Object.fromEntries(tags.map(t => [t.innerText, getComputedStyle(t).color]))"
    )


@pytest.mark.parametrize(("width", "height"), [(360, 740), (1280, 800)])
def test_a_daemon_shows_skeleton_scores_events_and_health(page, special_model, width, height):
    config = make_config(model=str(special_model), view_port=0)
    source = PerformerSource(8, labels=["high_wave", "side_kick", "bend", "two_hand_wave"])
    requested_urls = []
    page.on("request", lambda request: requested_urls.append(request.url))
    page.set_viewport_size({"width": width, "height": height})
    with run_in_background(config, source, wait_for_subscriber=False) as daemon:
        url = get_view_url(daemon)
        page.goto(url)
        labels = daemon.components.recognizer.labels
        expect(page.locator("#scores .label")).to_have_text(list(labels))
        expect(page.locator("#scores .peak").first).to_contain_text(".")
        expect(page.locator("#events .action").nth(1)).to_be_attached()
        assert set(page.locator("#events .label").all_inner_texts()) & {*SPECIAL_LABELS.values()}
        expect(page.locator("#identity")).to_contain_text("special.kinedge")
        expect(page.locator("#p50")).to_contain_text("ms")
        assert page.locator(".skeleton").bounding_box()["height"] > 80
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.locator("b").count() == 0
    expect(page.locator("#state")).to_contain_text("no connection")
    assert all(requested_url.startswith(url) for requested_url in requested_urls)


def test_all_external_text_is_escaped(page, live_view, special_model):
    markup = "<img src=x><b>hi</b>"
    playback = Playback(live_view, page, model=special_model)
    playback.play_frames(
        perform_script(markup, ["idle", "high_wave", "side_kick", "bend"]).recording
    )
    playback.send_health(state=markup, model=markup)
    expect(page.locator("#events .action .label")).to_have_text(["=1+1", "a/b", "<b>hi</b>"])
    expect(page.locator("#people .person")).to_have_text(f"person {markup}")
    expect(page.locator("#shed")).to_have_text(markup)
    expect(page.locator("#identity")).to_have_text(f"<img src=x> · {markup}")
    assert page.locator("b, img").count() == 0


def test_only_a_fired_row_is_green_and_a_suppressed_peak_gives_its_reason(page, live_view):
    playback = Playback(live_view, page, disabled_labels=["bend"])
    playback.play_frames(perform_script(1, ["idle", "bend", "side_kick"]).recording)
    expect(page.locator("#scores .fired .label")).to_have_text(["side_kick"])
    suppressed = get_score_row(page, "bend")
    assert float(suppressed.locator(".peak").inner_text()) > 0.7
    expect(suppressed.locator(".outcome")).to_have_text("the label is disabled")
    near_miss = page.locator("#events .near-miss", has_text="not fired: the label is disabled")
    expect(near_miss).to_have_count(1)
    page.get_by_label("Near misses").uncheck()
    expect(page.locator("#events .label")).to_have_text(["side_kick"])


def test_events_show_their_age_and_the_highlight_expires(page, live_view):
    playback = Playback(live_view, page)
    playback.play_frames(perform_script(1, ["idle", "bend"]).recording, age_seconds=121)
    expect(page.locator("#events .action time")).to_have_text("2 min ago")
    expect(get_score_row(page, "bend")).to_contain_text("fired 2 min ago")
    assert page.locator(".fired").count() == 0


def test_a_persons_peak_is_kept_until_they_are_selected_and_after_they_leave(page, live_view):
    scene = together(
        perform_script(1, [Step("idle", 20)], x=-0.8),
        perform_script(2, ["idle", Step("side_kick", pause=2)], x=0.8),
    )
    departure = scene.spans[0].end + 2
    playback = Playback(live_view, page)
    playback.play_frames(select_frames(scene.recording, 0, departure - 0.2))
    [event] = playback.events
    buttons, peak = (
        page.locator("#people button"),
        get_score_row(page, event.label).locator(".peak"),
    )
    expect(buttons.locator(".person")).to_have_text(["person 1", "person 2"])
    assert float(peak.inner_text()) < 0.2
    buttons.last.click()
    expect(buttons.last).to_have_attribute("aria-pressed", "true")
    peak_text = peak.inner_text()
    assert float(peak_text) >= round(event.score, 2) - 0.01
    playback.play_frames(select_frames(scene.recording, departure - 0.2, departure + 3))
    expect(buttons.last).to_contain_text("left")
    expect(page.locator(".skeleton")).to_have_count(1)
    expect(peak).to_have_text(peak_text)


def test_people_keep_their_colors_as_others_come_and_go(page, live_view):
    recording = together(
        perform_script("ada", [Step("idle", 2, pause=0)], x=-1),
        perform_script("bo", [Step("idle", 9)], start=1),
        perform_script("cy", [Step("idle", 5)], x=1, start=4),
    ).recording
    playback = Playback(live_view, page)
    playback.play_frames(select_frames(recording, 0, 1.5))
    expect(page.locator(".tag")).to_have_text(["ada", "bo"])
    colors = get_tag_colors(page)
    playback.play_frames(select_frames(recording, 1.5, 6))
    page.reload()
    wait_until(lambda: playback.send_health() or page.locator(".tag").count())
    expect(page.locator(".tag")).to_have_text(["bo", "cy"])
    later_colors = get_tag_colors(page)
    assert later_colors["bo"] == colors["bo"]
    assert len({*colors.values(), *later_colors.values()}) == 3


def test_64_bit_person_ids_keep_all_their_digits(page, live_view):
    ids = [2**56 + 1, 2**56 + 2]
    Playback(live_view, page).play_frames(
        together(*(perform_script(i, ["idle"]) for i in ids)).recording
    )
    expect(page.locator("#people .person")).to_have_text([f"person {i}" for i in ids])


def test_a_backlog_of_scenes_is_rendered_once(page, live_view):
    page.add_init_script(
        "window.EventSource = class extends EventSource {"
        " constructor(url) { super(url); window.source = this; } }"
    )
    Playback(live_view, page)
    render_count = page.evaluate(
        """async () => {
            const additions = [];
            new MutationObserver(records => additions.push(...records))
                .observe(document.getElementById("fall-alert"), {childList: true});
            for (let person = 1; person <= 100; person++) {
                const data = JSON.stringify({people: [], falls: [{person, state: "fallen"}]});
                source.dispatchEvent(new MessageEvent("scene", {data}));
            }
            await new Promise(requestAnimationFrame);
            return additions.length;
        }"""
    )
    assert render_count == 1
    expect(page.locator("#fall-alert")).to_have_text("Person 100 has fallen.")


def test_an_empty_room_is_stated(page, live_view):
    playback = Playback(live_view, page)
    playback.play_frames(perform_script(1, ["idle"]).recording)
    playback.send_health()
    expect(page.locator(".skeleton")).to_have_count(1)
    playback.play_frames([Frame(10, {})])
    wait_until(lambda: playback.send_health() or page.get_by_text("Nobody in view").is_visible())
    expect(page.locator(".skeleton")).to_have_count(0)


def test_a_phone_shows_thresholds_whole_words_separate_tags_and_the_state(page, live_view):
    page.set_viewport_size({"width": 390, "height": 700})
    people = (
        perform_script(f"visitor {index}", ["idle"], 0.1 * index, 2 + index) for index in range(3)
    )
    Playback(live_view, page).play_frames(together(*people).recording)
    expect(page.locator(".tag")).to_have_count(3)
    for a, b in combinations([tag.bounding_box() for tag in page.locator(".tag").all()], 2):
        assert abs(a["y"] - b["y"]) >= a["height"] or abs(a["x"] - b["x"]) >= a["width"]
    expected = [f"{threshold:.2f}" for threshold in Recognizer().thresholds.values()]
    assert page.locator("#scores .threshold:visible").all_inner_texts() == expected
    assert page.locator("#scores .label").evaluate_all(FIND_SPLIT_WORDS) == []
    page.locator("#budget").scroll_into_view_if_needed()
    expect(page.locator("#stage")).not_to_be_in_viewport()
    expect(page.locator("#state")).to_be_in_viewport()


def test_postures_are_shown_and_a_fall_raises_an_alert_until_recovery(page, live_view):
    recording = together(
        perform_script("ada", [Step("idle", 14)], x=-1.2),
        perform_script("bo", [Step("idle", 2, pause=0), Step("fall", 8), Step("idle", 3)], x=0.8),
    ).recording
    playback = Playback(live_view, page)
    playback.play_frames(select_frames(recording, 0, 7))
    expect(page.locator("#fall-alert")).to_have_text("Person bo has fallen.")
    expect(page.locator("#people button")).to_contain_text(["standing", "lying"])
    playback.play_frames(select_frames(recording, 7, 14))
    expect(page.locator("#fall-alert")).to_be_hidden()
    expect(page.locator("#events .fall .label")).to_have_text(["recovered", "fallen"])


def test_waiting_for_a_subscriber_shows_the_reason_and_the_remedy(page):
    with run_in_background(make_config(source="performer", view_port=0)) as daemon:
        page.goto(get_view_url(daemon))
        expect(page.locator("#notice-reason")).to_have_text("waiting for a subscriber")
        expect(page.locator("#notice-remedy")).to_contain_text("kinedge listen")


def test_a_missing_camera_shows_the_reason_and_the_remedy(page, pose_models):
    config = make_config(source="camera", view_port=0)
    with run_in_background(config, wait_for_subscriber=False) as daemon:
        page.goto(get_view_url(daemon))
        expect(page.locator("#notice-reason")).to_contain_text("no camera")
        expect(page.locator("#notice-remedy")).to_contain_text(re.compile("plug", re.IGNORECASE))


def test_the_page_reconnects_to_a_restarted_daemon(page):
    with closing(LiveView(0)) as first_view:
        page.goto(first_view.url)
    expect(page.locator("#state")).to_contain_text("no connection")
    with closing(LiveView(get_address(first_view)[1])) as second_view:
        second_view.set_model(ModelInfo("second", ("wave",), ("wave",), {"wave": 0.5}))
        expect(page.locator("#scores .label")).to_have_text("wave")
        expect(page.locator("#state")).not_to_contain_text("no connection")


def test_another_sites_page_can_neither_read_nor_frame_it(page, live_view, other_site, tmp_path):
    can_read = "url => fetch(url).then(response => response.ok, () => false)"
    page.goto(live_view.url)
    assert page.evaluate(can_read, f"{live_view.url}api/live")
    (tmp_path / "index.html").write_text(f'<iframe src="{live_view.url}"></iframe>')
    page.goto(other_site)
    assert not page.evaluate(can_read, f"{live_view.url}api/live")
    assert page.frame_locator("iframe").locator("#stage").count() == 0


def test_a_rebound_host_name_is_rejected(page, live_view):
    # Chromium resolves every name under .localhost to loopback, as DNS rebinding would.
    assert page.goto(live_view.url.replace("127.0.0.1", "rebound.localhost")).status == 400
