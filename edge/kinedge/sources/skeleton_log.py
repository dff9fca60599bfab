"""Reading the JSON lines that `kinedge listen --json --topic skeleton/` writes."""

from collections.abc import Iterator
from itertools import batched, groupby
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from kinedge.errors import KinedgeError
from kinedge.messaging.messages import SkeletonMessage
from kinedge.skeletons.frames import NamedJoints, PersonId, build_poses
from kinedge.skeletons.joints import JOINTS
from kinedge.skeletons.recording import Recording, build_recording, find_conflicting_rows


class _Topic(msgspec.Struct):
    topic: str = "skeleton/"


class _Row(NamedTuple):
    line_number: int
    t: float
    person: PersonId | None
    joints: NamedJoints


_TOPIC_DECODER = msgspec.json.Decoder(_Topic)
_SKELETON_DECODER = msgspec.json.Decoder(SkeletonMessage)
_BATCH_SIZE = 64


def is_skeleton_log(lines: list[str]) -> bool:
    """Return whether `lines` start with a JSON object."""
    return next(filter(None, lines), "").lstrip().startswith("{")


def parse_skeleton_log(path: Path, lines: list[str]) -> Recording:
    """Return the recording in `lines`, which came from `path`. Other topics are skipped."""
    rows = _iterate_rows(path, lines)
    line_numbers: list[int] = []
    times: list[float] = []
    people: list[PersonId | None] = []
    pose_batches = []
    # Consecutive rows usually have the same joints, so they can be converted together.
    for names, group in groupby(rows, key=lambda row: tuple(row.joints)):
        for batch in batched(group, _BATCH_SIZE, strict=False):
            try:
                pose_batches.append(build_poses(names, [[*row.joints.values()] for row in batch]))
            except KinedgeError as error:
                raise KinedgeError(f"{path}, line {batch[0].line_number}: {error}") from None
            line_numbers += [row.line_number for row in batch]
            times += [row.t for row in batch]
            people += [row.person for row in batch]
    if not times:
        raise KinedgeError(
            f"{path}: contains no skeleton message. Write it with "
            "`kinedge listen ENDPOINT --json --topic skeleton/`."
        )
    clock, poses = np.array(times, np.float64), np.concatenate(pose_batches)
    for _, row in find_conflicting_rows(clock, people, poses)[:1].tolist():
        raise KinedgeError(
            f"{path}, line {line_numbers[row]}: person {people[row]!r} has a second pose with the "
            "same `t`. Give each frame its own `t`, and each person their own id."
        )
    return build_recording(clock, people, poses, JOINTS)


def _iterate_rows(path: Path, lines: list[str]) -> Iterator[_Row]:
    """Yield a row for each person in each skeleton message, or an empty one for nobody."""
    previous: SkeletonMessage | None = None
    for line_number, line in enumerate(lines, 1):
        try:
            if not line.strip() or _TOPIC_DECODER.decode(line).topic != "skeleton/":
                continue
            message = _SKELETON_DECODER.decode(line)
        except msgspec.DecodeError as error:
            if previous and line_number == len(lines):
                return  # truncated
            raise KinedgeError(
                f"{path}, line {line_number}: is not a skeleton message ({error}). For another "
                "tracker's JSON, use kinedge-export convert."
            ) from None
        if previous and message.device != previous.device:
            raise KinedgeError(
                f"{path}, line {line_number}: is from a second device. Keep one device's lines."
            )
        if previous and message.t < previous.t:
            raise KinedgeError(
                f"{path}, line {line_number}: time goes back from {previous.t} to {message.t}, "
                "as after a restart. Split the file there."
            )
        previous = message
        for entry in message.people:
            yield _Row(line_number, message.t, entry.person, entry.joints)
        if not message.people:
            yield _Row(line_number, message.t, None, {})
