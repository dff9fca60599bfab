"""What the live view shows of each person: skeleton, color, posture and recent score peaks."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from math import inf

from msgspec import Struct
from msgspec.structs import replace

from kinedge.messaging.messages import Point
from kinedge.outputs.base import FrameResult, ModelInfo
from kinedge.outputs.zeromq import get_visible_joints
from kinedge.recognition.events import NEAR_MISS_DESCRIPTIONS, Event, NearMiss, PersonState
from kinedge.recognition.posture_states import FallState
from kinedge.skeletons.frames import PersonId, Pose

HIGHLIGHT_SECONDS = 3
PEAK_HOLD_SECONDS = 10
DEPARTED_HOLD_SECONDS = 30
PALETTE_SIZE = 8

_FRAME_TIMEOUT_SECONDS = 1


class ScorePeak(Struct, frozen=True, omit_defaults=True):
    """One label's recent maximum, and its outcome. Times are on the monotonic clock."""

    score: float
    time: float
    fired_at: float | None = None
    highlighted_until: float = 0.0
    suppression_reason: str | None = None


class PersonView(Struct, frozen=True):
    """One person, as the page receives them in JSON."""

    id: str
    """As text, since a tracker's 64-bit id would lose digits as a JavaScript number."""
    color_index: int
    joints: dict[str, Point] = {}
    scores: Sequence[float] = ()
    """In the order of the model's labels, as are `peaks`."""
    peaks: Sequence[ScorePeak] = ()
    distance: float | None = None
    posture: str | None = None
    activity: str | None = None
    is_armed: bool = False
    departed_at: float | None = None


@dataclass(slots=True)
class _PersonRecord:
    color_index: int
    last_seen_at: float = -inf
    is_present: bool = True
    peaks: list[ScorePeak] = field(default_factory=list)


class SceneTracker:
    """Keeps each person's peaks, so that they can be inspected later, or after the person left."""

    def __init__(self) -> None:
        self._label_indices: dict[str, int] = {}
        self._thresholds: list[float] = []
        self._records: dict[PersonId, _PersonRecord] = {}
        self._poses: dict[PersonId, Pose] = {}
        self._frame_time = -inf

    def set_model(self, model: ModelInfo) -> None:
        """Adopt the labels and thresholds of `model`, and discard all peaks."""
        self._label_indices = {label: index for index, label in enumerate(model.labels)}
        self._thresholds = [model.thresholds[label] for label in model.labels]
        for record in self._records.values():
            record.peaks = []

    def get_color_index(self, person: PersonId) -> int:
        """Return the palette index of someone who was in the latest result."""
        return self._records[person].color_index

    def update(self, result: FrameResult) -> None:
        """Take the next result. Call this for every frame, or a peak could be lost."""
        now = result.capture_time
        if result.frame:
            self._poses, self._frame_time = result.frame.people, now
        elif now - self._frame_time > _FRAME_TIMEOUT_SECONDS:
            self._poses = {}
        self._update_presence(result)
        for state in result.people:
            self._update_peaks(state, now)
        for miss in result.near_misses:
            peaks, index = self._get_peaks(miss.person), self._label_indices[miss.label]
            if now >= peaks[index].highlighted_until:  # An action's tail must not hide its event.
                reason = NEAR_MISS_DESCRIPTIONS[miss.reason]
                peaks[index] = ScorePeak(miss.score, now, suppression_reason=reason)
        for event in result.events:
            self._get_peaks(event.person)[self._label_indices[event.label]] = ScorePeak(
                event.score, now, fired_at=now, highlighted_until=now + HIGHLIGHT_SECONDS
            )

    def build_views(self, result: FrameResult) -> list[PersonView]:
        """Return those present and recently departed, in order of arrival, after `update`."""
        states = {state.person: state for state in result.people}
        postures = {state.person: state.posture for state in result.postures}
        return [
            self._build_view(person, states.get(person), postures.get(person))
            for person, record in self._records.items()
            if record.is_present
            or (record.peaks and result.capture_time - record.last_seen_at < DEPARTED_HOLD_SECONDS)
        ]

    def _update_presence(self, result: FrameResult) -> None:
        present = [*self._poses, *result.positions, *(state.person for state in result.people)]
        # A decision can come with the result in which its person is first absent.
        decisions: list[Event | NearMiss | FallState]
        decisions = [*result.events, *result.near_misses, *result.fall_changes]
        current = dict.fromkeys(present + [decision.person for decision in decisions])
        if any(person not in self._records for person in current):
            self._add_people(current)
        for person, record in self._records.items():
            record.is_present = person in present
            if person in current:
                record.last_seen_at = result.capture_time

    def _add_people(self, current: Collection[PersonId]) -> None:
        """Give each new person of `current` an unused color, at the expense of the departed."""
        departed = [person for person in self._records if person not in current]
        departed.sort(key=lambda person: self._records[person].last_seen_at)
        while departed and len(departed) + len(current) > PALETTE_SIZE:
            del self._records[departed.pop(0)]
        for person in current:
            if person not in self._records:
                used = [record.color_index for record in self._records.values()]
                self._records[person] = _PersonRecord(min(range(PALETTE_SIZE), key=used.count))

    def _update_peaks(self, state: PersonState, now: float) -> None:
        peaks = self._get_peaks(state.person)
        for index, (score, peak) in enumerate(zip(state.scores, peaks, strict=True)):
            if now - peak.time > PEAK_HOLD_SECONDS:
                peaks[index] = ScorePeak(score, now)
            elif score > peak.score or score >= self._thresholds[index]:
                peaks[index] = replace(peak, score=max(score, peak.score), time=now)

    def _get_peaks(self, person: PersonId) -> list[ScorePeak]:
        record = self._records[person]
        record.peaks = record.peaks or [ScorePeak(0.0, 0.0)] * len(self._thresholds)
        return record.peaks

    def _build_view(
        self, person: PersonId, state: PersonState | None, posture: str | None
    ) -> PersonView:
        record, pose = self._records[person], self._poses.get(person)
        view = PersonView(
            str(person),
            record.color_index,
            joints={} if pose is None else get_visible_joints(pose),
            peaks=tuple(record.peaks),
            posture=posture,
            departed_at=None if record.is_present else record.last_seen_at,
        )
        if state is None:
            return view
        return replace(
            view,
            scores=state.scores,
            distance=state.position[2],
            activity=state.activity.label if state.activity else None,
            is_armed=state.armed_until is not None,
        )
