"""The file formats that `convert` and `load_dataset` read, and what is special about each."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from kinedge.skeletons.frames import PersonId
from kinedge.skeletons.recording import Recording
from kinedge_export.datasets.formats import bvh, joint_csv, npy, ntu, skeleton_json, utd_mhad
from kinedge_export.datasets.formats.normalization import ConversionOptions, RawSkeletons


@dataclass(frozen=True)
class DatasetFormat:
    suffixes: tuple[str, ...]
    read_skeletons: Callable[[Path, ConversionOptions], RawSkeletons]
    """Reads a file for `convert`."""
    read_recording: Callable[[Path], Recording] | None = None
    """Set if a dataset may contain such files without conversion."""
    parse_file_name: Callable[[Path], tuple[str, str] | None] = lambda _: None
    """Returns the subject and the label that a published file's name encodes."""
    find_actor: Callable[[Recording], PersonId | None] = lambda _: None
    """Returns the person to whom a label applies, if there are several."""
    has_sensor: bool = True
    """False for motion capture, in which people may face any direction."""
    may_be_metadata: bool = False
    """Whether such files are usually notes when they are next to another format's files."""


CSV_FORMAT = DatasetFormat((".csv", ".tsv"), joint_csv.read_skeletons)
_TEXT_FORMAT = DatasetFormat((".txt",), joint_csv.read_skeletons, may_be_metadata=True)

# In order of precedence, for a directory that has several.
FORMATS = (
    DatasetFormat(
        (".mat",),
        utd_mhad.read_skeletons,
        read_recording=utd_mhad.read_recording,
        parse_file_name=utd_mhad.parse_file_name,
    ),
    DatasetFormat(
        (".skeleton",),
        ntu.read_skeletons,
        parse_file_name=ntu.parse_file_name,
        find_actor=ntu.find_actor,
    ),
    DatasetFormat((".npy",), npy.read_skeletons),
    DatasetFormat((".bvh",), bvh.read_skeletons, has_sensor=False),
    CSV_FORMAT,
    DatasetFormat(
        (".json", ".jsonl", ".ndjson"), skeleton_json.read_skeletons, may_be_metadata=True
    ),
    _TEXT_FORMAT,
)
_FORMAT_BY_SUFFIX = {suffix: entry for entry in FORMATS for suffix in entry.suffixes}
SUFFIXES = tuple(_FORMAT_BY_SUFFIX)


def get_format(path: Path) -> DatasetFormat:
    """Return the format for the suffix of `path`. An unknown suffix means a text table."""
    return _FORMAT_BY_SUFFIX.get(path.suffix.lower(), _TEXT_FORMAT)
