"""Turns scores into events for everyone present, subject to disabled labels and arming."""

from collections.abc import Collection, Iterable, Mapping
from math import inf

from kinedge.errors import KinedgeError
from kinedge.model.manifest import Manifest
from kinedge.recognition.arming import ArmingConfig, ArmingGate
from kinedge.recognition.corrections import NO_CORRECTIONS, CorrectionSet
from kinedge.recognition.corrector import MIN_CORRECTABLE_SCORE
from kinedge.recognition.events import Activity, Event, NearMiss, PersonState
from kinedge.recognition.inference import StepOutput
from kinedge.recognition.person_spotter import NEAR_MISS_ODDS_RATIO, PersonSpotter, make_near_miss
from kinedge.recognition.sensitivity import scale_odds
from kinedge.skeletons.frames import PersonId
from kinedge.skeletons.resampling import MICROSECONDS_PER_SECOND, ResampledPose


class Spotter:
    """`thresholds` has an entry for each of the manifest's labels.

    A disabled or unarmed action still competes for its motion, which therefore never fires as
    another label.
    """

    def __init__(
        self,
        manifest: Manifest,
        thresholds: Mapping[str, float],
        *,
        disabled_labels: Collection[str] = (),
        arming: ArmingConfig | None = None,
        tracks_near_misses: bool = False,
    ) -> None:
        _check_disabled_labels(disabled_labels, manifest, arming)
        self.people: dict[PersonId, PersonSpotter] = {}
        self.near_misses: tuple[NearMiss, ...] = ()
        """Those decided by the latest `push`."""
        self._manifest = manifest
        self._disabled_labels = frozenset(disabled_labels)
        self._tracks_near_misses = tracks_near_misses
        actions = [label for label in manifest.labels if label not in manifest.lasting]
        self._arming_gate = ArmingGate(arming, actions) if arming else None
        self._action_thresholds: dict[int, float] = {}
        self._activity_thresholds: dict[int, float] = {}
        for index, label in enumerate(manifest.labels):
            if label in actions:
                self._action_thresholds[index] = thresholds[label]
            else:
                is_disabled = label in disabled_labels
                self._activity_thresholds[index] = inf if is_disabled else thresholds[label]
        lowest_threshold = min(self._action_thresholds.values(), default=0.5)
        self._min_score = manifest.spotter.release_ratio * lowest_threshold
        if tracks_near_misses:
            self._min_score = min(
                self._min_score, scale_odds(lowest_threshold, NEAR_MISS_ODDS_RATIO)
            )

    def push(
        self, steps: Iterable[StepOutput], corrections: CorrectionSet = NO_CORRECTIONS
    ) -> list[Event]:
        """Return the events that `steps` decide, and update `near_misses`."""
        events = []
        self.near_misses = ()
        min_score = self._min_score
        if corrections.has_missed_motions:
            min_score = min(min_score, MIN_CORRECTABLE_SCORE)
        for step in steps:
            spotter = self.people.get(step.person) or self._add_person(step)
            if step.scores is None:
                decisions = spotter.finish()
            else:
                decisions = spotter.push(step.pose, step.scores, min_score)
            for decision in decisions:
                match self._apply_gates(spotter.resolve_decision(decision, step.t, corrections)):
                    case Event() as event:
                        events.append(event)
                    case NearMiss() as near_miss:
                        self.near_misses += (near_miss,)
            if step.scores is None:
                self._remove_person(step.person)
        return events

    def get_activities(self) -> list[Activity]:
        """Return each present person's activity. The list is empty if the model has none."""
        return [
            activity for spotter in self.people.values() if (activity := spotter.get_activity())
        ]

    def get_person_states(self) -> tuple[PersonState, ...]:
        """Return an immutable snapshot of everyone present."""
        return tuple([self._build_person_state(spotter) for spotter in self.people.values()])

    def get_last_pose(self, person: PersonId) -> ResampledPose | None:
        """Return the latest resampled pose of `person`, or None if they are absent."""
        spotter = self.people.get(person)
        return spotter.poses[-1] if spotter else None

    def _add_person(self, step: StepOutput) -> PersonSpotter:
        spotter = self.people[step.person] = PersonSpotter(
            step,
            self._manifest,
            self._action_thresholds,
            self._activity_thresholds,
            tracks_near_misses=self._tracks_near_misses,
        )
        return spotter

    def _remove_person(self, person: PersonId) -> None:
        del self.people[person]
        if self._arming_gate:
            self._arming_gate.disarm(person)

    def _apply_gates(self, outcome: Event | NearMiss | None) -> Event | NearMiss | None:
        if outcome is None:
            return None
        if outcome.label in self._disabled_labels:
            return make_near_miss(outcome, "disabled")
        if isinstance(outcome, Event) and (gate := self._arming_gate):
            is_admitted = gate.admit_event(outcome.person, outcome.label, outcome.t)
            return outcome if is_admitted else make_near_miss(outcome, "not_armed")
        return outcome

    def _build_person_state(self, spotter: PersonSpotter) -> PersonState:
        pose, gate = spotter.poses[-1], self._arming_gate
        t = pose.time / MICROSECONDS_PER_SECOND
        return PersonState(
            spotter.person,
            spotter.compute_position(pose),
            spotter.get_smoothed_scores(),
            spotter.get_activity(),
            gate.get_expiry_time(spotter.person, t) if gate else None,
        )


def _check_disabled_labels(
    disabled_labels: Collection[str], manifest: Manifest, arming: ArmingConfig | None
) -> None:
    if isinstance(disabled_labels, str):
        raise KinedgeError(f"disabled_labels must be a list of labels, got {disabled_labels!r}.")
    for label in disabled_labels:
        if label not in manifest.labels:
            raise KinedgeError(
                f"disabled_labels names {label!r}, which the model lacks. "
                f"Its labels are: {', '.join(manifest.labels)}."
            )
        if arming and label == arming.label:
            raise KinedgeError(
                f"disabled_labels names {label!r}, which is arming.label, so nobody could be "
                "armed. Enable it, or choose another arming gesture."
            )
