"""Listing the files of a dataset or a conversion, with their labels and subjects."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from kinedge.errors import KinedgeError
from kinedge.labels import make_natural_sort_key, normalize_label, normalize_subject
from kinedge.skeletons.labels_file import LABELS_FILE, LabelRow, find_labels, read_labels
from kinedge.video import VIDEO_SUFFIXES, is_video
from kinedge_export.datasets.formats.registry import CSV_FORMAT, FORMATS, SUFFIXES, get_format

_PATTERN_FIELDS = {"{label}": "(?P<label>[^/]+)", "{subject}": "(?P<subject>[^/]+?)", "*": "[^/]*?"}

type RowsByPath = dict[Path, list[LabelRow]]


class SourceListing(NamedTuple):
    origin: Path
    """The table or directory that the labels come from."""
    rows_by_path: RowsByPath
    """Each file to convert, with its labels, if any."""
    skipped_paths: list[Path]
    """Files of another format than the one that is converted."""


def list_dataset(path: Path) -> tuple[Path, list[LabelRow]]:
    """Return the table or directory that defines the dataset at `path`, and its labels."""
    if not path.exists():
        raise KinedgeError(f"{path}: no such directory. Give a dataset directory.")
    try:
        origin = path if path.is_file() else find_labels(path) or path
        if origin.is_file():
            rows = read_labels(origin)
        else:
            rows = _list_published_files(path) or _list_label_directories(path)
    except OSError as error:
        raise KinedgeError(f"{error.filename}: can't be read: {error.strerror}.") from error
    if not rows:
        raise KinedgeError(
            f"{origin}: contains no labeled recordings. A dataset has a {LABELS_FILE} or a "
            "directory for each label; create one with `kinedge record` or "
            "`kinedge-export convert`."
        )
    return origin, rows


def list_sources(source: Path, labels_path: Path | None, pattern: str | None) -> SourceListing:
    """Return the files to convert and their labels.

    Args:
        source: A file, or a directory that is searched recursively.
        labels_path: The table given as `--labels`.
        pattern: The file name template given as `--pattern`.
    """
    if not source.exists():
        raise KinedgeError(f"{source}: no such file or directory.")
    if labels_path and pattern:
        raise KinedgeError("Labels come from --labels or from --pattern. Give only one.")
    directory = source if source.is_dir() else source.parent
    default_labels_path = find_labels(source) if source.is_dir() else None
    if not pattern and (labels_path := labels_path or default_labels_path):
        return SourceListing(labels_path, _list_table_sources(labels_path, source, directory), [])
    regex = _compile_pattern(pattern) if pattern else None
    paths = [source]
    if source.is_dir():
        paths = _list_files(source, ["**/*"], [*SUFFIXES, *VIDEO_SUFFIXES])
        paths = [path for path in paths if path != default_labels_path]
    if not paths:
        suffixes = ", ".join([*SUFFIXES, *VIDEO_SUFFIXES])
        raise KinedgeError(f"{source}: contains no file to convert: {suffixes}.")
    rows_by_path = {path: _parse_path(path, directory, regex) for path in _select_format(paths)}
    skipped_paths = [
        path
        for path in paths
        if path not in rows_by_path and (is_video(path) or not get_format(path).may_be_metadata)
    ]
    return SourceListing(directory, rows_by_path, skipped_paths)


def _list_published_files(directory: Path) -> list[LabelRow]:
    suffixes = [suffix for entry in FORMATS if entry.read_recording for suffix in entry.suffixes]
    paths = _list_files(directory, ["*"], suffixes)
    return [row for path in paths for row in _parse_path(path, directory)]


def _list_label_directories(directory: Path) -> list[LabelRow]:
    paths = _drop_converted_videos(
        _list_files(directory, ["*/*", "*/*/*"], [".csv", *VIDEO_SUFFIXES])
    )
    for path in paths:
        if path.name.lower() == LABELS_FILE:
            raise KinedgeError(
                f"{directory}: contains a dataset, {path.parent}. Give that directory."
            )
    return [row for path in paths for row in _parse_path(path, directory)]


def _select_format(paths: list[Path]) -> list[Path]:
    """Return the `paths` of the format with the highest precedence, or the videos, or both."""
    formats = {path: get_format(path) for path in paths if not is_video(path)}
    if not formats:
        return paths
    selected_format = min(formats.values(), key=FORMATS.index)
    paths = [path for path in paths if formats.get(path, selected_format) is selected_format]
    if selected_format is CSV_FORMAT:
        return _drop_converted_videos(paths)
    if selected_format.may_be_metadata and any(map(is_video, _drop_converted_videos(paths))):
        return list(filter(is_video, paths))
    return [path for path in paths if not is_video(path)]


def _drop_converted_videos(paths: list[Path]) -> list[Path]:
    """Return `paths` without the videos that have a skeleton file of the same name beside them."""
    stems = {path.with_suffix("") for path in paths if not is_video(path)}
    return [path for path in paths if not (is_video(path) and path.with_suffix("") in stems)]


def _list_files(directory: Path, globs: list[str], suffixes: Collection[str]) -> list[Path]:
    """Return matching files in natural order, without hidden files or editors' lock files."""
    paths = [
        path
        for glob in globs
        for path in directory.glob(glob)
        if path.suffix.lower() in suffixes
        and not any(part.startswith((".", "~$")) for part in path.relative_to(directory).parts)
    ]
    return sorted(paths, key=lambda path: make_natural_sort_key(path.as_posix()))


def _list_table_sources(labels_path: Path, source: Path, directory: Path) -> RowsByPath:
    rows_by_path: RowsByPath = {}
    for row in read_labels(labels_path):
        path = directory / row.file
        if source.is_file() and path != source:
            continue
        if not path.is_file():
            raise KinedgeError(
                f"{labels_path}, line {row.line_number}: there is no file {row.file!r} in "
                f"{directory}. Fix the name, or remove the row."
            )
        rows_by_path.setdefault(path, []).append(row)
    if not rows_by_path:
        raise KinedgeError(f"{labels_path}: has no row for {source}. Add one.")
    return rows_by_path


def _compile_pattern(pattern: str) -> re.Pattern[str]:
    parts = re.split(r"(\{\w*\}|\*)", pattern)
    fields = [part for part in parts[1::2] if part != "*"]
    if sorted(fields) not in (["{label}"], ["{label}", "{subject}"]):
        raise KinedgeError(
            f"--pattern {pattern!r} needs one {{label}}, and may have one {{subject}} and any "
            "number of *, as in '{label}_s{subject}_*'."
        )
    expression = "".join(_PATTERN_FIELDS.get(part) or re.escape(part) for part in parts)
    return re.compile(f"(?:.*/)?{expression}")


def _parse_path(
    path: Path, directory: Path, regex: re.Pattern[str] | None = None
) -> list[LabelRow]:
    """Return the label in `path`: by `regex`, a published name, or `label/[subject/]file`."""
    relative_path = path.relative_to(directory)
    file, parts = relative_path.as_posix(), relative_path.parts
    if regex:
        match = regex.fullmatch(relative_path.with_suffix("").as_posix()) or regex.fullmatch(file)
        if not match:
            raise KinedgeError(f"{path}: doesn't match --pattern. Fix that, or move the file away.")
        subject, label = match.groupdict().get("subject", ""), match["label"]
    elif subject_and_label := get_format(path).parse_file_name(path):
        subject, label = subject_and_label
    elif len(parts) in (2, 3):
        subject, label = "".join(parts[1:-1]), parts[0]
    else:
        return []
    try:
        return [LabelRow(file, normalize_subject(subject), normalize_label(label))]
    except ValueError as error:
        raise KinedgeError(f"{path}: {error}") from None
