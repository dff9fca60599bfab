import io
import re

import pytest
from rich.cells import cell_len
from rich.console import Console

from kinedge import JOINTS
from kinedge.demo.display import render_screen
from kinedge.demo.metrics import DemoMetrics
from kinedge.demo.performer_demo import build_screen
from kinedge.demo.source_demo import SourceDemoState
from kinedge.messaging.messages import ActionMessage, PersonJoints, SkeletonMessage
from kinedge.performer import Performer

BRAILLE_PATTERN = "[\u2801-\u28ff]"
ENDPOINT = "tcp://127.0.0.1:40000"
POSE = Performer().perform(["idle"]).recording.poses[0]


def render_text(screen, width=80, height=24, encoding="utf-8"):
    file = io.TextIOWrapper(io.BytesIO(), encoding)
    console = Console(file=file, width=width, height=height)
    console.print(render_screen(console, screen))
    return file.buffer.getvalue().decode()


def build_performer_screen():
    metrics = DemoMetrics()
    for start in range(1, 40):
        metrics.start_action("horizontal_wave", start)
    return build_screen(ENDPOINT, POSE, metrics)


def build_source_screen():
    """A person far to one side, whose legs are out of view, has just waved."""
    state = SourceDemoState(["horizontal_wave", *(f"label_{index}" for index in range(30))])
    joints = {
        name: (x + 3, y - 2, z)
        for name, (x, y, z) in zip(JOINTS, POSE.tolist(), strict=True)
        if not name.endswith(("knee", "ankle", "foot"))
    }
    state.record_message(SkeletonMessage(0, [PersonJoints(1, joints), PersonJoints(2, {})]))
    state.record_message(ActionMessage("horizontal_wave", 0.9, 1, (0, 0, 3), 0, 1, 1, 1.0))
    return state.build_screen(ENDPOINT)


@pytest.mark.parametrize("build", [build_performer_screen, build_source_screen])
@pytest.mark.parametrize("encoding", ["utf-8", "ascii"])
@pytest.mark.parametrize(("width", "height"), [(200, 60), (80, 24), (60, 12), (40, 16), (20, 8)])
def test_screen_fits_terminal(build, width, height, encoding):
    text = render_text(build(), width, height, encoding)
    assert len(text.splitlines()) <= height
    assert max(map(cell_len, text.splitlines())) <= width
    assert "horizontal_wave" in text
    assert re.search(BRAILLE_PATTERN if encoding == "utf-8" else r"#| \.+ ", text)


def test_empty_scene_has_no_figure_and_says_where_to_stand():
    text = render_text(SourceDemoState(["clap"]).build_screen(ENDPOINT))
    assert "Nobody in view. Stand" in text
    assert not re.search(BRAILLE_PATTERN, text)
