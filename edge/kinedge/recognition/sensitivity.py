"""Threshold adjustment, and the `sensitivity` setting that is built on it."""

from collections.abc import Mapping

from kinedge.errors import KinedgeError
from kinedge.model.manifest import Manifest

type Sensitivity = float | Mapping[str, float]
"""From 0 to 1, overall or by label, where "*" stands for the other labels."""
DEFAULT_SENSITIVITY = 0.5
_ODDS_RANGE = 400.0  # the ratio between a threshold's odds at sensitivities 0 and 1


def compute_odds(probability: float) -> float:
    """Return the odds of `probability`, which must be below 1."""
    return probability / (1 - probability)


def scale_odds(threshold: float, factor: float) -> float:
    """Return the threshold whose odds are `factor` times those of `threshold` (0 to 1)."""
    odds = compute_odds(threshold) * factor
    return odds / (1 + odds)


def adjust_threshold(threshold: float, sensitivity: float) -> float:
    """Return a calibrated `threshold` at `sensitivity`. A higher sensitivity lowers it."""
    return scale_odds(threshold, _ODDS_RANGE ** (DEFAULT_SENSITIVITY - sensitivity))


def compute_thresholds(manifest: Manifest, sensitivity: Sensitivity) -> dict[str, float]:
    """Return each label's threshold at `sensitivity`, in the order of the model's labels."""
    by_label = sensitivity if isinstance(sensitivity, Mapping) else {"*": sensitivity}
    for label, value in by_label.items():
        if label != "*" and label not in manifest.labels:
            raise KinedgeError(
                f"sensitivity names the label {label!r}, which the model lacks. "
                f"Its labels are: {', '.join(manifest.labels)}."
            )
        if not 0 <= value <= 1:
            raise KinedgeError(f"sensitivity must be from 0 to 1, got {value}.")
    default = by_label.get("*", DEFAULT_SENSITIVITY)
    return {
        label: adjust_threshold(manifest.thresholds[label], by_label.get(label, default))
        for label in manifest.labels
    }
