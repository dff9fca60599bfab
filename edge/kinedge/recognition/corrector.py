"""Decides when a correction overrules one person's event or near miss."""

from math import inf

from kinedge.model.manifest import Manifest
from kinedge.recognition.corrections import Correction, CorrectionSet
from kinedge.recognition.events import Event, NearMissReason
from kinedge.recognition.motion_matching import MotionQuery
from kinedge.recognition.sensitivity import compute_odds

MIN_CORRECTABLE_SCORE = 0.01
"""A motion that was marked as missed fires if any action's score peaks above this."""

# The maximum distance at which an event repeats a correction shrinks as the model grows more
# confident: it is this at the calibrated threshold, times the odds ratio to this power.
_MAX_EVENT_DISTANCE = 0.57
_CONFIDENCE_EXPONENT = -0.085
# A motion drifts while someone keeps repeating it, so the limit is wider after each suppression.
_HYSTERESIS_RATIO, _HYSTERESIS_SECONDS = 1.5, 10.0
_MAX_NEAR_MISS_DISTANCE = 0.45
_IDENTICAL_DISTANCE = 0.2  # nearer than people repeat themselves: the marked recording itself
# Someone who repeats a suppressed gesture this soon intends it, so one mark may be a mistake.
_MIN_RETRY_SECONDS, _MAX_RETRY_SECONDS = 1.5, 6.0
_MIN_RETRY_SCORE = 0.9


class Corrector:
    """Applies corrections for one person, and remembers the latest one that it applied."""

    def __init__(self, manifest: Manifest) -> None:
        self._thresholds = manifest.thresholds
        self._protected_score = manifest.spotter.protected_score
        self._overruled_label: str | None = None
        self._overruled_at = -inf
        self._last_correction: Correction | None = None

    def correct_event(self, event: Event, query: MotionQuery, corrections: CorrectionSet) -> str:
        """Return the label that `event` should have, which may be `none`."""
        odds_ratio = compute_odds(min(event.score, 0.999)) / compute_odds(
            self._thresholds[event.label]
        )
        max_distance = _MAX_EVENT_DISTANCE * max(odds_ratio, 1) ** _CONFIDENCE_EXPONENT
        is_recent = event.end - self._overruled_at < _HYSTERESIS_SECONDS
        match = corrections.find_match(
            query, max_distance * (_HYSTERESIS_RATIO if is_recent else 1)
        )
        if match is None or match.correction.true_label == event.label:
            return event.label
        if match.distance >= max_distance and match.correction is not self._last_correction:
            return event.label
        is_certain = match.is_confirmed or match.distance < _IDENTICAL_DISTANCE
        if not is_certain and (event.score > self._protected_score or self._is_retry(event)):
            return event.label
        self._overruled_label, self._overruled_at = event.label, event.end
        self._last_correction = match.correction
        return match.correction.true_label

    def correct_near_miss(
        self,
        near_miss: Event,
        reason: NearMissReason,
        query: MotionQuery,
        corrections: CorrectionSet,
    ) -> str | None:
        """Return the label as which `near_miss` should fire, if any."""
        match = corrections.find_match(query, _MAX_NEAR_MISS_DISTANCE)
        if match is None or not match.correction.is_missed:
            return None
        label = match.correction.true_label
        return None if reason == "cooldown" and label != near_miss.label else label

    def _is_retry(self, event: Event) -> bool:
        return (
            event.label == self._overruled_label
            and event.score >= _MIN_RETRY_SCORE
            and _MIN_RETRY_SECONDS < event.end - self._overruled_at < _MAX_RETRY_SECONDS
        )
