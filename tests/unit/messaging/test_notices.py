from daemon_helpers import make_action, make_health
from kinedge.messaging.notices import Gap, Restarted, SequenceChecker


def test_gaps_are_detected_from_seq_and_health_but_not_before_connecting():
    checker = SequenceChecker(("action/",))
    messages = [
        make_health(50, {"action/wave/": 7}),
        make_action(seq=8),
        make_action(seq=11),
        make_health(51, {"action/wave/": 12, "action/kick/": 1}),
        make_action(seq=13),
        make_action(seq=2, run="b"),
    ]
    assert [checker.check_message(message) for message in messages] == [
        [],
        [],
        [Gap("action/wave/", 2)],
        [Gap("action/wave/", 1), Gap("action/kick/", 1)],
        [],
        [Restarted("hall"), Gap("action/wave/", 1)],
    ]
