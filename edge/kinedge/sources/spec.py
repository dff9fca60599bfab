"""The parsed form of a source string (`--source`, or `source` in the configuration)."""

import re
from dataclasses import dataclass
from pathlib import Path

from kinedge.cameras.registry import BACKENDS
from kinedge.errors import KinedgeError
from kinedge.video import VIDEO_SUFFIXES

SOURCE_SYNTAX = (
    "webcam[:INDEX], /dev/videoN, picamera[:INDEX], realsense[:SERIAL], rtsp://HOST/PATH, "
    "camera[:URI] (OpenNI2), FILE.mp4, FILE.oni, FILE.csv, performer[:MOVES] or zmq:ENDPOINT"
)

_PATTERNS = {
    "zmq": r"zmq(?::(.*))?",
    "performer": r"performer(?::(.*))?",
    **{kind: backend.source_pattern for kind, backend in BACKENDS.items()},
    "video": rf"(?i)(.+(?:{'|'.join(map(re.escape, sorted(VIDEO_SUFFIXES)))}))",
    "recording": r"(?i)(.+\.(?:csv|tsv|txt|json|jsonl|ndjson))",
}
_FILE_KINDS = ("oni", "video", "recording")
_RTSP_URL = re.compile(
    r"(?P<scheme>\w+://)(?:[^/?#]*@)?"
    r"(?P<address>(?:[\w.-]+|\[[0-9A-Fa-f:.]+\])(?::[0-9]{1,5})?)(?:[/?][^@\s]*)?"
)


@dataclass(frozen=True, repr=False)
class SourceSpec:
    """A valid source. Show it with `str()`, never by its `target`, which may hold a password."""

    kind: str
    """A key of `BACKENDS`, or `video`, `recording`, `performer` or `zmq`."""
    target: str
    """The path, device, URL, script or endpoint. Empty selects the default device."""
    display_name: str

    def __repr__(self) -> str:
        return self.display_name

    @property
    def is_file(self) -> bool:
        return self.kind in _FILE_KINDS

    @property
    def is_camera(self) -> bool:
        """Whether it is a live camera."""
        return self.kind in BACKENDS and BACKENDS[self.kind].is_live

    @property
    def has_images(self) -> bool:
        """Whether it needs the tracker: the `camera` extra, the pose models and `[camera]`."""
        return self.kind in BACKENDS or self.kind == "video"

    @property
    def device_classes(self) -> tuple[str, ...]:
        """The `DeviceAllow=` classes that it needs under systemd."""
        return BACKENDS[self.kind].device_classes if self.kind in BACKENDS else ()

    @property
    def path(self) -> Path:
        """The path of a file source."""
        return Path(self.target)


def parse_source(text: str) -> SourceSpec:
    """Parse a source string without opening it. Raises KinedgeError if it is invalid."""
    is_url = "://" in text
    for kind, pattern in _PATTERNS.items():
        match = re.fullmatch(pattern, text, re.DOTALL)
        if match and not (is_url and kind in _FILE_KINDS):
            target = match[match.lastindex] if match.lastindex else ""
            return SourceSpec(kind, target, _redact_url(text) if kind == "rtsp" else text)
    may_hold_password = re.search(r"[@=]|:/", text)
    quoted = "The URL (not shown, as it may hold a password)" if may_hold_password else repr(text)
    raise KinedgeError(f"{quoted} is not a source. Use {SOURCE_SYNTAX}.")


def _redact_url(url: str) -> str:
    """Keep only the scheme, host and port: some cameras take the password in the path or query."""
    match = _RTSP_URL.fullmatch(url)
    if match is None:
        raise KinedgeError(
            "The RTSP URL is invalid. Write rtsp://USER:PASSWORD@HOST:PORT/PATH, with / ? # in the "
            "password as %2F %3F %23, and @ in the path as %40."
        )
    return match["scheme"] + match["address"]
