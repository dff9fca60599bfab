import re

import pytest

from cli_helpers import ROOT, extract_code_blocks
from kinedge.performer import Performer
from synthetic_data import save_recording

PAGES = sorted([ROOT / "README.md", *ROOT.glob("[!.]*/*.md")])


def read_prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.MULTILINE | re.DOTALL)


def list_anchors(page):
    headings = re.findall(r"^#+ (.*)", read_prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def list_links(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", read_prose(page))
    return [((page.parent / name).resolve() if name else page, anchor) for name, anchor in targets]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_and_anchors_resolve(page):
    for target, anchor in list_links(page):
        assert target.exists(), target
        assert not anchor or anchor in list_anchors(target), f"{target}#{anchor}"


def test_readme_links_every_page():
    assert set(ROOT.glob("docs/*.md")) <= {target for target, _ in list_links(ROOT / "README.md")}


def test_python_page_example_prints_event(tmp_path, monkeypatch, capsys):
    save_recording(
        tmp_path / "kitchen.csv", Performer().perform(["idle", "bend", "idle"]).recording
    )
    monkeypatch.chdir(tmp_path)
    exec(extract_code_blocks("python.md", "python")[0], {})
    assert capsys.readouterr().out.startswith("bend ")


def test_performer_page_example_gives_spans_and_events():
    (code,) = extract_code_blocks("performer.md", "python")
    namespace = {}
    exec(code, namespace)
    assert [span.label for span in namespace["spans"]] == ["side_kick", "bend", "bend"]
    assert ("ada", "bend") in [(event.person, event.label) for event in namespace["events"]]
