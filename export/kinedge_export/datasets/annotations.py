"""A dataset in memory: recordings with their subjects and labeled spans."""

from dataclasses import dataclass
from pathlib import Path

from kinedge.skeletons.frames import PersonId
from kinedge.skeletons.recording import Recording


@dataclass(frozen=True)
class Span:
    """A labeled interval, in seconds on the recording's clock. Equal ends mark an instant."""

    label: str
    start: float
    end: float
    person: PersonId | None = None
    whole: bool = False
    """Whether the label applies to the whole clip, from its first frame to its last."""


@dataclass(frozen=True)
class LabeledRecording:
    """One file of a dataset, with its subject and its labels."""

    path: Path
    subject: str | None
    recording: Recording
    spans: tuple[Span, ...]
