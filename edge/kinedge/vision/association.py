"""Data association: which people are tracked, and which observation belongs to which track."""

import itertools
import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple, Protocol

from kinedge.skeletons.frames import Floats, PersonId, Pose
from kinedge.vision.blazepose import RotatedRoi
from kinedge.vision.geometry import Box
from kinedge.vision.lifting import Lifter
from kinedge.vision.track import PoseObservation, Track
from kinedge.vision.zone import Zone

_LOST_TIMEOUT_SECONDS = 1.5
_OCCLUDED_TIMEOUT_SECONDS = 4.0
_LYING_TIMEOUT_SECONDS = 60.0
"""The detector seldom finds a person who lies down, so their last ROI is tried for this long."""
_UNCONFIRMED_TIMEOUT_SECONDS = 10.0
"""An upright pose whose confidence stays low for this long is furniture that an ROI drifted to."""
_MIN_SEPARATION_METERS = 0.25
"""Two torsos that are closer are the same person's."""
_ZONE_HYSTERESIS_METERS = 0.15


class Candidate(NamedTuple):
    """A detection whose pose has not been estimated yet. `position` is in meters."""

    position: Floats
    roi: RotatedRoi


class ObservationSource(Protocol):
    """One image. Estimating a pose runs a network, so the track manager does it sparingly."""

    @property
    def lifter(self) -> Lifter: ...

    def estimate_pose(self, roi: RotatedRoi, *, is_new: bool = False) -> PoseObservation | None:
        """Return the person in `roi`. `is_new` applies the stricter checks for a candidate."""


class TrackManager:
    """Tracks up to `max_people` in the zone: the nearest first, each until they leave."""

    def __init__(self, zone: Zone) -> None:
        self._zone = zone
        self._tracks: dict[PersonId, Track] = {}
        self._ids = itertools.count(1)
        self._t = -math.inf
        self._max_people = 0

    def update_tracks(self, source: ObservationSource, t: float, max_people: int) -> None:
        """Estimate each tracked person's pose at time `t`, in seconds, from their last ROI."""
        previous_t, self._t, self._max_people = self._t, t, max_people
        alive = [item for item in self._tracks.items() if self._is_alive(item[1])]
        alive.sort(key=lambda item: (self._is_dormant(item[1]), item[1].position[2]))
        self._tracks = dict(alive[:max_people])
        matches = []
        for person, track in self._tracks.items():
            is_lost = track.last_seen < previous_t
            for roi in self._propose_rois(track, is_lost=is_lost):
                observation = source.estimate_pose(roi)
                if (
                    observation
                    and (cost := track.compute_gating_distance(observation.position, t)) < 1
                ):
                    matches.append((is_lost, cost, person, observation))
                    break
        # An ROI can drift onto a passer-by, who then stays with the track that fits best.
        for *_, person, observation in sorted(matches, key=lambda match: match[:2]):
            if not self._is_duplicate(observation.position):
                self._assign_observation(person, observation, source.lifter)

    def acquire_tracks(self, source: ObservationSource, candidates: Iterable[Candidate]) -> None:
        """Recover lost tracks and fill free slots from the detector's `candidates`."""
        for position, roi in sorted(candidates, key=lambda c: c.position[2]):
            is_relevant = self._find_lost_track(position) is not None or self._can_admit(
                position, _ZONE_HYSTERESIS_METERS
            )
            if not is_relevant or self._is_duplicate(position):
                continue
            observation = source.estimate_pose(roi, is_new=True)
            if observation is None or self._is_duplicate(observation.position):
                continue
            if (person := self._find_lost_track(observation.position)) is not None:
                self._assign_observation(person, observation, source.lifter)
            elif self._can_admit(observation.position):
                self._tracks[next(self._ids)] = Track(observation, self._t, source.lifter)

    def predict_poses(self, t: float) -> dict[PersonId, Pose]:
        """Return the poses of the people in the last image, extrapolated to time `t`."""
        return {person: track.predict_pose(t) for person, track in self._visible_tracks.items()}

    @property
    def boxes(self) -> list[Box]:
        """Where the people in the last image are."""
        return [track.box for track in self._visible_tracks.values()]

    @property
    def lost_boxes(self) -> list[Box]:
        """Where the people who are missing from the last image were."""
        return [
            track.box
            for track in self._tracks.values()
            if track.last_seen < self._t and not self._is_dormant(track)
        ]

    @property
    def new_boxes(self) -> list[Box]:
        """Where the people who were first found in the last image are."""
        return [track.box for track in self._tracks.values() if track.first_seen == self._t]

    @property
    def is_certain(self) -> bool:
        """Whether every track was confirmed in the last image."""
        return all(track.last_confirmed == self._t for track in self._tracks.values())

    @property
    def is_full(self) -> bool:
        return len(self._visible_tracks) >= self._max_people

    @property
    def _visible_tracks(self) -> dict[PersonId, Track]:
        return {
            person: track for person, track in self._tracks.items() if track.last_seen == self._t
        }

    def _propose_rois(self, track: Track, *, is_lost: bool) -> Iterator[RotatedRoi]:
        """Yield the ROIs to try in turn. A person who vanishes unoccluded may have fallen."""
        yield track.predict_roi(self._t) if is_lost else track.roi
        if not (self._is_occluded(track) or self._is_dormant(track)):
            yield track.propose_floor_roi()

    def _is_occluded(self, track: Track) -> bool:
        return any(track.is_behind(other) for other in self._tracks.values())

    def _is_dormant(self, track: Track) -> bool:
        """Return whether `track` is lost past its timeout. It then yields its slot to anyone."""
        is_occluded = self._is_occluded(track)
        timeout_seconds = _OCCLUDED_TIMEOUT_SECONDS if is_occluded else _LOST_TIMEOUT_SECONDS
        return self._t - track.last_seen > timeout_seconds

    def _is_alive(self, track: Track) -> bool:
        if track.is_down:
            return 0 < self._t - track.last_seen <= _LYING_TIMEOUT_SECONDS
        is_confirmed = self._t - track.last_confirmed <= _UNCONFIRMED_TIMEOUT_SECONDS
        return self._t > track.last_seen and is_confirmed and not self._is_dormant(track)

    def _assign_observation(
        self, person: PersonId, observation: PoseObservation, lifter: Lifter
    ) -> None:
        x, _, z = observation.position.tolist()
        if self._zone.contains(x, z, _ZONE_HYSTERESIS_METERS):
            self._tracks[person].add_observation(observation, self._t, lifter)
        else:
            del self._tracks[person]

    def _can_admit(self, position: Floats, margin_meters: float = 0.0) -> bool:
        x, _, z = position.tolist()
        active_count = sum(not self._is_dormant(track) for track in self._tracks.values())
        return active_count < self._max_people and self._zone.contains(x, z, margin_meters)

    def _is_duplicate(self, position: Floats) -> bool:
        return any(
            track.compute_separation(position) < _MIN_SEPARATION_METERS
            for track in self._visible_tracks.values()
        )

    def _find_lost_track(self, position: Floats) -> PersonId | None:
        costs = {
            person: track.compute_gating_distance(position, self._t)
            for person, track in self._tracks.items()
            if track.last_seen < self._t
        }
        return min((p for p in costs if costs[p] < 1), key=costs.__getitem__, default=None)
