"""What simulated marks do to later events, by replay through the device's spotter.

    python benchmarks/corrections.py MODEL CLIP_DATASET SUBJECTS [STREAM_DATASET...]

SUBJECTS, such as 2,4,6,8, must be new to MODEL. Each clip holds one action, and actions that the
model lacks are the source of false events. Each stream repeats one motion that the model lacks.
"""

import random
import sys
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from kinedge import Event, Recognizer
from kinedge.history.correction_loader import build_correction
from kinedge.history.entries import Clip, Entry, Mark, decode_clip, encode_clip
from kinedge.recognition.corrections import Correction, CorrectionSet
from kinedge.recognition.events import NearMiss
from kinedge.recognition.inference import StepOutput
from kinedge.recognition.replay import score_recording
from kinedge.recognition.spotter import Spotter
from kinedge.skeletons.recording import Recording
from kinedge_export.datasets.loading import load_dataset

_DRAW_COUNT = 10
_MARK_COUNT = 10


@dataclass(eq=False)
class Trial:
    """A scored recording, and its decisions without corrections."""

    recognizer: Recognizer
    recording: Recording
    subject: str | None
    action: str
    steps: list[StepOutput]
    events: list[Event] = field(default_factory=list)
    near_misses: tuple[NearMiss, ...] = ()

    def replay_steps(self, corrections: Sequence[Correction] = ()) -> tuple[list[Event], Spotter]:
        manifest = self.recognizer.model.manifest
        spotter = Spotter(manifest, self.recognizer.thresholds, tracks_near_misses=True)
        return spotter.push(self.steps, CorrectionSet(corrections)), spotter

    def is_recognized(self, corrections: Sequence[Correction] = ()) -> bool:
        events = self.replay_steps(corrections)[0] if corrections else self.events
        return any(event.label == self.action for event in events)

    def simulate_mark(self, peak: Event | NearMiss, mark: Mark) -> list[Correction]:
        """Return the correction of a mark on `peak`, through the clip's stored form."""
        times = self.recording.times
        rows = (times >= min(peak.start - 1, peak.end - 5)) & (times <= peak.t + 1)
        origin, poses = times[rows][0], self.recording.poses[rows, :20]
        clip = Clip(
            (times[rows] - origin).astype(np.float32),
            poses,
            ("",),
            (0.5,),
            np.zeros((len(poses), 1), np.float32),
            peak.start - origin,
            peak.end - origin,
        )
        entry = Entry(
            time=0,
            kind="near_miss" if isinstance(peak, NearMiss) else "action",
            label=peak.label,
            person=0,
            model="",
            mark=mark,
            mark_label=self.action if mark == "missed" else None,
        )
        correction = build_correction(entry, decode_clip(encode_clip(clip)))
        return [correction] if correction else []


type Counts = dict[str, list[bool]]
"""The outcomes of each measure."""


def load_trials(recognizer: Recognizer, path: Path, subjects: Sequence[str]) -> list[Trial]:
    trials = []
    for labeled in load_dataset([path], subjects):
        steps = score_recording(recognizer, labeled.recording).steps
        trial = Trial(recognizer, labeled.recording, labeled.subject, labeled.spans[0].label, steps)
        trial.events, spotter = trial.replay_steps()
        trial.near_misses = spotter.near_misses
        trials.append(trial)
    return trials


def find_repetitions(trial: Trial, trials: Sequence[Trial]) -> list[Trial]:
    key = trial.subject, trial.action
    return [
        other for other in trials if other is not trial and (other.subject, other.action) == key
    ]


def measure_wrong_marks(
    unknown: Sequence[Trial], gestures: Sequence[Trial], counts: Counts
) -> None:
    marks = {
        trial: trial.simulate_mark(trial.events[0], "wrong") for trial in unknown if trial.events
    }
    for trial, corrections in marks.items():
        for other in find_repetitions(trial, unknown):
            remaining_count = len(other.replay_steps(corrections)[0]) if other.events else 0
            counts["One `wrong`: false events of the same motion removed"] += [
                index >= remaining_count for index in range(len(other.events))
            ]
    rng = random.Random(0)
    for _ in range(_DRAW_COUNT):
        drawn = rng.sample(list(marks), min(_MARK_COUNT, len(marks)))
        corrections = [correction for trial in drawn for correction in marks[trial]]
        counts["Ten `wrong`: recall lost"] += [
            trial.is_recognized() and not trial.is_recognized(corrections) for trial in gestures
        ]
    for subject in dict.fromkeys(trial.subject for trial in gestures):
        own = [trial for trial in marks if trial.subject == subject]
        drawn = rng.sample(own, min(_MARK_COUNT, len(own)))
        corrections = [correction for trial in drawn for correction in marks[trial]]
        counts["Up to ten `wrong` by one person: their own recall lost"] += [
            trial.is_recognized() and not trial.is_recognized(corrections)
            for trial in gestures
            if trial.subject == subject
        ]


def measure_mistaken_marks(gestures: Sequence[Trial], counts: Counts) -> None:
    recognized = [trial for trial in gestures if trial.is_recognized()]
    for trial in recognized:
        event = next(event for event in trial.events if event.label == trial.action)
        corrections = trial.simulate_mark(event, "wrong")
        for other in recognized:
            if other is not trial and other.action == trial.action:
                people = "the same person" if other.subject == trial.subject else "other people"
                counts[f"A mistaken `wrong`: still fires for {people}"].append(
                    other.is_recognized(corrections)
                )


def measure_missed_marks(
    unknown: Sequence[Trial], gestures: Sequence[Trial], counts: Counts
) -> None:
    missed = [trial for trial in gestures if not trial.is_recognized()]
    for trial in missed:
        peaks = trial.events or trial.near_misses
        counts["Missed gestures that leave an entry to mark"].append(bool(peaks))
        if not peaks:
            continue
        corrections = trial.simulate_mark(max(peaks, key=lambda peak: peak.score), "missed")
        counts["One `missed`: the marked motion fires"].append(trial.is_recognized(corrections))
        counts["One `missed`: other misses of the same motion fire"] += [
            other.is_recognized(corrections) for other in find_repetitions(trial, missed)
        ]
        counts["One `missed`: the person's other motions that gain an event"] += [
            len(other.replay_steps(corrections)[0]) > len(other.events)
            for other in unknown
            if other.subject == trial.subject
        ]


def measure_streams(name: str, streams: Sequence[Trial], counts: Counts) -> None:
    for trial in streams:
        if len(trial.events) > 1:
            first, *later = trial.events
            events, _ = trial.replay_steps(trial.simulate_mark(first, "wrong"))
            remaining_count = sum(event.t > first.t for event in events)
            counts[f"One `wrong`: later false events removed in {name}"] += [
                index >= remaining_count for index in range(len(later))
            ]


def measure_clips(trials: Sequence[Trial], counts: Counts) -> None:
    manifest = trials[0].recognizer.model.manifest
    gestures = [trial for trial in trials if trial.action in trials[0].recognizer.action_labels]
    unknown = [trial for trial in trials if trial.action not in manifest.labels]
    measure_wrong_marks(unknown, gestures, counts)
    measure_mistaken_marks(gestures, counts)
    measure_missed_marks(unknown, gestures, counts)


def print_table(counts: Counts) -> None:
    print("| Measure | % | Cases |\n|---|---|---|")
    for name, outcomes in counts.items():
        if outcomes:
            print(f"| {name} | {100 * np.mean(outcomes):.1f} | {len(outcomes)} |")


def main(model_path: str, clip_dataset: str, subject_list: str, *stream_datasets: str) -> None:
    recognizer, subjects = Recognizer(model_path), subject_list.split(",")
    counts: Counts = defaultdict(list)
    measure_clips(load_trials(recognizer, Path(clip_dataset), subjects), counts)
    for path in map(Path, stream_datasets):
        measure_streams(path.name, load_trials(recognizer, path, subjects), counts)
    print_table(counts)


if __name__ == "__main__":
    main(*sys.argv[1:])
