"""Scoring a recording once, to try many thresholds on it with the device's own spotter."""

from collections.abc import Iterable
from typing import NamedTuple

from kinedge.model.manifest import Manifest
from kinedge.recognition.events import Event
from kinedge.recognition.inference import StepOutput, StreamingInference
from kinedge.recognition.recognizer import Recognizer
from kinedge.recognition.sensitivity import DEFAULT_SENSITIVITY, Sensitivity, compute_thresholds
from kinedge.recognition.spotter import Spotter
from kinedge.skeletons.frames import Frame


class ScoreSequence(NamedTuple):
    """The graph's outputs for a whole recording."""

    steps: list[StepOutput]
    seconds: float
    """The time in which the spotter could fire, summed over people."""


def score_recording(recognizer: Recognizer, frames: Iterable[Frame]) -> ScoreSequence:
    """Run the recognizer's graph over `frames`, leaving the recognizer's own state unchanged."""
    manifest = recognizer.model.manifest
    inference = StreamingInference(manifest, recognizer.runtime)
    steps = [step for frame in frames for step in inference.push(frame)]
    scored_step_count = sum(step.scores is not None for step in steps)
    return ScoreSequence(steps + inference.finish(), scored_step_count / manifest.rate)


def replay_scores(
    scored: ScoreSequence, manifest: Manifest, sensitivity: Sensitivity = DEFAULT_SENSITIVITY
) -> list[Event]:
    """Return the events that a recognizer at `sensitivity` gives for the scored recording."""
    return Spotter(manifest, compute_thresholds(manifest, sensitivity)).push(scored.steps)
