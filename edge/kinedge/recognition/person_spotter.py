"""Turns one person's scores into events, near misses and an activity."""

from collections import deque
from collections.abc import Mapping, Sequence
from itertools import islice
from math import inf

import numpy as np
from msgspec.structs import asdict, replace

from kinedge.labels import BACKGROUND_LABEL
from kinedge.model.manifest import Manifest
from kinedge.recognition.activity_filter import ActivityFilter
from kinedge.recognition.corrections import CorrectionSet
from kinedge.recognition.corrector import Corrector
from kinedge.recognition.events import Activity, Event, NearMiss, NearMissReason, Position
from kinedge.recognition.inference import StepOutput
from kinedge.recognition.motion_matching import MotionQuery, build_query
from kinedge.recognition.peak_picker import Peak, PeakPicker, SparseScores
from kinedge.recognition.peak_tracker import PeakTracker
from kinedge.recognition.sensitivity import scale_odds
from kinedge.skeletons.motion import find_motion_bounds
from kinedge.skeletons.resampling import MICROSECONDS_PER_SECOND, ResampledPose

NEAR_MISS_ODDS_RATIO = 0.1
"""A reported near miss has at least this fraction of its threshold's odds."""
_POSE_BUFFER_SECONDS = 8
_START_SEARCH_RATIO = 1.6  # an action's start is searched for over this many median durations

type Decision = tuple[Peak, NearMissReason | None]
"""A peak, and why it gives no event, or None if it gives one."""


class PersonSpotter:
    """The decision state of the person in `first_step`, from their arrival to their departure.

    Both threshold mappings are keyed by label index. An action's score is averaged with that of
    the previous step, since a one-step spike is jitter.
    """

    def __init__(
        self,
        first_step: StepOutput,
        manifest: Manifest,
        action_thresholds: Mapping[int, float],
        activity_thresholds: Mapping[int, float],
        *,
        tracks_near_misses: bool,
    ) -> None:
        config, rate_hz, joints = manifest.spotter, manifest.rate, manifest.step.joints
        self.person = first_step.person
        self.poses: deque[ResampledPose] = deque(maxlen=_POSE_BUFFER_SECONDS * rate_hz)
        self.raw_scores: Sequence[float] = first_step.scores or ()
        self._picker = PeakPicker(action_thresholds, config, rate_hz)
        self._manifest = manifest
        self._action_thresholds = action_thresholds
        self._min_threshold = min(action_thresholds.values(), default=inf)
        self._tracker = PeakTracker(rate_hz) if tracks_near_misses else None
        self._corrector = Corrector(manifest)
        self._activity_filter = None
        if activity_thresholds:
            start = _get_seconds(first_step.pose)
            self._activity_filter = ActivityFilter(activity_thresholds, config, rate_hz, start)
        self._hip_indices = [index for index, name in enumerate(joints) if name.endswith("_hip")]
        self._shoulder_indices = [joints.index("left_shoulder"), joints.index("right_shoulder")]
        self._previous_scores: Sequence[float] = self.raw_scores
        self._step = -1
        self._is_idle = True
        self._last_event_end = -inf

    def push(
        self, pose: ResampledPose, scores: Sequence[float], min_score: float
    ) -> list[Decision]:
        """Return the decisions of one step. Action scores under `min_score` count as zero."""
        self._step += 1
        self.poses.append(pose)
        previous = self._previous_scores = self.raw_scores
        self.raw_scores = scores
        if self._activity_filter:
            self._activity_filter.push(_get_seconds(pose), scores)
        max_score = max(scores)
        if self._is_idle and max_score < min_score:
            return []
        min_total = 2 * min_score
        smoothed = {
            index: total / 2
            for index in self._action_thresholds
            if (total := scores[index] + previous[index]) >= min_total
        }
        fired_peak = None
        # A spike that is already over starts no event, whatever its average.
        if max_score >= self._min_threshold or not self._picker.is_idle:
            fired_peak = self._picker.push(self._step, smoothed)
        self._is_idle = not smoothed and max_score < min_score and self._picker.is_idle
        return self._collect_decisions(fired_peak, smoothed)

    def finish(self) -> list[Decision]:
        """Return the decisions that are still pending when the person leaves."""
        return self._collect_decisions(self._picker.flush(), {})

    def resolve_decision(
        self, decision: Decision, t: float, corrections: CorrectionSet
    ) -> Event | NearMiss | None:
        """Return the outcome of `decision`, made at `t`, or None if it is negligible."""
        peak, reason = decision
        if reason is None:
            return self._resolve_event(peak, t, corrections)
        is_reported = reason != "below_threshold" or self._is_significant(peak)
        is_correctable = corrections.has_missed_motions and self._is_new_motion(peak, reason)
        if not (is_reported or is_correctable):
            return None
        event = self._build_event(peak, t)
        if is_correctable:
            query = self._build_query(peak, event)
            label = self._corrector.correct_near_miss(event, reason, query, corrections)
            if label and (corrected := self._relabel_event(label, peak, event)):
                return corrected
        return make_near_miss(event, reason) if is_reported else None

    def get_smoothed_scores(self) -> tuple[float, ...]:
        """Return the values that the latest step compared with the thresholds."""
        scores = [(a + b) / 2 for a, b in zip(self.raw_scores, self._previous_scores, strict=True)]
        if self._activity_filter:
            for index, score in self._activity_filter.smoothed_scores.items():
                scores[index] = score
        return tuple(scores)

    def get_activity(self) -> Activity | None:
        """Return the current activity, or None if the model has no activities."""
        state = self._activity_filter
        if state is None:
            return None
        index = state.label_index
        label = BACKGROUND_LABEL if index is None else self._manifest.labels[index]
        return Activity(self.person, label, round(state.score, 3), state.since)

    def compute_position(self, pose: ResampledPose) -> Position:
        """Return the midpoint of the hips or, if they are unseen, of the shoulders."""
        hips, is_visible = self._hip_indices, pose.visibility_mask
        are_hips_visible = len(hips) == 2 and is_visible[hips[0]] and is_visible[hips[1]]
        left, right = hips if are_hips_visible else self._shoulder_indices
        (x1, y1, z1), (x2, y2, z2) = pose.joints[left].tolist(), pose.joints[right].tolist()
        return round((x1 + x2) / 2, 3), round((y1 + y2) / 2, 3), round((z1 + z2) / 2, 3)

    def _resolve_event(self, peak: Peak, t: float, corrections: CorrectionSet) -> Event | NearMiss:
        event = self._build_event(peak, t)
        self._last_event_end = event.end
        if not corrections:
            return event
        label = self._corrector.correct_event(event, self._build_query(peak, event), corrections)
        if label == event.label:
            return event
        return self._relabel_event(label, peak, event) or make_near_miss(event, "corrected")

    def _relabel_event(self, label: str, peak: Peak, event: Event) -> Event | None:
        """Return `event` with a corrected `label`, or None if the model has no such action."""
        labels = self._manifest.labels
        if label not in labels or labels.index(label) not in self._action_thresholds:
            return None
        # The label's own score may still peak for this motion, and must not fire again.
        self._picker.start_cooldown(peak._replace(label_index=labels.index(label)), 1.0)
        self._last_event_end = event.end
        return replace(event, label=label)

    def _is_significant(self, peak: Peak) -> bool:
        """Every action raises other labels' scores a little, which is no near miss."""
        min_score = scale_odds(self._action_thresholds[peak.label_index], NEAR_MISS_ODDS_RATIO)
        return peak.score >= min_score and not self._picker.is_in_cooldown(peak.step)

    def _is_new_motion(self, peak: Peak, reason: NearMissReason) -> bool:
        """Return whether `peak` can't belong to the motion of the latest event."""
        winner = self._picker.last_peak
        if winner and reason == "cooldown":
            return winner.label_index != peak.label_index
        return not self._picker.is_in_cooldown(peak.step)

    def _build_event(self, peak: Peak, t: float) -> Event:
        """Describe `peak`, decided at `t`."""
        label = self._manifest.labels[peak.label_index]
        *poses, peak_pose = self._get_poses_until(peak)
        end = _get_seconds(peak_pose)
        search_seconds = _START_SEARCH_RATIO * self._manifest.durations[label]
        earliest_start = max(self._last_event_end, end - search_seconds)
        poses = [pose for pose in poses if pose.time / MICROSECONDS_PER_SECOND >= earliest_start]
        poses.append(peak_pose)
        start_index, _ = find_motion_bounds(
            np.array([pose.joints for pose in poses]), self._manifest.rate
        )
        position, start = self.compute_position(peak_pose), _get_seconds(poses[start_index])
        return Event(label, round(peak.score, 3), self.person, position, start, end, t)

    def _build_query(self, peak: Peak, event: Event) -> MotionQuery:
        joints, rate_hz = self._manifest.step.joints, self._manifest.rate
        return build_query(self._get_poses_until(peak), joints, rate_hz, event.end - event.start)

    def _get_poses_until(self, peak: Peak) -> list[ResampledPose]:
        """Return the buffered poses up to and including that of `peak`."""
        return list(islice(self.poses, len(self.poses) - (self._step - peak.step)))

    def _collect_decisions(self, fired_peak: Peak | None, scores: SparseScores) -> list[Decision]:
        decisions: list[Decision] = [(fired_peak, None)] if fired_peak else []
        if tracker := self._tracker:
            tracker.update(self._step, scores)
            if fired_peak:
                tracker.mark_fired(fired_peak.label_index)
            if not self._picker.pending_peak:  # otherwise a complete peak may yet fire
                for peak in tracker.pop_complete_peaks(self._step, scores):
                    decisions.append((peak, self._explain_near_miss(peak)))
        return decisions

    def _explain_near_miss(self, peak: Peak) -> NearMissReason:
        if peak.score < self._action_thresholds[peak.label_index]:
            return "below_threshold"
        winner = self._picker.last_peak
        wait_steps = self._manifest.spotter.peak_wait_seconds * self._manifest.rate
        if winner and winner.score > peak.score and peak.step <= winner.step + wait_steps:
            return "outscored"
        if winner and (
            winner.label_index == peak.label_index or self._picker.is_in_cooldown(peak.step)
        ):
            return "cooldown"
        return "too_brief"


def make_near_miss(source: Event | NearMiss, reason: NearMissReason) -> NearMiss:
    """Return a near miss with the fields of `source`, and `reason`."""
    fields = asdict(source)
    fields["reason"] = reason
    return NearMiss(**fields)


def _get_seconds(pose: ResampledPose) -> float:
    return pose.time / MICROSECONDS_PER_SECOND
