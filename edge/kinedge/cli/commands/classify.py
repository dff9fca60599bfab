"""`kinedge classify`."""

from pathlib import Path

import click

from kinedge.cli.options import (
    json_option,
    mirrored_option,
    model_argument,
    recordings_argument,
    runtime_option,
    sensitivity_option,
)


@click.command()
@model_argument
@recordings_argument
@json_option
@mirrored_option
@runtime_option
@sensitivity_option
def classify(
    model_path: Path,
    recording_paths: tuple[Path, ...],
    as_json: bool,
    mirrored: bool,
    runtime: str,
    sensitivity: float,
) -> None:
    """Name the one action in each clip."""
    from msgspec.structs import asdict

    from kinedge.console import print_rows
    from kinedge.recognition.offline import classify_recordings
    from kinedge.recognition.recognizer import Recognizer
    from kinedge.sources.recordings import read_recordings

    recognizer = Recognizer(model_path, runtime=runtime, sensitivity=sensitivity)
    recordings = read_recordings(recording_paths, mirrored=mirrored, main_person_only=True)
    predictions = classify_recordings(recognizer, zip(recording_paths, recordings, strict=True))
    rows = (
        {"file": str(path), **asdict(prediction)}
        for path, prediction in zip(recording_paths, predictions, strict=True)
    )
    print_rows(rows, as_json=as_json)
