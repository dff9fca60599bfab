"""Turning a frame's result into the messages to publish."""

import secrets
from collections import Counter
from collections.abc import Iterator
from time import monotonic

from msgspec.structs import asdict, replace

from kinedge.messaging.messages import (
    ActionMessage,
    ActivityMessage,
    FallMessage,
    HealthMessage,
    Message,
    PersonId,
    PersonPosition,
    PostureMessage,
    PresenceMessage,
)
from kinedge.outputs.base import FrameResult
from kinedge.outputs.zeromq import build_skeleton_message


class MessageBuilder:
    """Holds what lasts for a run: its id, each topic's `seq`, and the last published states."""

    def __init__(self, device: str) -> None:
        self.device = device
        self.includes_skeletons = False
        self._run_id = secrets.token_hex(8)
        self._last_seq: Counter[str] = Counter()
        self._present_people: set[PersonId] | None = set()
        """None while presence is unknown."""
        self._activity_labels: dict[PersonId, str] = {}
        self._postures: dict[PersonId, str] = {}

    def build_messages(self, result: FrameResult, health: HealthMessage | None) -> list[Message]:
        """Return the events and changed states of `result`; with `health`, all states and it."""
        is_heartbeat = health is not None
        messages = [*_build_events(result, is_heartbeat), *self._build_states(result, is_heartbeat)]
        # A faulty camera's empty frames would look like an empty room to a `zmq:` source.
        if (
            self.includes_skeletons
            and result.frame
            and result.is_tracking
            and not result.skip_preview
        ):
            messages.append(build_skeleton_message(result.frame))
        messages = [self._assign_seq(message, result.unix_time) for message in messages]
        if health:
            published = {
                topic: seq for topic, seq in self._last_seq.items() if topic.startswith("action/")
            }
            health = replace(health, published=published, tracking=result.is_tracking)
            messages.append(self._assign_seq(health, result.unix_time))
        return messages

    def fill_envelope[M: Message](self, message: M, unix_time: float, seq: int) -> M:
        """Return `message` with this run's device and id, `unix_time` and `seq`."""
        return replace(message, device=self.device, run=self._run_id, seq=seq, time=unix_time)

    def _assign_seq(self, message: Message, unix_time: float) -> Message:
        topic = message.topic
        self._last_seq[topic] += 1
        return self.fill_envelope(message, unix_time, self._last_seq[topic])

    def _build_states(self, result: FrameResult, include_unchanged: bool) -> Iterator[Message]:
        if not result.is_tracking:
            self._present_people, self._activity_labels, self._postures = None, {}, {}
            return
        if include_unchanged or set(result.positions) != self._present_people:
            self._present_people = set(result.positions)
            yield PresenceMessage([PersonPosition(*item) for item in result.positions.items()])
        activities = [state.activity for state in result.people if state.activity]
        for activity in activities:
            if include_unchanged or activity.label != self._activity_labels.get(activity.person):
                yield ActivityMessage(**asdict(activity))
        self._activity_labels = {activity.person: activity.label for activity in activities}
        for state in result.postures:
            if include_unchanged or state.posture != self._postures.get(state.person):
                yield PostureMessage(**asdict(state))
        self._postures = {state.person: state.posture for state in result.postures}


def _build_events(result: FrameResult, repeat_open_falls: bool) -> Iterator[Message]:
    for event in result.events:
        latency_ms = round(1000 * (monotonic() - result.capture_time), 2)
        yield ActionMessage(**asdict(event), latency_ms=latency_ms)
    for fall in result.fall_changes:
        yield FallMessage(**asdict(fall))
    for fall in result.falls if repeat_open_falls else ():
        if fall not in result.fall_changes:
            yield FallMessage(**asdict(fall))
