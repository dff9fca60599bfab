"""What the recognizer reports. Times are on the source's clock, positions in meters."""

from typing import Literal

from msgspec import Struct

from kinedge.skeletons.frames import PersonId

type Position = tuple[float, float, float]
type NearMissReason = Literal[
    "below_threshold", "too_brief", "outscored", "cooldown", "disabled", "not_armed", "corrected"
]

NEAR_MISS_DESCRIPTIONS: dict[NearMissReason, str] = {
    "below_threshold": "below the threshold",
    "too_brief": "the score was high for a single step",
    "outscored": "another label scored higher",
    "cooldown": "too soon after the previous event",
    "disabled": "the label is disabled",
    "not_armed": "no arming gesture came first",
    "corrected": "matches a motion marked wrong",
}


class Event(Struct, frozen=True):
    """One repetition of an action. `t` is the time of the last frame needed to decide it."""

    label: str
    score: float
    person: PersonId
    position: Position
    start: float
    end: float
    t: float


class NearMiss(Struct, frozen=True):
    """A score peak that gave no event. It has the fields of an `Event`, and the `reason`."""

    label: str
    score: float
    person: PersonId
    position: Position
    start: float
    end: float
    t: float
    reason: NearMissReason


class Activity(Struct, frozen=True):
    """A person's current activity. `label` is `none` if it is none of the model's."""

    person: PersonId
    label: str
    score: float
    since: float


class PersonState(Struct, frozen=True):
    """A snapshot of one present person."""

    person: PersonId
    position: Position
    scores: tuple[float, ...]
    """The smoothed scores that are compared with the thresholds, in the order of the labels."""
    activity: Activity | None
    """None if the model has no activities."""
    armed_until: float | None
    """When the person's arming expires, or None if they are not armed."""


class ClipPrediction(Struct, frozen=True):
    """The nearest class of a whole clip, and whether its score reaches the threshold."""

    label: str
    score: float
    known: bool
