import asyncio
import subprocess
import sys
from contextlib import closing

import pytest

from daemon_helpers import ANY_PORT, TIMEOUT_SECONDS, make_action, make_health, wait_until
from kinedge import KinedgeError, Subscriber
from kinedge.messaging.endpoints import parse_endpoint
from kinedge.messaging.notices import Restarted, Resumed, Silence
from kinedge.outputs.zeromq import ZeroMQOutput


def open_publisher(endpoint=ANY_PORT):
    return closing(ZeroMQOutput(parse_endpoint(endpoint), None, 1000))


def wait_for_subscriber(output):
    assert output.poll_subscriptions(TIMEOUT_SECONDS)
    while output.poll_subscriptions(0.2):
        pass


def test_topic_matches_only_its_own_label():
    with (
        open_publisher() as output,
        Subscriber(output.endpoint, topics="action/wave") as subscriber,
    ):
        wait_for_subscriber(output)
        for message in (
            make_action("wave_twice"),
            make_health(1, {}),
            make_action("wave/2"),
            make_action("wave"),
        ):
            output.send_message(message)
        assert next(iter(subscriber)) == make_action("wave")


def test_subscriber_reports_silence_and_reconnects(tmp_path):
    endpoint, notices = f"ipc://{tmp_path}/s", []
    with Subscriber(endpoint, on_notice=notices.append) as subscriber:
        with open_publisher(endpoint) as output:
            wait_for_subscriber(output)
            output.send_message(make_action())
            assert subscriber.receive(TIMEOUT_SECONDS) == make_action()
        wait_until(lambda: subscriber.receive(0.1) is None and notices)
        with open_publisher(endpoint) as output:
            wait_for_subscriber(output)
            output.send_message(make_action(run="b"))
            assert subscriber.receive(TIMEOUT_SECONDS) == make_action(run="b")
    assert notices == [Silence(endpoint), Resumed(endpoint), Restarted("hall")]


def test_async_receive_yields_and_survives_cancellation():
    async def listen(output):
        async with Subscriber(output.endpoint) as subscriber:
            wait_for_subscriber(output)
            with pytest.raises(asyncio.TimeoutError):
                await asyncio.wait_for(subscriber.receive_async(), 0.05)
            received = []
            asyncio.get_running_loop().call_later(0.05, output.send_message, make_action())
            async for message in subscriber:
                received.append(message.seq)
                if len(received) == 3:
                    break
                output.send_message(make_action(seq=message.seq + 1))
            return received

    with open_publisher() as output:
        assert asyncio.run(listen(output)) == [1, 2, 3]


def test_label_given_as_a_topic_is_rejected(tmp_path):
    with pytest.raises(KinedgeError, match="action/, activity/"):
        Subscriber(f"ipc://{tmp_path}/s", topics=["wave"])


def test_subscriber_does_not_import_numpy():
    code = "import sys; from kinedge import Subscriber; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
