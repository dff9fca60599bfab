"""Notices that tell a subscriber of lost messages and of the state of its connection."""

from msgspec import Struct

from kinedge.messaging.messages import HealthMessage, Message


class Gap(Struct, frozen=True):
    """`missed` messages on `topic` were published but not received."""

    topic: str
    missed: int

    def __str__(self) -> str:
        return f"Missed {self.missed} on {self.topic}"


class Silence(Struct, frozen=True):
    """Nothing has arrived from `endpoint` within the timeout, not even a heartbeat."""

    endpoint: str

    def __str__(self) -> str:
        return (
            f"No messages from {self.endpoint}. "
            "Is kinedge running there, and does it require a key?"
        )


class Resumed(Struct, frozen=True):
    """Messages arrive from `endpoint` again, after a `Silence`."""

    endpoint: str

    def __str__(self) -> str:
        return f"Receiving from {self.endpoint}"


class Restarted(Struct, frozen=True):
    """The daemon on `device` has a new `run`."""

    device: str

    def __str__(self) -> str:
        return f"{self.device} has restarted"


class Unreadable(Struct, frozen=True):
    """A message was skipped because it could not be decoded."""

    cause: str

    def __str__(self) -> str:
        return f"Skipped a malformed message: {self.cause}"


type Notice = Gap | Silence | Resumed | Restarted | Unreadable


class SequenceChecker:
    """Detects restarts and gaps on the prefixes `topics`, from each message's `run` and `seq`.

    Messages published before the subscriber connected are not a gap.
    """

    def __init__(self, topics: tuple[str, ...]) -> None:
        self._topics = topics
        self._run: str | None = None
        self._last_seq: dict[str, int] = {}
        # Once true, an action topic that is not in `_last_seq` is known to be at 0.
        self._has_action_baseline = False

    def check_message(self, message: Message) -> list[Notice]:
        """Return the restart and the gaps that `message` reveals."""
        notices: list[Notice] = []
        if message.run != self._run:
            has_restarted = self._run is not None
            if has_restarted:
                notices.append(Restarted(message.device))
            self._run, self._last_seq, self._has_action_baseline = message.run, {}, has_restarted
        notices += self._advance_topic(message.topic, message.seq - 1)
        self._last_seq[message.topic] = message.seq
        if isinstance(message, HealthMessage):
            for topic, seq in message.published.items():
                notices += self._advance_topic(topic, seq)
            self._has_action_baseline = True
        return notices

    def _advance_topic(self, topic: str, seq: int) -> list[Gap]:
        """Record that `topic` has reached `seq`, and return the gap since the last one received."""
        starts_at_zero = self._has_action_baseline and topic.startswith("action/")
        missed = seq - self._last_seq.get(topic, 0 if starts_at_zero else seq)
        self._last_seq[topic] = seq
        return [Gap(topic, missed)] if missed > 0 and topic.startswith(self._topics) else []
