"""Atomic, durable file replacement."""

import os
import secrets
from functools import partial
from pathlib import Path

from kinedge.errors import KinedgeError


def write_atomically(path: Path, content: bytes, *, mode: int = 0o666) -> None:
    """Replace `path`, so that a kill or a power cut leaves the old file or the new one, complete.

    Args:
        path: The file to create or replace. Its directory must exist.
        content: The whole content of the file.
        mode: The file's permission bits, before the umask.
    """
    temporary_path = path.parent / f".{secrets.token_hex(6)}.part"
    try:
        with open(temporary_path, "xb", opener=partial(os.open, mode=mode)) as file:
            try:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
                file.close()  # Windows can't rename an open file.
                temporary_path.replace(path)
            finally:
                temporary_path.unlink(missing_ok=True)
        _sync_directory(path.parent)
    except OSError as error:
        raise KinedgeError(f"{path}: can't be written: {error.strerror}.") from error


def _sync_directory(directory: Path) -> None:
    """Make a rename in `directory` durable. Windows has no such call."""
    if os.name == "posix":
        descriptor = os.open(directory, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
