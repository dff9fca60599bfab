"""Writes the marked entries as a dataset for `train` and `teach`."""

import re
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from kinedge.errors import KinedgeError
from kinedge.history.entries import Entry
from kinedge.history.store import HistoryStore
from kinedge.skeletons.dataset_writer import DatasetWriter, LabeledClip
from kinedge.skeletons.labels_file import make_file_stem

# Stored clips are longer, but may hold other actions, which would be trained as this label.
_MARGIN_SECONDS = 0.6
_EXPORTED_FILE_PATTERN = re.compile(r".+_history_(\d{8}T\d{6}Z_\d+)\.csv")


def export_dataset(history_directory: Path, output_directory: Path) -> Counter[str]:
    """Add each marked motion to the dataset as one clip, and return the counts by label.

    Clips from an earlier export are not written again, but they are counted.
    """
    with HistoryStore(history_directory) as store:
        entries = store.list_marked_entries()
        labels = {entry: entry.true_label for entry in entries if entry.true_label}
        if not labels:
            raise KinedgeError(
                f"{history_directory}: no action or near miss is marked. Mark some on the "
                "history page, or with `kinedge history mark`."
            )
        writer = DatasetWriter(output_directory)
        _check_earlier_export(writer, entries, output_directory)
        counts = Counter[str]()

        def crop_clips() -> Iterator[LabeledClip]:
            for entry, label in labels.items():
                clip = store.get_clip(entry.id)
                recording = clip.crop(clip.start - _MARGIN_SECONDS, clip.end + _MARGIN_SECONDS)
                if 0 in recording.people:
                    counts[label] += 1
                    stem = f"{make_file_stem(label)}_history_{_make_key(entry)}"
                    yield LabeledClip(recording, writer.match_label(label), file_stem=stem)

        writer.add_clips(crop_clips())
    return counts


def _check_earlier_export(writer: DatasetWriter, entries: list[Entry], directory: Path) -> None:
    """Refuse to put the same motion into one dataset under two labels."""
    labels_by_key = {_make_key(entry): entry.true_label or "" for entry in entries}
    for row in writer.rows:
        match = _EXPORTED_FILE_PATTERN.fullmatch(row.file)
        if match and labels_by_key.get(match[1], row.label).casefold() != row.label.casefold():
            raise KinedgeError(
                f"{directory / row.file}: its entry's mark has changed since it was exported. "
                "Export to a new directory, or delete that file and its row in labels.csv."
            )


def _make_key(entry: Entry) -> str:
    """Return a name for `entry` that another device's history is unlikely to have."""
    return f"{datetime.fromtimestamp(entry.time, UTC):%Y%m%dT%H%M%SZ}_{entry.id}"
