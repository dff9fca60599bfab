from daemon_helpers import make_action
from kinedge.cli.message_formatter import print_changes
from kinedge.messaging.messages import (
    ActivityMessage,
    FallMessage,
    PersonPosition,
    PostureMessage,
    PresenceMessage,
)


def test_repeated_states_are_printed_once_and_actions_each_time(capsys):
    heartbeat = [
        FallMessage(1, "lost", "fallen", (0, 0, 3), 0, 1),
        PresenceMessage([PersonPosition(0, (0, 0, 2))]),
        ActivityMessage(0, "walk", 0.9, 0),
        PostureMessage(0, "standing", 0),
        make_action(),
    ]
    print_changes([*heartbeat, *heartbeat, FallMessage(1, "lost", "recovered", (0, 0, 3), 0, 9)])
    assert [line.split()[2] for line in capsys.readouterr().out.splitlines()] == [
        *("fallen", "person", "walk", "standing", "wave"),
        *("wave", "recovered"),
    ]
