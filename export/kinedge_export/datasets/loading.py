"""Loading datasets into memory, and checking their labels against their recordings."""

import logging
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from kinedge.errors import KinedgeError
from kinedge.labels import BACKGROUND_LABEL, make_natural_sort_key, normalize_subject
from kinedge.skeletons.labels_file import LabelRow
from kinedge.skeletons.recording import Recording
from kinedge.skeletons.validation import SkeletonFault, find_joint_fault
from kinedge.sources.recordings import read_recording
from kinedge.video import is_video
from kinedge.video.main_person import select_main_person
from kinedge.video.reader import read_videos
from kinedge_export.datasets.annotations import LabeledRecording, Span
from kinedge_export.datasets.discovery import RowsByPath, list_dataset
from kinedge_export.datasets.formats.registry import get_format

_MAX_SPAN_OVERHANG_SECONDS = 2.0
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Entry:
    """A recording that has not been read yet."""

    path: Path
    origin: Path
    """The table or directory that its labels came from."""
    rows: list[LabelRow]


def load_dataset(
    paths: Sequence[Path], subjects: Collection[str] | None = None, *, mirrored: bool = False
) -> list[LabeledRecording]:
    """Load the recordings of one or more datasets.

    Args:
        paths: Dataset directories, or their label tables.
        subjects: The subjects to load, or None for all. Other subjects' files are never opened.
        mirrored: Whether the datasets' videos are mirror images.
    """
    entries_by_path: dict[Path, _Entry] = {}
    for dataset_path in {path.resolve(): path for path in paths}.values():
        origin, rows = list_dataset(dataset_path)
        directory = origin if origin.is_dir() else origin.parent
        for row in rows:
            path = directory / row.file
            entries_by_path.setdefault(path, _Entry(path, origin, [])).rows.append(row)
    entries = list(entries_by_path.values())
    _check_letter_case(entries)
    if subjects is not None:
        entries = _filter_subjects(entries, subjects, paths)
    for entry in entries:
        if not entry.path.is_file():
            raise KinedgeError(
                f"{_format_location(entry.origin, entry.rows[0])}: there is no file "
                f"{entry.rows[0].file!r}. Fix the name, or remove the row."
            )
    return _load_entries(entries, mirrored)


def load_clips(
    paths: Sequence[Path], label: str, *, mirrored: bool = False
) -> list[LabeledRecording]:
    """Load each of `paths` as one whole example of `label`, with no subject."""
    entries = [_Entry(path, path.parent, [LabelRow(path.name, None, label)]) for path in paths]
    return _load_entries(entries, mirrored)


def resolve_span(row: LabelRow, recording: Recording, origin: Path) -> Span:
    """Return the span of `row`, which `origin` defines, after checking it against `recording`."""
    first_time, last_time = float(recording.times[0]), float(recording.times[-1])
    start, end = row.span or (first_time, last_time)
    if max(first_time - start, end - last_time) > _MAX_SPAN_OVERHANG_SECONDS:
        raise KinedgeError(
            f"{_format_location(origin, row)}: {start} to {end} lies outside {row.file!r}, which "
            f"runs from {first_time} to {last_time}. "
            "Give seconds on the recording's clock, not milliseconds or frames."
        )
    if row.person is not None and row.person not in recording.people:
        raise KinedgeError(
            f"{_format_location(origin, row)}: {row.file!r} has no person {row.person!r}. "
            "Use an id from its `person` column, or leave the cell empty."
        )
    return Span(row.label, start, end, row.person, whole=row.span is None)


def read_labeled_videos(rows_by_path: RowsByPath, *, mirrored: bool) -> dict[Path, Recording]:
    """Track the videos among `rows_by_path`. Where a label names no person, keep the main one."""
    videos = read_videos(filter(is_video, rows_by_path), mirrored=mirrored)
    for path, recording in videos.items():
        rows = rows_by_path[path]
        has_action = any(row.label != BACKGROUND_LABEL for row in rows)
        if has_action and all(row.person is None for row in rows):
            videos[path] = select_main_person(recording, path)
    return videos


def report_joint_faults(faults: dict[Path, SkeletonFault | None]) -> None:
    """Log the recordings in which nobody can be recognized, or raise KinedgeError if that is all.

    Args:
        faults: The result of `find_joint_fault` for each recording of a dataset.
    """
    messages = [f"{path}: {fault.format_message()}" for path, fault in faults.items() if fault]
    if messages and len(messages) == len(faults):
        raise KinedgeError(messages[0])
    if messages:
        _log.warning("%s Recordings like this: %d of %d.", messages[0], len(messages), len(faults))


def _load_entries(entries: list[_Entry], mirrored: bool) -> list[LabeledRecording]:
    subjects = [_get_subject(entry) for entry in entries]
    videos = read_labeled_videos({entry.path: entry.rows for entry in entries}, mirrored=mirrored)
    dataset = []
    for entry, subject in zip(entries, subjects, strict=True):
        read_file = get_format(entry.path).read_recording or read_recording
        recording = videos.get(entry.path) or read_file(entry.path)
        spans = tuple(resolve_span(row, recording, entry.origin) for row in entry.rows)
        dataset.append(LabeledRecording(entry.path, subject, recording, spans))
    report_joint_faults({item.path: find_joint_fault(item.recording) for item in dataset})
    return dataset


def _get_subject(entry: _Entry) -> str | None:
    subjects = list(dict.fromkeys(row.subject for row in entry.rows if row.subject))
    if len(subjects) > 1:
        raise KinedgeError(
            f"{entry.origin}: gives {entry.rows[0].file!r} the subjects {subjects[0]!r} and "
            f"{subjects[1]!r}. A recording has one subject, so that it can't be in both the "
            "training and the test set. Give the group one name."
        )
    return subjects[0] if subjects else None


def _check_letter_case(entries: list[_Entry]) -> None:
    """`Wave` and `wave` would split a class, and `Ann` and `ann` would leak a subject."""
    spellings: dict[tuple[str, str], str] = {}
    for entry in entries:
        for row in entry.rows:
            for kind, name in (("label", row.label), ("subject", row.subject or "")):
                if (first := spellings.setdefault((kind, name.casefold()), name)) != name:
                    raise KinedgeError(
                        f"{_format_location(entry.origin, row)}: the {kind} {name!r} is {first!r} "
                        "elsewhere. Use one spelling, or make them differ by more than case."
                    )


def _filter_subjects(
    entries: list[_Entry], subjects: Iterable[str], dataset_paths: Sequence[Path]
) -> list[_Entry]:
    available = {row.subject for entry in entries for row in entry.rows if row.subject}
    try:
        selected = {normalize_subject(subject) for subject in subjects} - {None}
    except ValueError as error:
        raise KinedgeError(f"--subjects: {error}") from None
    if not selected or not selected <= available:
        unknown = ", ".join(sorted(map(repr, selected - available))) or "''"
        remedy = (
            f"Choose from {', '.join(sorted(available, key=make_natural_sort_key))}."
            if available
            else "It names no subjects, so leave out --subjects."
        )
        location = ", ".join(map(str, dataset_paths))
        raise KinedgeError(f"{location}: has no subject {unknown}. {remedy}")
    return [entry for entry in entries if any(row.subject in selected for row in entry.rows)]


def _format_location(origin: Path, row: LabelRow) -> str:
    return f"{origin}, line {row.line_number}" if row.line_number else str(origin / row.file)
