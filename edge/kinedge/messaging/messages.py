"""The messages that the daemon publishes, their topics, and their wire format."""

import re
from functools import lru_cache
from typing import ClassVar

import msgspec
from msgspec import Struct

DEFAULT_ENDPOINT = "tcp://127.0.0.1:5556"

# Not imported from `skeletons`, so that a subscriber doesn't load NumPy.
type PersonId = int | str
type Point = tuple[float, float, float]
type OptionalPoint = tuple[float | None, float | None, float | None] | None

_RESERVED_CHARACTERS = re.compile(r"[%/+#\x00-\x1f\x7f-\x9f]")


@lru_cache(maxsize=1024)
def encode_topic_level(text: str) -> str:
    """Percent-encode the characters of `text` that are special in a ZeroMQ or MQTT topic."""
    return _RESERVED_CHARACTERS.sub(
        lambda match: "".join(f"%{byte:02X}" for byte in match[0].encode()), text
    )


def build_action_topic(label: str) -> str:
    """Return the ZeroMQ topic of the action `label`."""
    return f"action/{encode_topic_level(label)}/"


class Message(Struct, frozen=True, kw_only=True):
    """The envelope: the fields that every message has."""

    kind: ClassVar[str]

    v: int = 1
    device: str = ""
    run: str = ""
    seq: int = 0
    """Counts from 1, for each topic and run."""
    time: float = 0.0
    """Unix time of the frame's capture."""

    @property
    def topic(self) -> str:
        return f"{self.kind}/"


class ActionMessage(Message, frozen=True):
    kind = "action"

    label: str
    score: float
    person: PersonId
    position: Point
    start: float
    end: float
    t: float
    latency_ms: float

    @property
    def topic(self) -> str:
        return build_action_topic(self.label)


class ActivityMessage(Message, frozen=True):
    kind = "activity"

    person: PersonId
    label: str
    score: float
    since: float


class PostureMessage(Message, frozen=True):
    kind = "posture"

    person: PersonId
    posture: str
    """`standing`, `sitting`, `lying` or `unknown`."""
    since: float


class FallMessage(Message, frozen=True):
    kind = "fall"

    id: int
    person: PersonId
    state: str
    """`fallen`, `still_down` or `recovered`."""
    position: Point
    since: float
    t: float


class PersonPosition(Struct, frozen=True):
    person: PersonId
    position: Point


class PresenceMessage(Message, frozen=True):
    kind = "presence"

    people: list[PersonPosition]


class Percentiles(Struct, frozen=True):
    p50: float
    p95: float
    p99: float


class HealthMessage(Message, frozen=True):
    kind = "health"

    state: str
    """`ok`, or every fault, joined by semicolons."""
    fps: float
    latency_ms: Percentiles | None
    """Over the last ten seconds, or None if they had no frame."""
    budget_ms: float
    shed: list[str]
    """The load-shedding steps in effect."""
    dropped: int
    model: str
    published: dict[str, int]
    """The latest `seq` of each action topic, so that a lost action shows within a second."""
    tracking: bool = True
    """False while the source can't tell who is present. `presence/` is then not published."""


class PersonJoints(Struct, frozen=True):
    person: PersonId
    joints: dict[str, OptionalPoint]
    """The daemon omits unseen joints. Other senders may write null or NaN for them."""


class SkeletonMessage(Message, frozen=True):
    """Published on `skeleton_bind`, and read by a `zmq:` source."""

    kind = "skeleton"

    t: float
    people: list[PersonJoints]


_DECODERS = {schema.kind: msgspec.json.Decoder(schema) for schema in Message.__subclasses__()}
MESSAGE_KINDS = tuple(_DECODERS)


def encode_message(message: Message) -> tuple[bytes, bytes]:
    """Return the two parts of a ZeroMQ message: the topic and the JSON body."""
    return message.topic.encode(), msgspec.json.encode(message)


def decode_message(parts: list[bytes]) -> Message | None:
    """Decode a topic and a body. Return None for an unknown kind; raise ValueError if malformed."""
    topic, body = parts
    decoder = _DECODERS.get(topic.decode().partition("/")[0])
    try:
        return decoder.decode(body) if decoder else None
    except msgspec.DecodeError as error:
        raise ValueError(str(error)) from error
