import pytest

from kinedge.outputs import mqtt_ownership
from kinedge.outputs.mqtt_ownership import TopicOwnership


@pytest.fixture
def set_clock(monkeypatch):
    def set_time(seconds):
        monkeypatch.setattr(mqtt_ownership, "monotonic", lambda: seconds)

    set_time(0)
    return set_time


def test_stale_online_flag_only_delays_the_claim(set_clock):
    ownership = TopicOwnership()
    ownership.record_online_flag()
    assert not ownership.try_claim()
    set_clock(3)
    assert ownership.try_claim()
    assert not ownership.has_conflict


def test_exactly_one_of_two_simultaneous_owners_yields(set_clock):
    first, second = TopicOwnership(), TopicOwnership()
    assert first.try_claim()
    assert second.try_claim()
    first.record_other_owner("b", own_run="a")
    second.record_other_owner("a", own_run="b")
    assert (first.is_owner, second.is_owner) == (True, False)
    assert first.has_conflict


def test_topics_pass_to_a_waiting_device_only_after_longer_than_a_restart(set_clock):
    ownership = TopicOwnership()
    ownership.record_other_owner("b", own_run="a")
    set_clock(20)
    assert not ownership.try_claim()
    set_clock(31)
    assert ownership.try_claim()
