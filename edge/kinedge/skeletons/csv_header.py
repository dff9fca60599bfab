"""Interpreting the header of a recording, in the spellings that trackers and people use."""

import re
from dataclasses import dataclass
from functools import lru_cache

from kinedge.skeletons.joints import JOINTS, parse_joint_name, resolve_joint_names
from kinedge.skeletons.names import normalize_key, split_unit, split_words
from kinedge.skeletons.validation import METERS_PER_UNIT, SECONDS_PER_UNIT

AXES = "xyz"
GENERIC_ID_KEY = "id"
"""A column of this name may number rows instead of people."""

# In order of precedence.
_TIME_KEYS = """
t time timestamp seconds times ts elapsed elapsedtime frametime devicetimestamp unixtime datetime
""".split()  # noqa: SIM905
_PERSON_NOUNS = "person body tracking user skeleton track player".split()  # noqa: SIM905
_PERSON_KEYS = [
    "person",
    *(noun + suffix for suffix in ("id", "index", "idx", "number") for noun in _PERSON_NOUNS),
    "body",
    GENERIC_ID_KEY,
]
_FRAME_KEYS = ("frame", "frameid", "frameindex", "frameidx", "framenumber", "frameno", "index")


class HeaderError(ValueError):
    """The header is invalid. The message gives the cause and the remedy, but no file name."""


@dataclass(frozen=True)
class Columns:
    """The indices of a table's meaningful columns, and the units that their names state."""

    time: int | None
    time_scale: float | None
    """Seconds per unit of the time column."""
    frame: int | None
    person: int | None
    joints: tuple[str, ...]
    coordinates: tuple[int, ...]
    """The columns of x, y and z for each of `joints`."""
    position_scales: tuple[float | None, ...]
    """Meters per unit of each of `coordinates`."""


def has_coordinate_columns(header: list[str]) -> bool:
    """Return whether `header` names at least two coordinates, which a title line does not."""
    return sum(_parse_coordinate(name) is not None for name in header) > 1


@lru_cache(maxsize=8)
def parse_header(header: tuple[str, ...]) -> Columns:
    """Return the meaning of the columns in `header`. Raises HeaderError."""
    names, units = zip(*map(split_unit, header), strict=True)
    keys = tuple(map(normalize_key, names))
    time = _find_column(keys, _TIME_KEYS)
    if time is None:  # a column may be named by its unit alone
        candidates = (n for n, unit in enumerate(units) if unit in SECONDS_PER_UNIT and not keys[n])
        time = next(candidates, None)
    joints = _find_joint_columns(header)
    coordinates = tuple(columns[axis] for columns in joints.values() for axis in AXES)
    return Columns(
        time=time,
        time_scale=None if time is None else SECONDS_PER_UNIT.get(units[time]),
        frame=next((keys.index(key) for key in _FRAME_KEYS if key in keys), None),
        person=_find_column(keys, _PERSON_KEYS),
        joints=tuple(joints),
        coordinates=coordinates,
        position_scales=tuple(METERS_PER_UNIT.get(units[column]) for column in coordinates),
    )


def _find_column(keys: tuple[str, ...], candidates: list[str]) -> int | None:
    key = next((key for key in candidates if key in keys), None)
    if key and keys.count(key) > 1:
        raise HeaderError(f"two columns are named {key!r}. Remove or rename one.")
    return keys.index(key) if key else None


def _find_joint_columns(header: tuple[str, ...]) -> dict[str, dict[str, int]]:
    """Return the column of each axis of each joint that has all three."""
    coordinates = {
        column: coordinate
        for column, name in enumerate(header)
        if (coordinate := _parse_coordinate(name))
    }
    names = resolve_joint_names(tuple(name for name, _ in coordinates.values()))
    joints: dict[str, dict[str, int]] = {}
    for joint, (column, (_, axis)) in zip(names, coordinates.items(), strict=True):
        first_column = joints.setdefault(joint, {}).setdefault(axis, column)
        if first_column != column:
            raise HeaderError(
                f"columns {header[first_column]!r} and {header[column]!r} both mean "
                f"{joint}_{axis}. Remove or rename one."
            )
    for joint, columns in joints.items():
        if joint in JOINTS and (missing := [axis for axis in AXES if axis not in columns]):
            consequence = ", so it has no depth" if missing == ["z"] else ""
            raise HeaderError(
                f"has no column {joint}_{missing[0]}{consequence}. A joint needs x, y and z."
            )
    return {joint: columns for joint, columns in joints.items() if len(columns) == len(AXES)}


@lru_cache(maxsize=1024)
def _parse_coordinate(column_name: str) -> tuple[str, str] | None:
    """Return the joint name and the axis in `column_name`, if it has both."""
    name, _ = split_unit(column_name)
    key = re.sub("position|pos", "", normalize_key(name))
    for joint, axis in ((key[:-1], key[-1:]), (key[1:], key[:1])):
        if axis in AXES and parse_joint_name(joint):
            return joint, axis
    words = [word for word in split_words(name) if word not in ("pos", "position")]
    if len(words) < 2 or words[-1] not in tuple(AXES):
        return None
    return "_".join(words[:-1]), words[-1]
