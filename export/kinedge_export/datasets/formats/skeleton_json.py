"""JSON from Azure Kinect's `offline_processor` sample, or from `kinedge listen --json`."""

from pathlib import Path

import msgspec
import numpy as np

from kinedge.errors import KinedgeError
from kinedge.skeletons.csv_table import read_text, split_lines
from kinedge.skeletons.frames import PersonId
from kinedge.skeletons.joints import resolve_joint_names
from kinedge.skeletons.validation import SECONDS_PER_UNIT
from kinedge.sources.skeleton_log import parse_skeleton_log
from kinedge_export.datasets.formats.layouts import AZURE_KINECT
from kinedge_export.datasets.formats.normalization import ConversionOptions, RawSkeletons


class _Body(msgspec.Struct):
    body_id: int
    joint_positions: list[tuple[float | None, float | None, float | None]]
    """The sample's JSON library writes NaN as null."""


class _BodyFrame(msgspec.Struct):
    timestamp_usec: float
    bodies: list[_Body]


class _BodyTracking(msgspec.Struct):
    frames: list[_BodyFrame]
    joint_names: tuple[str, ...] = AZURE_KINECT.joints


def read_skeletons(path: Path, _options: ConversionOptions) -> RawSkeletons:
    """Read either kind of JSON file."""
    text, _ = read_text(path)
    if '"frames"' in text and '"topic"' not in text:
        return _parse_body_tracking(path, text)
    log = parse_skeleton_log(path, split_lines(path, text))
    return RawSkeletons(path, log.joints, log.poses.astype(np.float64), log.people, log.times)


def _parse_body_tracking(path: Path, text: str) -> RawSkeletons:
    try:
        tracking = msgspec.json.decode(text, type=_BodyTracking)
    except msgspec.DecodeError as error:
        raise KinedgeError(
            f"{path}: is not Azure Kinect body-tracking JSON ({error}). "
            "Write it again with the offline_processor sample."
        ) from None
    joints = resolve_joint_names(tracking.joint_names)
    empty_body = _Body(0, [(None, None, None)] * len(joints))
    times: list[float] = []
    people: list[PersonId] = []
    positions = []
    for index, frame in enumerate(tracking.frames or [_BodyFrame(0, [])]):
        bodies = frame.bodies or [empty_body]
        if times and frame.timestamp_usec <= times[-1]:
            raise KinedgeError(
                f"{path}, frames[{index}]: `timestamp_usec` does not increase. "
                "Split the file there."
            )
        if len({body.body_id for body in bodies}) < len(bodies) or any(
            len(body.joint_positions) != len(joints) for body in bodies
        ):
            raise KinedgeError(
                f"{path}, frames[{index}]: each body needs its own `body_id` and {len(joints)} "
                "`joint_positions`. Fix or remove the frame."
            )
        times += [frame.timestamp_usec] * len(bodies)
        people += [body.body_id for body in bodies]
        positions += [body.joint_positions for body in bodies]
    return RawSkeletons(
        path,
        joints,
        np.array(positions, np.float64).reshape(len(times), len(joints), 3),
        people,
        np.array(times, np.float64),
        time_scale=SECONDS_PER_UNIT["us"],
        layout=AZURE_KINECT,
    )
