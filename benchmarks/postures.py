"""Posture accuracy, falls found and false falls, on public recordings and videos.

DATA holds the unpacked datasets, and VIDEOS is the directory of the fall videos, or of skeleton
files tracked from them. Every file is judged alone, from its first frame.
"""

import csv
import re
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import click
import numpy as np

from kinedge.performer import Performer
from kinedge.recognition.posture_monitor import PostureMonitor, find_falls, find_posture_spans
from kinedge.skeletons.recording import Recording
from kinedge.sources.recordings import read_recordings

# In these activities of `daily`, take e01 is seated and e02 is standing.
STATIC_ACTIVITY = re.compile(
    r"(?:cheer|drink|eat|guitar|phone|play_game|read_book|sit_still|toss_paper|write)_s(\d+)_e0(\d)"
)
FALL_OR_ACROBATICS = re.compile(
    r"(?i)(?<!foot)fall|slip|flip|flp|cartwheel|dive|roll|handstand|break|acrobat|upside|summersult"
)
LYING_DELAY_SECONDS = 2.0  # from the labeled start of a fall


def pitch_camera(recording: Recording, degrees: float) -> Recording:
    """Return `recording` as seen by a camera that is 1.5 m higher and pitched down."""
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    rotation = np.array([[1, 0, 0], [0, cos, -sin], [0, sin, cos]])
    return replace(recording, poses=np.float32((recording.poses - (0, 1.5, 0)) @ rotation))


def add_noise(recording: Recording, meters: float) -> Recording:
    noise = np.random.default_rng(0).normal(0, meters, recording.poses.shape)
    return replace(recording, poses=np.float32(recording.poses + noise))


def reduce_rate(recording: Recording, rate_hz: float) -> Recording:
    _, rows = np.unique(np.floor(recording.times * rate_hz), return_index=True)
    people = [recording.people[row] for row in rows]
    return replace(
        recording, times=recording.times[rows], people=people, poses=recording.poses[rows]
    )


def renumber_people(recording: Recording, interval_seconds: float) -> Recording:
    people = [
        None if person is None else f"{person}/{t // interval_seconds}"
        for t, person in zip(recording.times, recording.people, strict=True)
    ]
    return replace(recording, people=people)


CONDITIONS: dict[str, Callable[[Recording], Recording]] = {
    "As recorded": lambda recording: recording,
    "Pitched 30°": partial(pitch_camera, degrees=30),
    "Pitched 45°": partial(pitch_camera, degrees=45),
    "3 cm of noise": partial(add_noise, meters=0.03),
    "10 Hz": partial(reduce_rate, rate_hz=10),
    "A new id every 0.5 s": partial(renumber_people, interval_seconds=0.5),
}


def iterate_recordings(directory: Path) -> Iterator[tuple[str, Recording]]:
    paths = sorted(
        {*directory.glob("*.csv"), *directory.glob("*.mp4")} - {directory / "labels.csv"}
    )
    return zip((path.stem for path in paths), read_recordings(paths), strict=True)


def read_label_rows(path: Path) -> dict[str, dict[str, str]]:
    with path.open(encoding="utf-8") as file:
        return {Path(row["file"]).stem: row for row in csv.DictReader(file)}


def count_falls(recording: Recording) -> int:
    return sum(fall.state == "fallen" for fall in find_falls(recording))


def compute_posture_percentage(clips: list[tuple[Recording, float]], posture: str) -> str:
    """Return the fraction of tracked frames with `posture`, from each clip's start time on."""
    is_correct = []
    for recording, start in clips:
        spans = [span for span in find_posture_spans(recording) if span.posture == posture]
        is_correct += [
            any(span.start <= frame.t <= span.end for span in spans)
            for frame in recording
            if frame.people and frame.t >= start
        ]
    return f"{100 * np.mean(is_correct):.1f} %"


def print_conditions(data_directory: Path, video_directory: Path) -> None:
    daily = [
        (match[2], int(match[1]) % 2, recording)
        for name, recording in iterate_recordings(data_directory / "daily")
        if (match := STATIC_ACTIVITY.fullmatch(name))
    ]
    labels = read_label_rows(video_directory.parent / "labels.csv")
    labels |= read_label_rows(data_directory / "fallfree" / "labels.csv")
    videos = dict(iterate_recordings(video_directory))
    fallfree = dict(iterate_recordings(data_directory / "fallfree"))
    print("| Condition | Sitting, odd / even | Standing, odd / even | Lying | Falls | False |")
    print("|---|---|---|---|---|---|")
    for condition, transform in CONDITIONS.items():
        clips = {name: transform(recording) for name, recording in (videos | fallfree).items()}
        falls = [name for name in clips if labels[name]["label"] == "fall"]
        detected = {name for name, recording in clips.items() if count_falls(recording)}
        lying = [
            (clips[name], float(labels[name]["start"]) + LYING_DELAY_SECONDS)
            for name in falls
            if name in videos
        ]
        cells = [
            " / ".join(
                compute_posture_percentage(
                    [(transform(r), 0) for e, p, r in daily if (e, p) == (take, parity)], posture
                )
                for parity in (1, 0)
            )
            for take, posture in (("1", "sitting"), ("2", "standing"))
        ]
        cells.append(compute_posture_percentage(lying, "lying"))
        cells.append(f"{len(detected.intersection(falls))} of {len(falls)}")
        cells.append(f"{len(detected.difference(falls))} of {len(clips) - len(falls)}")
        print(f"| {condition} | {' | '.join(cells)} |")
        click.echo(f"  Wrong: {sorted(detected.symmetric_difference(falls))}", err=True)


def print_false_falls(data_directory: Path) -> None:
    print("\n| Dataset | Hours | Falls reported |\n|---|---|---|")
    for dataset in ("daily", "gait", "uiprmd", "msrc12", "kard", "cmu"):
        labels = read_label_rows(data_directory / dataset / "labels.csv")
        hours, fall_count = 0.0, 0
        for name, recording in iterate_recordings(data_directory / dataset):
            description = labels.get(name, {}).get("description", "")
            if not FALL_OR_ACROBATICS.search(description):
                hours += np.ptp(recording.times) / 3600
                if count := count_falls(recording):
                    fall_count += count
                    click.echo(f"  {dataset}/{name}: {count} {description}", err=True)
        print(f"| `{dataset}` | {hours:.2f} | {fall_count} |")


def print_cost() -> None:
    print("\n| Source rate | CPU time per frame |\n|---|---|")
    for rate_hz in (30, 15):
        script = ["walk", "sit", "fidget", "lie", "clap", "fall"] * 5
        frames = list(Performer(rate=rate_hz).perform(script).recording)
        seconds = []
        for _ in range(7):
            monitor, start = PostureMonitor(), time.process_time()
            for frame in frames:
                monitor.push(frame)
            seconds.append(time.process_time() - start)
        print(f"| {rate_hz} Hz | {1e6 * np.median(seconds) / len(frames):.1f} µs |")


@click.command(help=__doc__)
@click.argument("data_directory", metavar="DATA", type=Path)
@click.argument("video_directory", metavar="VIDEOS", type=Path)
def main(data_directory: Path, video_directory: Path) -> None:
    print_conditions(data_directory, video_directory)
    print_false_falls(data_directory)
    print_cost()


if __name__ == "__main__":
    main()
