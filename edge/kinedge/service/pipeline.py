"""From a frame to its result. This does no I/O, so it can be tested and timed alone."""

from collections.abc import Sequence
from time import monotonic, time

from msgspec.structs import replace

from kinedge.messaging.messages import HealthMessage
from kinedge.outputs.base import FrameResult
from kinedge.recognition.events import Event, NearMiss, PersonState, Position
from kinedge.recognition.posture_monitor import PostureMonitor
from kinedge.recognition.posture_states import FallState, PostureState
from kinedge.recognition.recognizer import Recognizer
from kinedge.service.config import Config
from kinedge.service.message_builder import MessageBuilder
from kinedge.skeletons.frames import Frame, PersonId
from kinedge.sources.base import TimestampedFrame


class Pipeline:
    """Recognizes actions, postures and falls, and builds the messages of the device `device`."""

    def __init__(self, recognizer: Recognizer, device: str) -> None:
        self._recognizer = recognizer
        self._posture_monitor = PostureMonitor()
        self._message_builder = MessageBuilder(device)
        self._reports_falls = True
        self._is_tracking = False
        self._source_remedy: str | None = None
        self._has_timed_out = False
        self._last_capture_time = monotonic()
        self._last_positions: dict[PersonId, Position] = {}

    def configure(self, recognizer: Recognizer, config: Config) -> None:
        """Apply a new model or config. Open falls and each topic's `seq` carry over."""
        if recognizer is not self._recognizer:
            self._is_tracking = False  # Presence is unknown until its first frame.
        self._recognizer = recognizer
        self._reports_falls = config.falls.enabled
        self._posture_monitor.still_down_seconds = config.falls.still_down_seconds
        self._message_builder.device = config.device
        self._message_builder.includes_skeletons = config.skeleton_bind is not None

    def process_frame(
        self, capture: TimestampedFrame, source_fault: str | None = None, skip_preview: bool = False
    ) -> FrameResult:
        """Return the result of `capture`. `source_fault` is the source's current fault, if any."""
        frame = capture.frame
        self._last_capture_time, self._has_timed_out = capture.capture_time, False
        # An empty frame from a source with a fault, such as darkness, is not an empty room.
        self._is_tracking = bool(frame.people) or source_fault is None
        events = self._recognizer.push(frame)
        changes = self._posture_monitor.push(frame)
        result = self._build_result(
            capture.capture_time, changes, events, self._recognizer.near_misses, frame, skip_preview
        )
        return self._add_messages(result)

    def process_timeout(self) -> FrameResult:
        """Decide the pending events of a live source that has stopped delivering frames."""
        self._is_tracking, self._has_timed_out = False, True
        return self._flush_recognizer(self._advance_postures())

    def process_end(self) -> FrameResult:
        """Decide the pending events and falls at the end of a file."""
        return self._flush_recognizer(self._posture_monitor.finish())

    def build_heartbeat(self, health: HealthMessage, source_remedy: str | None) -> FrameResult:
        """Return a result with no frame, whose messages repeat each state and end in `health`."""
        self._source_remedy = source_remedy
        changes = self._advance_postures() if self._has_timed_out else ()
        return self._add_messages(self._build_result(monotonic(), changes), health)

    def build_unsequenced_heartbeat(self, health: HealthMessage, remedy: str) -> FrameResult:
        """Return a result with `health` alone, and a `seq` of 0, for before the first frame."""
        result = self._build_result(monotonic(), ())
        message = replace(health, tracking=False)
        message = self._message_builder.fill_envelope(message, result.unix_time, seq=0)
        return replace(result, messages=[message], source_remedy=remedy)

    def _advance_postures(self) -> Sequence[PostureState | FallState]:
        return self._posture_monitor.advance(monotonic() - self._last_capture_time)

    def _flush_recognizer(self, changes: Sequence[PostureState | FallState]) -> FrameResult:
        events = self._recognizer.finish()
        result = self._build_result(monotonic(), changes, events, self._recognizer.near_misses)
        return self._add_messages(result)

    def _build_result(
        self,
        capture_time: float,
        changes: Sequence[PostureState | FallState],
        events: Sequence[Event] = (),
        near_misses: Sequence[NearMiss] = (),
        frame: Frame | None = None,
        skip_preview: bool = False,
    ) -> FrameResult:
        people = self._recognizer.get_person_states()
        fall_changes = [change for change in changes if isinstance(change, FallState)]
        return FrameResult(
            frame=frame,
            capture_time=capture_time,
            unix_time=time() - (monotonic() - capture_time),
            events=events,
            near_misses=near_misses,
            people=people,
            positions=self._locate_people(people),
            postures=self._posture_monitor.postures,
            falls=self._posture_monitor.falls if self._reports_falls else (),
            fall_changes=fall_changes if self._reports_falls else (),
            is_tracking=self._is_tracking,
            source_remedy=self._source_remedy,
            skip_preview=skip_preview,
        )

    def _locate_people(self, people: Sequence[PersonState]) -> dict[PersonId, Position]:
        """Someone whom the tracker lost while they were lying is still at their last position."""
        positions = {state.person: state.position for state in people}
        last_positions = self._last_positions | positions
        self._last_positions = {}
        for state in self._posture_monitor.postures:
            if state.person in last_positions:
                self._last_positions[state.person] = last_positions[state.person]
                if state.posture == "lying":
                    positions[state.person] = last_positions[state.person]
        return positions

    def _add_messages(
        self, result: FrameResult, health: HealthMessage | None = None
    ) -> FrameResult:
        messages = self._message_builder.build_messages(result, health)
        return replace(result, messages=messages) if messages else result
