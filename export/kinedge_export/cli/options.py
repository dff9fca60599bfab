"""Arguments and options that several commands share, and their checks."""

import os
from pathlib import Path

import click

from kinedge.errors import KinedgeError

datasets_argument = click.argument(
    "dataset_paths",
    metavar="DATA...",
    nargs=-1,
    required=True,
    type=Path,
    help="Dataset directories.",
)
output_model_option = click.option(
    "--output",
    "-o",
    "output_path",
    metavar="MODEL",
    required=True,
    type=Path,
    help="The .kinedge file to write.",
)


def split_comma_list(text: str) -> tuple[str, ...]:
    """Return the distinct, non-empty items of `text`, in order."""
    return tuple(dict.fromkeys(item.strip() for item in text.split(",") if item.strip()))


def check_model_path(path: Path) -> None:
    """Check `--output` before training: it must be writable, and replace nothing but a model."""
    from kinedge.model.file import load_model

    if path.is_dir() or not os.access(path.parent, os.W_OK) or not path.parent.is_dir():
        raise KinedgeError(
            f"--output {path}: can't be written. Name a file in a writable directory."
        )
    if path.suffix != ".kinedge" and path.exists() and path.stat().st_size:
        try:
            load_model(path)
        except KinedgeError:
            raise KinedgeError(
                f"--output {path}: exists, and is no model. Name a .kinedge file."
            ) from None
