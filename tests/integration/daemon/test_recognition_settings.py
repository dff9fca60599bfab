"""Arming, disabled labels, occlusion and the history, from the config to a subscriber."""

from contextlib import contextmanager
from itertools import count

import numpy as np
import pytest

from daemon_helpers import (
    QueueSource,
    detect_events,
    make_config,
    make_frames,
    wait_for_health,
    wait_for_message,
    wait_until,
)
from kinedge import JOINTS, Frame, Subscriber
from kinedge.history.config import HistoryConfig
from kinedge.history.store import HistoryStore
from kinedge.recognition.arming import ArmingConfig
from kinedge.service.runner import run_in_background
from kinedge.sources.playback import RecordingSource

pytestmark = pytest.mark.usefixtures("fast_heartbeat")


@contextmanager
def run_device(**settings):
    """Yield the daemon, and a function that plays the gestures and returns the labels published."""
    source = QueueSource()
    with (
        run_in_background(make_config(**settings), source) as daemon,
        Subscriber(daemon.endpoint, topics=["action/", "presence/"]) as subscriber,
    ):

        def play_gestures():
            last_frame = list(make_frames())[-1]
            sentinel = Frame(last_frame.t + 5, {"sentinel": last_frame.people[0]})
            source.put_frames([*make_frames(), sentinel])
            wait_for_message(subscriber, "presence", lambda message: has_person(message, 0))
            labels = []
            while not has_person(message := wait_until(lambda: subscriber.receive(0)), "sentinel"):
                labels += [message.label] if message.kind == "action" else []
            return labels

        yield daemon, play_gestures


def has_person(message, person):
    return any(entry.person == person for entry in getattr(message, "people", ()))


@pytest.fixture(scope="module")
def labels():
    return [event.label for event in detect_events(make_frames())]


def test_disabled_label_is_not_published(labels):
    with run_device(disabled_labels=(labels[0],)) as (_, play_gestures):
        assert play_gestures() == labels[1:]


def test_actions_are_published_only_after_the_arming_gesture(labels):
    with run_device(arming=ArmingConfig(labels[1], seconds=60)) as (_, play_gestures):
        assert play_gestures() == labels[1:]


def test_mark_takes_effect_in_the_running_daemon_and_survives_a_reload(tmp_path, labels):
    history = HistoryConfig(directory=str(tmp_path))
    with run_device(history=history) as (_, play_gestures):
        assert play_gestures() == labels
    with run_device(history=history) as (daemon, play_gestures), HistoryStore(tmp_path) as store:
        actions = [entry for entry in store.list_entries() if entry.kind == "action"]
        assert sorted(entry.label for entry in actions) == sorted(labels)
        [entry] = [entry for entry in actions if entry.label == labels[0]]
        loader = daemon.components.correction_loader
        previous_corrections = loader.corrections
        store.set_mark(entry.id, "wrong")
        wait_until(lambda: loader.corrections is not previous_corrections)
        assert play_gestures() == labels[1:]
        daemon.reload(lambda: make_config(history=history, sensitivity=0.51))
        assert play_gestures() == labels[1:]
        daemon.reload(make_config)
        assert play_gestures() == labels


def test_health_reports_someone_who_is_mostly_unseen():
    pose = next(iter(make_frames())).people[0].copy()
    pose[[name != "head" for name in JOINTS]] = np.nan
    source = RecordingSource((Frame(index / 30, {0: pose}) for index in count()), speed=5)
    with (
        run_in_background(make_config(), source) as daemon,
        Subscriber(daemon.endpoint, topics="health/") as subscriber,
    ):
        wait_for_health(subscriber, "too little of someone is seen")
