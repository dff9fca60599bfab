"""Postures and falls of everyone in a stream of frames. It needs no model."""

import math
from collections.abc import Iterable
from itertools import count

from msgspec.structs import replace

from kinedge.errors import KinedgeError
from kinedge.recognition.body import Body, extract_body
from kinedge.recognition.falls import FallDetector
from kinedge.recognition.floor import FloorEstimator
from kinedge.recognition.posture_states import (
    DEFAULT_STILL_DOWN_SECONDS,
    FallPhase,
    FallState,
    PostureSpan,
    PostureState,
)
from kinedge.recognition.postures import PostureFilter, classify_posture
from kinedge.skeletons.frames import Frame, PersonId
from kinedge.skeletons.presence import ABSENCE_TIMEOUT_US, PresenceTracker
from kinedge.skeletons.resampling import to_microseconds

type StateChange = PostureState | FallState

_MIN_SAMPLE_INTERVAL_SECONDS = 0.045  # a 30 Hz source is sampled at 15 Hz
_MAX_SAMPLE_WEIGHT_SECONDS = 0.25  # the first pose after a gap does not stand for the whole gap
_LOST_LYING_TIMEOUT_SECONDS = 8 * 3600.0
_MAX_LOST_TRACKS = 64
_MATCH_RADIUS_METERS = 1.5
_UPRIGHT_MATCH_RADIUS_METERS = 0.7
_VACANCY_RADIUS_METERS = 0.3
_VACANCY_DELAY_SECONDS = 60.0


class _Track:
    """One person's state. It outlives their id while they are lying or fallen."""

    def __init__(self, t: float, body: Body, floor: FloorEstimator) -> None:
        self.seen_time, self.body = t, body
        self.is_lost = False
        self.filter = PostureFilter(t, classify_posture(body, floor))
        self.detector = FallDetector(floor)
        self.posture: PostureState | None = None
        self.fall: FallState | None = None
        self.fall_time = 0.0
        """The fall's `since`, shifted to the current clock if that has restarted."""


class PostureMonitor:
    """Turns frames into posture and fall states. Use one for each source.

    Args:
        still_down_seconds: The time from a fall to its `still_down` state.
    """

    def __init__(self, still_down_seconds: float = DEFAULT_STILL_DOWN_SECONDS) -> None:
        if not 0 < still_down_seconds < math.inf:
            raise KinedgeError(
                f"still_down_seconds must be finite and above 0, got {still_down_seconds!r}."
            )
        self.still_down_seconds = still_down_seconds
        self.postures: tuple[PostureState, ...] = ()
        """Those of everyone in view, and of those who were lost while lying or fallen."""
        self.falls: tuple[FallState, ...] = ()
        """The falls that have not reached `recovered`."""
        self.floor = FloorEstimator()
        self._presence = PresenceTracker()
        self._tracks: dict[PersonId, _Track] = {}
        self._fall_ids = count(1)
        self._time = -math.inf
        self._is_stale = False

    def push(self, frame: Frame) -> list[StateChange]:
        """Return the changes that `frame` decides.

        A repeated time is dropped. An earlier one restarts the postures, and keeps open falls.
        """
        t = frame.t
        if t == self._time or not math.isfinite(t):
            return []
        changes = self._restart_clock(t) if t < self._time else []
        self._time = t
        time_us = to_microseconds(t)
        for person in self._presence.advance_clock(time_us):
            self._mark_lost(person)
        for person, pose in frame.people.items():
            track = self._tracks.get(person)
            if track and not track.is_lost and t - track.seen_time < _MIN_SAMPLE_INTERVAL_SECONDS:
                continue
            if body := extract_body(pose):
                self._presence.mark_seen(person, time_us)
                if not (track and track.detector.descent):
                    self.floor.update(t, body)
                self._update_track(track or self._add_track(person, body, frame), body)
        return changes + self._collect_changes(t)

    def advance(self, idle_seconds: float) -> list[StateChange]:
        """Return the changes due `idle_seconds` after the last frame of a stalled source."""
        for person, track in list(self._tracks.items()):
            if track.detector.descent or to_microseconds(idle_seconds) >= ABSENCE_TIMEOUT_US:
                self._mark_lost(person)
        return self._collect_changes(self._time + idle_seconds)

    def finish(self) -> list[StateChange]:
        """Decide the falls that are pending at the end of a recording. Open falls remain."""
        for person in self._presence.reset():
            self._mark_lost(person)
        return self._collect_changes(self._time)

    def _restart_clock(self, t: float) -> list[StateChange]:
        changes = self.finish()
        self._tracks = {person: track for person, track in self._tracks.items() if track.fall}
        for track in self._tracks.values():
            track.fall_time += t - self._time
            track.seen_time += t - self._time
            track.filter = PostureFilter(t, "lying")
        self._is_stale = True
        return changes

    def _add_track(self, person: PersonId, body: Body, frame: Frame) -> _Track:
        """Trackers renumber people who fall, so a new id continues a missing track nearby."""
        distances = {
            other: self._compute_match_distance(track, body)
            for other, track in self._tracks.items()
            if other not in frame.people or track.is_lost
        }
        nearest = min(distances, key=distances.__getitem__, default=None)
        if nearest is not None and distances[nearest] <= 1:
            track = self._tracks.pop(nearest)
        else:
            track = _Track(frame.t, body, self.floor)
        self._tracks[person] = track
        return track

    def _compute_match_distance(self, track: _Track, body: Body) -> float:
        """Return the distance from `track` to `body`, as a fraction of the matching radius."""
        points, radius = [track.body.get_center()], _MATCH_RADIUS_METERS
        if descent := track.detector.descent:
            points.append(descent.origin)
        if classify_posture(body, self.floor) == "standing" and (descent or not track.is_lost):
            radius = _UPRIGHT_MATCH_RADIUS_METERS  # a bystander must not end a fall
        center = body.get_center()
        return min(self.floor.compute_horizontal_distance(center, p) for p in points) / radius

    def _update_track(self, track: _Track, body: Body) -> None:
        t = self._time
        elapsed_seconds = min(t - track.seen_time, _MAX_SAMPLE_WEIGHT_SECONDS)
        track.seen_time, track.body, track.is_lost = t, body, False
        posture = classify_posture(body, self.floor)
        track.detector.update(t, body, posture, elapsed_seconds)
        if posture == "unknown" and track.filter.posture == "lying":
            posture = "lying"  # a blanket hides the legs
        track.filter.update(t, posture, elapsed_seconds)
        if posture == "standing" and len(self._tracks) > 1:
            self._clear_vacated_tracks(body)

    def _clear_vacated_tracks(self, standing_body: Body) -> None:
        """If someone stands where a lost person was lying, that person is no longer there."""
        for track in self._tracks.values():
            if track.is_lost and self._time - track.seen_time > _VACANCY_DELAY_SECONDS:
                distance = self.floor.compute_horizontal_distance(
                    standing_body.get_center(), track.body.get_center()
                )
                if distance < _VACANCY_RADIUS_METERS and standing_body.find_straight_axis():
                    track.detector.reset()
                    track.filter.set_posture(self._time, "unknown")

    def _mark_lost(self, person: PersonId) -> None:
        track = self._tracks.get(person)
        if track is None or track.is_lost:
            return
        track.is_lost = True
        track.detector.on_tracking_lost()
        if track.detector.descent:
            track.filter.set_posture(track.detector.descent.t, "lying")
        lost = [other for other, track in self._tracks.items() if track.is_lost]
        if len(lost) > _MAX_LOST_TRACKS:
            del self._tracks[min(lost, key=lambda other: self._tracks[other].detector.is_down)]
            self._is_stale = True

    def _collect_changes(self, t: float) -> list[StateChange]:
        changes: list[StateChange] = []
        for person, track in list(self._tracks.items()):
            if (track.fall or track.detector.is_down) and (
                fall := self._update_fall(t, person, track)
            ):
                changes.append(fall)
            posture, reported = track.filter.posture, track.posture
            if (
                track.is_lost
                and not track.fall
                and (posture != "lying" or t - track.seen_time > _LOST_LYING_TIMEOUT_SECONDS)
            ):
                del self._tracks[person]
                self._is_stale = True
            elif reported is None or reported.posture != posture or reported.person != person:
                track.posture = PostureState(person, posture, track.filter.since)
                changes.append(track.posture)
        if changes or self._is_stale:
            self._is_stale = False
            self.postures = tuple(track.posture for track in self._tracks.values() if track.posture)
            self.falls = tuple(track.fall for track in self._tracks.values() if track.fall)
        return changes

    def _update_fall(self, t: float, person: PersonId, track: _Track) -> FallState | None:
        """Return the next state of the track's fall, if it has changed."""
        fall, descent = track.fall, track.detector.descent
        x, y, z = track.body.get_center()
        position = round(x, 3), round(y, 3), round(z, 3)
        if fall is None:
            assert descent is not None
            track.fall_time = descent.t
            track.filter.set_posture(descent.t, "lying")
            track.fall = FallState(next(self._fall_ids), person, "fallen", position, descent.t, t)
            return track.fall
        state: FallPhase
        if not track.detector.is_down:
            state = "recovered"
        elif fall.state == "fallen" and t - track.fall_time >= self.still_down_seconds:
            state = "still_down"
        else:
            return None
        fall = replace(fall, state=state, position=position, t=t)
        track.fall = None if state == "recovered" else fall
        return fall


def find_falls(
    frames: Iterable[Frame], still_down_seconds: float = DEFAULT_STILL_DOWN_SECONDS
) -> list[FallState]:
    """Return every change of a fall's state in one recording, in time order."""
    monitor = PostureMonitor(still_down_seconds)
    changes = [change for frame in frames for change in monitor.push(frame)] + monitor.finish()
    return [change for change in changes if isinstance(change, FallState)]


def find_posture_spans(frames: Iterable[Frame]) -> list[PostureSpan]:
    """Return the postures in one recording, in the order of their start times."""
    monitor = PostureMonitor()
    spans: list[PostureSpan] = []
    latest: dict[PersonId, PostureState] = {}
    end_times: dict[PersonId, float] = {}

    def close_spans(states: Iterable[PostureState]) -> None:
        current = {state.person: state for state in states}
        for person, state in latest.items():
            successor = current.get(person)
            if successor is not state:
                end = successor.since if successor else end_times.get(person, state.since)
                if end > state.since:
                    spans.append(PostureSpan(person, state.posture, state.since, end))
        latest.clear()
        latest.update(current)

    states = monitor.postures
    for frame in frames:
        monitor.push(frame)
        if monitor.postures is not states:
            close_spans(states := monitor.postures)
        for state in states:
            if state.person in frame.people or state.posture == "lying":
                end_times[state.person] = frame.t
    monitor.finish()
    close_spans(monitor.postures)
    close_spans(())
    return sorted(spans, key=lambda span: span.start)
