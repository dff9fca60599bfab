from contextlib import closing

import numpy as np
import pytest
import zmq

from daemon_helpers import (
    QueueSource,
    detect_events,
    find_free_port,
    make_config,
    make_frames,
    wait_for_health,
    wait_for_message,
    wait_until,
)
from kinedge import JOINTS, KinedgeError, Subscriber
from kinedge.service.runner import run_in_background
from kinedge.sources.factory import open_source
from kinedge.sources.spec import parse_source
from skeleton_messages import INVALID_MESSAGES, make_message, make_person, name_joints


@pytest.fixture
def tracker(create_socket):
    """A plain socket, and a source that has subscribed to it."""
    sender = create_socket(zmq.XPUB, xpub_verbose=1)
    port = sender.bind_to_random_port("tcp://127.0.0.1")
    with closing(open_source(parse_source(f"zmq:tcp://127.0.0.1:{port}"))) as source:
        sender.recv()
        yield sender, source


def read_until(source, t):
    return wait_until(lambda: (capture := source.read(0.05)) and capture.frame.t == t and capture)


def test_only_the_newest_frame_is_kept(tracker):
    sender, source = tracker
    for t in range(900):
        sender.send_multipart(make_message([make_person()], t / 30))
    read_until(source, 899 / 30)
    assert source.dropped_frame_count > 450


def test_invalid_messages_are_reported_and_hide_no_valid_one(tracker):
    sender, source = tracker
    for t, (parts, _) in enumerate(INVALID_MESSAGES):
        for each in (parts, make_message([], t), parts):
            sender.send_multipart(each)
        read_until(source, t)
    wait_until(lambda: source.read(0.01) is None and "bad skeleton message" in source.fault)


def test_source_reconnects_after_an_oversized_message(tracker):
    sender, source = tracker
    sender.send_multipart([b"skeleton/", bytes(20_000_000)])
    wait_until(lambda: source.read(0.05) is None and sender.poll(0) and sender.recv()[0] == 1)
    wait_until(lambda: sender.send_multipart(make_message([], 7)) or source.read(0.05))


def test_timestamps_in_milliseconds_are_reported(tracker):
    sender, source = tracker
    for t in range(0, 400, 33):
        sender.send_multipart(make_message([make_person()], t))
        read_until(source, t)
    assert "`t` in seconds" in source.fault


def test_y_down_is_reported(tracker):
    sender, source = tracker
    for frame in list(make_frames())[:30]:
        person = make_person(**name_joints(frame.people[0] * (1, -1, 1)))
        sender.send_multipart(make_message([person], frame.t))
        read_until(source, frame.t)
    assert "unusable skeletons: people are upside down" in source.fault


def test_one_message_per_person_loses_nobodys_actions(tracker, monkeypatch):
    monkeypatch.setattr("kinedge.sources.skeleton_stream._ASSEMBLY_TIMEOUT_SECONDS", 60)
    sender, source = tracker
    frames = []
    for frame in make_frames():
        for person in (0, 1):
            joints = name_joints(frame.people[0] + (person, 0, 0))
            sender.send_multipart(make_message([make_person(person, **joints)], frame.t))
        frames.append(read_until(source, frame.t).frame)
    events = detect_events(frames)
    expected = [event.label for event in detect_events(make_frames())]
    for person in (0, 1):
        assert [event.label for event in events if event.person == person] == expected
    assert source.fault is None


def test_one_daemons_skeletons_can_feed_another():
    skeletons = f"tcp://127.0.0.1:{find_free_port()}"
    frames, source = iter(make_frames()), QueueSource()
    with (
        run_in_background(make_config(skeleton_bind=skeletons), source, wait_for_subscriber=False),
        run_in_background(make_config(source=f"zmq:{skeletons}")) as second,
        Subscriber(second.endpoint, topics="") as subscriber,
        Subscriber(skeletons, topics=["skeleton/", "health/"]) as skeleton_subscriber,
    ):
        wait_for_health(skeleton_subscriber, "")
        wait_for_health(subscriber, "")
        source.put_frames([frame := next(frames)])
        [sent] = wait_for_message(skeleton_subscriber, "skeleton").people
        assert np.allclose([sent.joints[name] for name in JOINTS], frame.people[0], atol=1e-4)
        assert wait_for_message(subscriber, "presence", lambda message: message.people)


@pytest.mark.parametrize(("name", "speed"), [("zmq:ipc://x", 2), ("performer", -1), ("zmq:", 1)])
def test_invalid_source_or_speed_is_rejected(name, speed):
    with pytest.raises(KinedgeError, match=r"speed|endpoint"):
        open_source(parse_source(name), speed=speed)
