"""Adding clips to a dataset, which stays consistent under concurrent or killed writers."""

import mimetypes
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path

from filelock import FileLock

from kinedge.errors import KinedgeError
from kinedge.skeletons.frames import PersonId
from kinedge.skeletons.labels_file import (
    LABELS_FILE,
    LabelRow,
    append_labels,
    find_labels,
    make_file_stem,
    read_labels,
)
from kinedge.skeletons.recording import Recording
from kinedge.skeletons.recording_file import write_recording

_LOCK_FILE = ".labels.lock"


@dataclass(frozen=True)
class LabeledClip:
    """A recording and its row in `labels.csv`."""

    recording: Recording
    label: str
    subject: str | None = None
    span: tuple[float, float] | None = None
    """Start and end in seconds on the recording's clock, or None for the whole clip."""
    person: PersonId | None = None
    file_stem: str | None = None
    """A unique name, which makes adding the clip idempotent. By default, files are numbered."""


class DatasetWriter:
    """Creates or opens the dataset in `directory`, and raises KinedgeError if it is unusable."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        with self._lock_directory():
            labels_path = find_labels(directory)
            if not labels_path and _has_unlisted_recordings(directory):
                raise KinedgeError(
                    f"{directory}: contains recordings that a new {LABELS_FILE} would hide. "
                    "Use another directory, and pass both to `kinedge-export train`."
                )
            self._labels_path = labels_path or directory / LABELS_FILE
            if not labels_path:
                append_labels(self._labels_path, [])
            self.rows = read_labels(self._labels_path)

    def match_label(self, label: str) -> str:
        """Return `label` in the letter case that the dataset already uses."""
        return _match_case(label, (row.label for row in self.rows))

    def match_subject(self, subject: str) -> str:
        """Return `subject` in the letter case that the dataset already uses."""
        return _match_case(subject, (row.subject or "" for row in self.rows))

    def add_clips(self, clips: Iterable[LabeledClip]) -> list[str]:
        """Write `clips`, then their rows in `labels.csv`, and return the new files' names."""
        with self._lock_directory():
            self.rows = read_labels(self._labels_path)  # another process may have appended
            old_row_count = len(self.rows)
            listed_names = {row.file.casefold() for row in self.rows}
            used_names = listed_names | {path.name.casefold() for path in self._directory.iterdir()}
            for clip in clips:
                name = _choose_file_name(clip, used_names)
                if name.casefold() in listed_names:
                    continue
                write_recording(self._directory / name, clip.recording)
                used_names.add(name.casefold())
                subject = clip.subject and self.match_subject(clip.subject)
                label = self.match_label(clip.label)
                self.rows.append(LabelRow(name, subject, label, clip.span, clip.person))
            new_rows = self.rows[old_row_count:]
            append_labels(self._labels_path, new_rows)
        return [row.file for row in new_rows]

    @contextmanager
    def _lock_directory(self) -> Iterator[None]:
        """Exclude other writers. The operating system releases the lock of a killed process."""
        try:
            self._directory.mkdir(parents=True, exist_ok=True)
            with FileLock(self._directory / _LOCK_FILE):
                yield
        except OSError as error:
            raise KinedgeError(
                f"{self._directory}: can't be written as a dataset: {error.strerror}."
            ) from error


def _has_unlisted_recordings(directory: Path) -> bool:
    """Return whether `directory` is a dataset of a layout that has no `labels.csv`."""
    nested_paths = chain(directory.glob("[!.]*/*"), directory.glob("[!.]*/*/*"))
    return any(directory.glob("*.mat")) or any(
        path.suffix.lower() == ".csv"
        or (mimetypes.guess_file_type(path)[0] or "").startswith("video/")
        for path in nested_paths
    )


def _choose_file_name(clip: LabeledClip, used_names: set[str]) -> str:
    if clip.file_stem:
        return f"{clip.file_stem}.csv"
    stem = make_file_stem(*filter(None, (clip.label, clip.subject)))
    names = (f"{stem}_{number:03}.csv" for number in count(1))
    return next(name for name in names if name.casefold() not in used_names)


def _match_case(name: str, existing_names: Iterable[str]) -> str:
    return next((other for other in existing_names if other.casefold() == name.casefold()), name)
