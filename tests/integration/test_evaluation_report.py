import pytest

from cli_helpers import run_command
from kinedge.model.file import STARTER_MODEL, load_model
from kinedge_export.datasets.loading import load_dataset
from kinedge_export.evaluation.evaluate import evaluate_model
from kinedge_export.evaluation.report.render import SENSITIVITY_SWEEP, write_report


@pytest.fixture(scope="module")
def report_path(mislabeled_dataset, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "report.html"
    result = run_command(
        "kinedge-export", "evaluate", STARTER_MODEL, mislabeled_dataset, "--report", path
    )
    assert result.returncode == 0, result.stderr
    return path


@pytest.fixture(scope="module")
def page(browser, report_path):
    page = browser.new_page()
    page.requests, page.console_messages = [], []
    page.on("request", lambda request: page.requests.append(request.url))
    page.on("console", lambda message: page.console_messages.append(message.text))
    page.goto(report_path.as_uri())
    return page


def test_report_is_self_contained(page, report_path):
    assert (page.requests, page.console_messages) == ([report_path.as_uri()], [])


def test_labels_and_names_are_escaped(page):
    assert page.locator("b, script").count() == 0
    text = page.inner_text("body")
    assert all(name in text for name in ("<b>hi</b>", "a/b", "=1+1", "挥手", "&lt;stream.csv"))


def test_report_shows_totals_confusions_and_the_det_curve(page):
    assert page.locator("#totals dt + dd").all_inner_texts()[:2] == ["33.3 %", "0.333"]
    cells = page.locator("#streams .incorrect").evaluate_all("cells => cells.map(c => c.title)")
    assert cells == ["a/b → none", "挥手 → bend", "none → side_kick"]
    assert page.locator(".curve circle").count() == len(SENSITIVITY_SWEEP)
    assert page.inner_text("#tradeoff tr.current").replace("★", "").split()[:5] == [
        "0.5",
        "66.7",
        "%",
        "4",
        "1",
    ]


def get_titles(page, section_id):
    return page.locator(f"#{section_id} figcaption strong").all_inner_texts()


def test_confused_pairs_are_named_with_an_example(page):
    assert sorted(get_titles(page, "confused-pairs")) == [
        "<b>hi</b> taken for bend: 1 of 1",
        "挥手 taken for bend: 1 of 1",
    ]
    assert page.locator("#confused-pairs .strip").count() == 4


def test_every_false_event_of_the_table_has_a_file_and_skeletons(page):
    assert page.inner_text("#tradeoff tr.current td:nth-of-type(2)") == "4"
    assert sorted(get_titles(page, "false-events")) == [
        "False bend during <b>hi</b>",
        "False bend during 挥手",
        "False side_kick",
        "False side_kick",
    ]
    file_names = page.locator("#false-events figcaption .muted bdi").all_inner_texts()
    assert set(file_names) == {"bend.csv", "background.csv", "&lt;stream.csv"}
    assert page.locator("#false-events .strip").count() == 8


def test_missed_actions_are_listed(page):
    assert "Missed a/b" in get_titles(page, "misses")


def test_the_recommended_sensitivity_is_marked_in_the_table(page):
    [sensitivity, _] = page.locator("#tradeoff tbody th", has_text="★").inner_text().split()
    assert page.inner_text("#recommendation strong") == f"Recommended sensitivity: {sensitivity}"


def test_skeletons_share_one_scale(page):
    strip = page.locator(".strip").first
    heights = [figure.bounding_box()["height"] for figure in strip.locator("g").all()]
    assert min(heights) < 0.85 * max(heights) < strip.bounding_box()["height"]


def test_a_timeline_expands_to_its_errors(page):
    timeline = page.locator(".timeline").first
    counts = [timeline.locator(f"line.{kind}").count() for kind in ("hit", "missed", "false")]
    assert counts == [2, 2, 2]
    timeline.locator("summary").click()
    assert "Missed 挥手" in timeline.locator("ul").inner_text()


@pytest.mark.parametrize("width", [340, 1280])
def test_report_fits_the_viewport(page, width):
    page.set_viewport_size({"width": width, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_report_renders_for_any_single_recording(mislabeled_dataset, tmp_path):
    model = load_model(STARTER_MODEL)
    for sample in load_dataset([mislabeled_dataset]):
        write_report(
            tmp_path / "one.html", evaluate_model(model, [sample], 0.55, sweep=SENSITIVITY_SWEEP)
        )
        html = (tmp_path / "one.html").read_text(encoding="utf-8")
        assert '<th scope="row">0.55' in html
        assert "nan" not in html
