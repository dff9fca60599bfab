"""The interface of every source of skeleton frames."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from kinedge.skeletons.frames import Frame


class TimestampedFrame(NamedTuple):
    frame: Frame
    capture_time: float
    """`time.monotonic()` when the frame was captured."""


class EndOfSource(Exception):  # noqa: N818 (normal termination, like StopIteration)
    """Raised by `Source.read` after the last frame of a file."""


class Source(ABC):
    """Subclasses implement `read`. The other methods are hooks that do nothing by default."""

    is_live = True
    """A live source keeps only its newest frame. A file source never skips one."""
    fault: str | None = None
    """Why there are no usable frames, in a few words, for `health/`."""
    remedy: str | None = None
    """What the user can do about `fault`."""
    dropped_frame_count = 0
    """The number of frames that a newer one replaced before they were read."""
    degradation_levels: tuple[str, ...] = ()
    """Descriptions of the source's load-shedding levels, mildest first."""

    @abstractmethod
    def read(self, timeout_seconds: float) -> TimestampedFrame | None:
        """Return the next frame, or None if none arrives within `timeout_seconds`."""

    def wait_until_ready(self) -> None:  # noqa: B027
        """Block until a device delivers frames, or raise KinedgeError with its fault and remedy.

        For interactive commands. The daemon does not call it, and lets `read` retry instead.
        """

    def set_degradation_level(self, level: int) -> None:  # noqa: B027
        """Apply the first `level` entries of `degradation_levels`, and revert the others."""

    def on_session_start(self, subject: str, seed: int) -> None:  # noqa: B027
        """Called before `subject` is recorded. `seed` differs between a dataset's sessions."""

    def on_prompt(self, label: str, duration_seconds: float | None) -> None:  # noqa: B027
        """Called when the subject is told to perform `label`, once if the duration is None."""

    def close(self) -> None:  # noqa: B027
        """Release devices, sockets and child processes."""
