"""The on-disk cache of tracked videos."""

import contextlib
import functools
import hashlib
import io
import logging
import os
import zipfile
from pathlib import Path

import numpy as np
import platformdirs

from kinedge.atomic_write import write_atomically
from kinedge.errors import KinedgeError
from kinedge.skeletons.recording import Recording

MAX_CACHE_BYTES = 1_000_000_000
_NOBODY = 0  # the tracker's ids start at 1
_log = logging.getLogger(__name__)


def get_cache_directory() -> Path:
    """Return the directory of the entries, under $KINEDGE_CACHE or the user's cache directory."""
    return (
        Path(os.environ.get("KINEDGE_CACHE") or platformdirs.user_cache_dir("kinedge")) / "videos"
    )


def compute_entry_path(video_path: Path, *, mirrored: bool) -> Path:
    """Return the entry for the content of `video_path`, as this version of the code tracks it."""
    try:
        with video_path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256")
    except OSError as error:
        raise KinedgeError(f"{video_path}: can't be read: {error.strerror}.") from error
    digest.update(_hash_tracker_source() + bytes([mirrored]))
    return get_cache_directory() / f"{digest.hexdigest()[:32]}.npz"


def load_entry(entry_path: Path) -> Recording | None:
    """Return the cached recording, or None if the entry is missing or corrupt."""
    try:
        with np.load(io.BytesIO(entry_path.read_bytes())) as arrays:
            people = [person or None for person in arrays["people"].tolist()]
            recording = Recording(arrays["times"], people, arrays["poses"])
    except OSError, EOFError, KeyError, ValueError, zipfile.BadZipFile:
        return None
    with contextlib.suppress(OSError):
        entry_path.touch()  # for least-recently-used eviction
    return recording


def store_entry(entry_path: Path, recording: Recording) -> None:
    """Write `recording`, readable by this user only. A failure is logged, and is not an error."""
    buffer = io.BytesIO()
    people = np.array([person or _NOBODY for person in recording.people], np.int32)
    np.savez(buffer, times=recording.times, people=people, poses=recording.poses)
    try:
        entry_path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(entry_path, buffer.getvalue(), mode=0o600)
    except (OSError, KinedgeError) as error:
        _log.warning("A video can't be cached (%s). Set KINEDGE_CACHE to another directory.", error)


def evict_entries(max_bytes: int = MAX_CACHE_BYTES) -> None:
    """Delete the least recently used entries until the rest fit in `max_bytes`."""
    with contextlib.suppress(OSError):  # another process may be evicting too
        entries = {path: path.stat() for path in get_cache_directory().glob("*.npz")}
        total_bytes = 0
        for path in sorted(entries, key=lambda path: -entries[path].st_mtime):
            total_bytes += entries[path].st_size
            if total_bytes > max_bytes:
                path.unlink()


@functools.cache
def _hash_tracker_source() -> bytes:
    """The source also pins the pose models, by their checksums."""
    directories = Path(__file__).parent.with_name("vision"), Path(__file__).parent
    paths = [path for directory in directories for path in sorted(directory.glob("*.py"))]
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).digest()
