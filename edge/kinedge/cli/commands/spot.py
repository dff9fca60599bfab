"""`kinedge spot`."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from kinedge.cli.options import (
    json_option,
    mirrored_option,
    model_argument,
    recordings_argument,
    runtime_option,
    sensitivity_option,
)
from kinedge.errors import KinedgeError

if TYPE_CHECKING:
    from kinedge.skeletons.recording import Recording

_FIELDS = {
    "actions": ("label", "score", "person", "start", "end", "t"),
    "activities": ("label", "score", "person", "since"),
    "postures": ("person", "posture", "start", "end"),
    "falls": ("person", "state", "t"),
}


@click.command()
@model_argument
@recordings_argument
@json_option
@click.option("--activities", is_flag=True, help="List changes of activity instead of actions.")
@click.option("--postures", is_flag=True, help="List standing, sitting and lying instead.")
@click.option("--falls", is_flag=True, help="List falls and recoveries instead.")
@mirrored_option
@runtime_option
@sensitivity_option
def spot(
    model_path: Path,
    recording_paths: tuple[Path, ...],
    as_json: bool,
    mirrored: bool,
    runtime: str,
    sensitivity: float,
    **mode_flags: bool,
) -> None:
    """List the actions in untrimmed recordings."""
    from kinedge.console import print_rows
    from kinedge.sources.recordings import read_recordings

    mode, *other_modes = [name for name, is_set in mode_flags.items() if is_set] or ["actions"]
    if other_modes:
        raise KinedgeError(f"--{mode} and --{other_modes[0]} can't be combined. Give one of them.")
    find_items = _create_finder(mode, model_path, runtime, sensitivity)
    recordings = read_recordings(recording_paths, mirrored=mirrored)
    rows = (
        {"file": str(path)} | {field: getattr(item, field) for field in _FIELDS[mode]}
        for path, recording in zip(recording_paths, recordings, strict=True)
        for item in find_items(recording)
    )
    print_rows(rows, as_json=as_json, if_empty="Nothing was spotted.")


def _create_finder(
    mode: str, model_path: Path, runtime: str, sensitivity: float
) -> Callable[[Recording], Iterable[object]]:
    from kinedge.model.file import load_model
    from kinedge.recognition.offline import find_activity_changes, find_events
    from kinedge.recognition.posture_monitor import find_falls, find_posture_spans
    from kinedge.recognition.recognizer import Recognizer

    # Loaded in every mode, so that a recording given in its place is not silently skipped.
    model = load_model(model_path)
    if mode in ("postures", "falls"):
        return find_posture_spans if mode == "postures" else find_falls
    if mode == "activities" and not model.manifest.lasting:
        raise KinedgeError(f"{model_path}: it has no activities. Train it with --lasting LABEL.")
    recognizer = Recognizer(model, runtime=runtime, sensitivity=sensitivity)
    return partial(find_events if mode == "actions" else find_activity_changes, recognizer)
