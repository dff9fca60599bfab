"""The interface between the daemon and its outputs. Data flows one way, toward the outputs."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

from msgspec import Struct

from kinedge.messaging.messages import Message
from kinedge.recognition.events import Event, NearMiss, PersonState, Position
from kinedge.recognition.posture_states import FallState, PostureState
from kinedge.skeletons.frames import Frame, PersonId


class ModelInfo(Struct, frozen=True):
    """What outputs need of the current model. `thresholds` include the sensitivity."""

    name: str
    labels: tuple[str, ...]
    action_labels: tuple[str, ...]
    """The labels that can give an event."""
    thresholds: Mapping[str, float]


class FrameResult(Struct, frozen=True, kw_only=True):
    """All that the daemon derived from one frame. It is never modified, so threads may share it."""

    frame: Frame | None = None
    """None for a heartbeat, a source timeout and the end of a file."""
    capture_time: float
    """`time.monotonic()` at the frame's capture or, without a frame, at this result's creation."""
    unix_time: float = 0.0
    """The same instant on the wall clock."""
    events: Sequence[Event] = ()
    near_misses: Sequence[NearMiss] = ()
    people: Sequence[PersonState] = ()
    """The scores and activity of each person who is being recognized."""
    positions: Mapping[PersonId, Position] = {}
    """Everyone present: `people`, and those whom the tracker lost while they were lying."""
    postures: Sequence[PostureState] = ()
    falls: Sequence[FallState] = ()
    """The open falls: `fallen` or `still_down`."""
    fall_changes: Sequence[FallState] = ()
    """The changes that this frame decided, `recovered` included."""
    is_tracking: bool = True
    """False while the source is stalled, or has a fault and no people. Presence is then unknown."""
    source_remedy: str | None = None
    """What the user can do about the source's fault."""
    messages: Sequence[Message] = ()
    """What there is to publish, in order, with the envelopes filled in."""
    skip_preview: bool = False
    """True for most frames while load is shed: outputs should skip their display-only work."""


class Output(ABC):
    """A sink for frame results. The daemon calls it from its loop, so no method may block."""

    has_preview = False
    """Whether it does less work for a result with `skip_preview`."""
    fault: str | None = None
    """Why it is not working, in a few words, for `health/`."""

    @property
    def needs_reopen(self) -> bool:
        """Whether a reload must replace it although its settings are unchanged."""
        return False

    def set_model(self, model: ModelInfo) -> None:  # noqa: B027 (an optional hook)
        """Called before the first `write`, and after each reload."""

    @abstractmethod
    def write(self, result: FrameResult) -> None:
        """Called for every frame, and for a heartbeat each second."""

    @abstractmethod
    def close(self) -> None:
        """Release sockets and threads."""
