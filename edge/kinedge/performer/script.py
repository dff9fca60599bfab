"""A performer's script, and the recording and ground truth that it produces."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kinedge.errors import KinedgeError
from kinedge.performer.keyframes import MOVES
from kinedge.performer.posture_moves import POSTURE_MOVES
from kinedge.skeletons.frames import PersonId
from kinedge.skeletons.recording import Recording

IDLE, FIDGET, WALK = "idle", "fidget", "walk"
REPERTOIRE = (*MOVES, *POSTURE_MOVES, WALK)
_MAX_STEP_SECONDS = 600  # a step's frames are generated at once


@dataclass(frozen=True)
class Step:
    move: str
    """One of `REPERTOIRE`; `idle` or `fidget`, which leave no span; or any other name."""
    seconds: float | None = None
    """The duration. None is the subject's typical duration."""
    extent: float = 1.0
    """The amplitude: 1 is the whole move, and 0.4 reverses before halfway."""
    pause: float = 1.0
    """Seconds at rest afterwards."""


class TrueSpan(NamedTuple):
    """The ground truth of one move. Times are in seconds."""

    label: str
    start: float
    end: float
    person: PersonId
    extent: float


class Performance(NamedTuple):
    recording: Recording
    spans: list[TrueSpan]


def parse_script(text: str) -> list[Step]:
    """Parse comma-separated moves, each with an optional duration in seconds: `sit,fall=40`."""
    steps = []
    for item in text.split(","):
        move, separator, duration = (part.strip() for part in item.partition("="))
        try:
            seconds = float(duration) if separator else None
        except ValueError:
            seconds = math.nan
        if not move or (seconds is not None and not 0 < seconds <= _MAX_STEP_SECONDS):
            raise KinedgeError(
                f"The performer's script has the invalid move {item!r}. Give NAME or NAME=SECONDS, "
                f"with more than 0 and at most {_MAX_STEP_SECONDS} seconds, as in sit,fall=40."
            )
        steps.append(Step(move, seconds))
    return steps


def together(*performances: Performance) -> Performance:
    """Merge `performances` into one scene. They need different person ids and the same rate."""
    recordings = [performance.recording for performance in performances]
    times = np.concatenate([recording.times for recording in recordings])
    poses = np.concatenate([recording.poses for recording in recordings])
    people = [person for recording in recordings for person in recording.people]
    order = np.argsort(times, kind="stable")
    spans = [span for performance in performances for span in performance.spans]
    return Performance(
        Recording(times[order], [people[row] for row in order], poses[order]),
        sorted(spans, key=lambda span: span.start),
    )
