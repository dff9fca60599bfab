"""Converting files into a dataset directory, which is created atomically."""

import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import chain, count
from pathlib import Path

import numpy as np

from kinedge.errors import KinedgeError
from kinedge.progress import track_progress
from kinedge.skeletons.joints import JOINT_INDEX
from kinedge.skeletons.labels_file import LABELS_FILE, LabelRow, append_labels, make_file_stem
from kinedge.skeletons.recording import Recording
from kinedge.skeletons.recording_file import write_recording
from kinedge.skeletons.validation import find_joint_fault
from kinedge_export.datasets.discovery import list_sources
from kinedge_export.datasets.formats.normalization import ConversionOptions, normalize_skeletons
from kinedge_export.datasets.formats.registry import get_format
from kinedge_export.datasets.loading import read_labeled_videos, report_joint_faults, resolve_span


@dataclass
class ConversionResult:
    skipped_paths: list[Path]
    """Files of another format than the one that was converted."""
    recording_count: int = 0
    rows: list[LabelRow] = field(default_factory=list)
    unlabeled_paths: list[Path] = field(default_factory=list)
    empty_paths: list[Path] = field(default_factory=list)
    """Files that were skipped because nobody is in them."""
    facing_away_count: int = 0
    """The number of recordings in which the right shoulder is mostly at the smaller x."""


def convert_dataset(
    source: Path,
    output_directory: Path,
    options: ConversionOptions,
    labels_path: Path | None = None,
    pattern: str | None = None,
) -> ConversionResult:
    """Convert the file or directory `source` into the new dataset `output_directory`.

    Args:
        options: The units, axes and joint order of the source.
        labels_path: A table of labels, like `labels.csv`.
        pattern: A template that extracts labels and subjects from file names.
    """
    origin, rows_by_path, skipped_paths = list_sources(source, labels_path, pattern)
    result, used_names = ConversionResult(skipped_paths), {LABELS_FILE}
    joint_faults = {}
    with _create_directory_atomically(output_directory) as directory:
        videos = read_labeled_videos(rows_by_path, mirrored=options.mirrored)
        for path, rows in track_progress(list(rows_by_path.items()), "Converting"):
            file_format = get_format(path)
            recording = videos.get(path) or normalize_skeletons(
                file_format.read_skeletons(path, options), options
            )
            if all(person is None for person in recording.people):
                result.empty_paths.append(path)
                continue
            joint_faults[path] = find_joint_fault(recording)
            for row in rows:
                resolve_span(row, recording, origin)
            name = _reserve_file_name(Path(rows[0].file if rows else path.name), used_names)
            write_recording(directory / name, recording)
            actor = file_format.find_actor(recording)
            result.rows += [
                replace(row, file=name, person=actor if row.person is None else row.person)
                for row in rows
            ]
            result.recording_count += 1
            result.unlabeled_paths += [] if rows else [path]
            result.facing_away_count += (
                file_format.has_sensor and path not in videos and _is_facing_away(recording)
            )
        if not result.recording_count:
            raise KinedgeError(f"{result.empty_paths[0]}: nobody is seen in it. Check --layout.")
        report_joint_faults(joint_faults)
        if result.rows:
            append_labels(directory / LABELS_FILE, result.rows)
    return result


@contextmanager
def _create_directory_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary directory that is renamed to `path` on success, and otherwise deleted."""
    target = path.resolve()
    temporary_directory = target.parent / f".{secrets.token_hex(6)}.part"
    try:
        if target.exists() and (target.is_file() or any(target.iterdir())):
            raise KinedgeError(f"{path}: already exists. Give -o a new or empty directory.")
        temporary_directory.mkdir(parents=True)
        yield temporary_directory
        if target.exists():
            target.rmdir()  # Windows can't rename onto an existing directory
        temporary_directory.rename(target)
    except OSError as error:
        raise KinedgeError(f"{path}: can't be written: {error.strerror}.") from error
    finally:
        shutil.rmtree(temporary_directory, ignore_errors=True)


def _reserve_file_name(relative_path: Path, used_names: set[str]) -> str:
    parents = relative_path.parent.parts[-2:]
    stem = f"{make_file_stem(*parents)}_{relative_path.stem}" if parents else relative_path.stem
    first_number = len(used_names)  # counting from 2 each time would take quadratic time
    names = chain([f"{stem}.csv"], (f"{stem}_{number}.csv" for number in count(first_number)))
    name = next(name for name in names if name.casefold() not in used_names)
    used_names.add(name.casefold())
    return name


def _is_facing_away(recording: Recording) -> bool:
    shoulders = [JOINT_INDEX["left_shoulder"], JOINT_INDEX["right_shoulder"]]
    left_x, right_x = recording.poses[:, shoulders, 0].T
    return bool(np.count_nonzero(left_x > right_x) > np.count_nonzero(left_x < right_x))
