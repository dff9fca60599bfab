from urllib.parse import unquote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from daemon_helpers import make_action
from kinedge.messaging.messages import (
    build_action_topic,
    decode_message,
    encode_message,
)


@pytest.mark.parametrize(
    ("label", "level"),
    [("a/b", "a%2Fb"), ("50% +#", "50%25 %2B%23"), ("\n\x85", "%0A%C2%85"), ("挥手", "挥手")],
)
def test_topics_encode_reserved_characters(label, level):
    assert build_action_topic(label) == f"action/{level}/"


@given(st.text())
def test_any_label_is_one_topic_level_and_round_trips(label):
    _, level, end = build_action_topic(label).split("/")
    assert (unquote(level), end) == (label, "")
    assert decode_message(list(encode_message(make_action(label)))) == make_action(label)
