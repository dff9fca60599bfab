"""Saves a model without losing the taught examples of the one that it replaces."""

from itertools import count
from pathlib import Path

from kinedge.atomic_write import write_atomically
from kinedge.errors import KinedgeError
from kinedge.model.file import Model, load_model, save_model


def save_with_backup(model: Model, path: Path, parent: Model | None = None) -> str | None:
    """Write `model` to `path`, and return a notice if the replaced file was copied first.

    It is copied if it holds taught examples, which may exist nowhere else, unless it is the
    `parent` that `model` was taught from. A file that can't be read may hold some too.
    """
    notice = None
    if path.is_file() and path.stat().st_size and _may_hold_taught_examples(path, parent):
        candidates = (path.with_stem(f"{path.stem}.backup{number}") for number in count(1))
        backup_path = next(candidate for candidate in candidates if not candidate.exists())
        write_atomically(backup_path, path.read_bytes())
        notice = f"The replaced model may hold taught examples, so it is kept as {backup_path}."
    save_model(model, path)
    return notice


def _may_hold_taught_examples(path: Path, parent: Model | None) -> bool:
    try:
        replaced = load_model(path.absolute())
    except KinedgeError:
        return True
    return bool(replaced.manifest.training.taught) and not (
        parent and parent.files == replaced.files
    )
