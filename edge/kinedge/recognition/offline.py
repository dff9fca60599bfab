"""Runs a recognizer over whole recordings."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from kinedge.errors import KinedgeError
from kinedge.recognition.clip_classifier import PreparedClip, classify_clips, prepare_clip
from kinedge.recognition.events import Activity, ClipPrediction, Event
from kinedge.recognition.recognizer import Recognizer
from kinedge.skeletons.frames import Frame, PersonId


def find_events(recognizer: Recognizer, frames: Iterable[Frame]) -> list[Event]:
    """Return all events in `frames`, including those still pending at the end."""
    return [event for frame in frames for event in recognizer.push(frame)] + recognizer.finish()


def find_activity_changes(recognizer: Recognizer, frames: Iterable[Frame]) -> list[Activity]:
    """Return each person's first activity in `frames`, and each change of it."""
    changes: dict[tuple[PersonId, str, float], Activity] = {}
    for frame in frames:
        recognizer.push(frame)
        for activity in recognizer.activities():
            changes.setdefault((activity.person, activity.label, activity.since), activity)
    recognizer.finish()
    return list(changes.values())


def classify_recordings(
    recognizer: Recognizer, recordings: Iterable[tuple[Path, Iterable[Frame]]]
) -> Iterator[ClipPrediction]:
    """Yield the prediction for each recording, in batches. Its path names it in errors.

    The recordings that precede an invalid one are classified before the error is raised.
    """
    manifest = recognizer.model.manifest
    errors: list[KinedgeError] = []

    def prepare_clips() -> Iterator[PreparedClip]:
        try:
            for path, frames in recordings:
                try:
                    yield prepare_clip(frames, manifest)
                except KinedgeError as error:
                    raise KinedgeError(f"{path}: {error}") from error
        except KinedgeError as error:
            errors.append(error)

    yield from classify_clips(prepare_clips(), manifest, recognizer.runtime, recognizer.thresholds)
    if errors:
        raise errors[0]
