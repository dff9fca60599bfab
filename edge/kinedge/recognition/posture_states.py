"""Posture and fall states. Times are in seconds on the source's clock, positions in meters."""

from typing import Literal

from msgspec import Struct

from kinedge.recognition.events import Position
from kinedge.skeletons.frames import PersonId

type Posture = Literal["standing", "sitting", "lying", "unknown"]
type FallPhase = Literal["fallen", "still_down", "recovered"]

DEFAULT_STILL_DOWN_SECONDS = 30.0


class PostureState(Struct, frozen=True):
    """A person's posture, and when it began."""

    person: PersonId
    posture: Posture
    since: float


class PostureSpan(Struct, frozen=True):
    """An interval of a recording in which a person had one posture."""

    person: PersonId
    posture: Posture
    start: float
    end: float


class FallState(Struct, frozen=True):
    """One state of a fall. `id`, `person` and `since` are the same in all of its states."""

    id: int
    person: PersonId
    state: FallPhase
    position: Position
    """Where the person was last seen, when this state was decided."""
    since: float
    """When the person reached the floor, or was lost while falling."""
    t: float
    """When this state was decided."""
