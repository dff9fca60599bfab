"""The performer as a source: a looping script, or one move for each prompt."""

import zlib
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import cycle
from typing import override

from kinedge.labels import BACKGROUND_LABEL
from kinedge.performer import Performer, Step, TrueSpan
from kinedge.performer.keyframes import STARTER_MOVES
from kinedge.performer.script import FIDGET, IDLE, WALK
from kinedge.skeletons.frames import Frame
from kinedge.sources.base import TimestampedFrame
from kinedge.sources.playback import RecordingSource

_DEFAULT_LABELS = (*STARTER_MOVES, WALK)
_PAUSE_SECONDS = 1.5
_INITIAL_STEP = Step(IDLE, 0.7, pause=0)
_WAITING_STEP = Step(IDLE, 0.1, pause=0)


class PerformerSource(RecordingSource):
    """Loops over `script`, or else `labels` and some fidgeting, until it is prompted."""

    def __init__(
        self, speed: float = 1.0, *, labels: Sequence[str] = (), script: Sequence[Step] = ()
    ) -> None:
        moves = (*(labels or _DEFAULT_LABELS), FIDGET)
        self.script = list(script) or [Step(move, pause=_PAUSE_SECONDS) for move in moves]
        self.latest_frame: Frame | None = None
        self.started_moves: deque[TrueSpan] = deque(maxlen=64)
        """The ground truth of the most recent moves, added as each starts."""
        self._performer = Performer()
        self._pending_steps = deque([_INITIAL_STEP])
        self._default_steps: Iterator[Step] = cycle(self.script)
        super().__init__(self._generate_frames(), speed)

    @override
    def read(self, timeout_seconds: float) -> TimestampedFrame | None:
        capture = super().read(timeout_seconds)
        if capture:
            self.latest_frame = capture.frame
        return capture

    @override
    def on_session_start(self, subject: str, seed: int) -> None:
        """Switch to the body that belongs to `subject`, and stand still."""
        body = zlib.crc32(subject.encode())
        self._performer = Performer(body, seed=seed, start=self._performer.clock)
        self.on_prompt(IDLE, None)

    @override
    def on_prompt(self, label: str, duration_seconds: float | None) -> None:
        """Perform `label` once, after the current move, and then stand still."""
        move = FIDGET if label == BACKGROUND_LABEL else label
        self._default_steps = cycle([_WAITING_STEP])
        self._pending_steps = deque([Step(move, duration_seconds, pause=0)])

    def _generate_frames(self) -> Iterator[Frame]:
        while True:
            is_pending = bool(self._pending_steps)
            step = self._pending_steps.popleft() if is_pending else next(self._default_steps)
            start = self._performer.clock
            recording, _ = self._performer.perform([step])
            if step.move != IDLE:
                end = self._performer.clock - step.pause
                self.started_moves.append(TrueSpan(step.move, start, end, person=0, extent=1))
            yield from recording
