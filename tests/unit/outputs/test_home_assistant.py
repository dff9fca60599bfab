import json
import re

import jinja2
from hypothesis import given
from hypothesis import strategies as st

from kinedge.messaging.messages import build_action_topic
from kinedge.outputs.base import FrameResult
from kinedge.outputs.home_assistant import Summary, build_discovery_message, summarize_result
from kinedge.recognition.events import Activity, PersonState
from kinedge.recognition.posture_states import FallState, PostureState

LABELS = st.text("a_ /{}%#'é", min_size=1, max_size=6)


def make_fall(state):
    return FallState(1, 0, state, (0, 0, 3), 0.0, 1.0)


@given(st.lists(LABELS, unique=True))
def test_each_label_has_a_trigger_whose_topic_renders_literally(labels):
    _, payload = build_discovery_message("homeassistant", "hall", "kinedge/hall", labels)
    components = json.loads(payload)["components"]
    topics = {
        entry["subtype"]: jinja2.Template(entry["topic"]).render()
        for entry in components.values()
        if entry["platform"] == "device_automation"
    }
    assert topics == {label: f"kinedge/hall/{build_action_topic(label)[:-1]}" for label in labels}
    assert all(re.fullmatch(r"[a-zA-Z0-9_-]+", key) for key in components)


def test_summary_describes_the_nearest_person_and_the_most_serious_fall():
    positions = {"far": (0, 0, 4), "near": (0, 0, 2)}
    activities = {"far": "none", "near": "walk"}
    result = FrameResult(
        capture_time=0,
        people=[
            PersonState(person, position, (), Activity(person, activities[person], 1, 0), None)
            for person, position in positions.items()
        ],
        positions=positions,
        postures=[PostureState("far", "lying", 0), PostureState("near", "standing", 0)],
        falls=[make_fall("fallen"), make_fall("still_down")],
    )
    assert summarize_result(result) == Summary(2, "walk", "standing", "still_down")


def test_summary_of_an_empty_room():
    assert summarize_result(FrameResult(capture_time=0)) == Summary(0, "none", "none", "none")


def test_summary_is_unknown_without_tracking_except_for_an_open_fall():
    assert summarize_result(FrameResult(capture_time=0, is_tracking=False)).fall is None
    result = FrameResult(capture_time=0, is_tracking=False, falls=[make_fall("fallen")])
    assert summarize_result(result) == Summary(None, None, None, "fallen")
