"""The history page's access link, shared through a file that only the service's user can read."""

from contextlib import suppress
from pathlib import Path

from kinedge.atomic_write import write_atomically
from kinedge.errors import KinedgeError

_URL_FILE_NAME = "page-url"


def write_page_url(history_directory: Path, url: str) -> None:
    """Store `url`, which includes the access token. Raises `KinedgeError` on failure."""
    try:
        history_directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise KinedgeError(f"{history_directory}: can't be created: {error.strerror}.") from error
    write_atomically(history_directory / _URL_FILE_NAME, url.encode(), mode=0o600)


def read_page_url(history_directory: Path) -> str:
    """Return the link stored by the running daemon. Raises `KinedgeError` if there is none."""
    path = history_directory / _URL_FILE_NAME
    try:
        return path.read_text(encoding="ascii", errors="replace")
    except FileNotFoundError:
        raise KinedgeError(
            f"No history page is being served for {history_directory}. "
            "Run the daemon with --view, or with view_port in its configuration."
        ) from None
    except OSError as error:
        raise KinedgeError(
            f"{path}: can't be read: {error.strerror}. Run this as the daemon's user, or with sudo."
        ) from error


def remove_page_url(history_directory: Path, url: str) -> None:
    """Delete the stored link if it is still `url`. After a reload it may be another server's."""
    with suppress(KinedgeError, OSError):
        if read_page_url(history_directory) == url:
            (history_directory / _URL_FILE_NAME).unlink()
