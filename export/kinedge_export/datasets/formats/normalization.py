"""Converting a tracker's raw skeletons to meters, seconds and kinedge's axes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from kinedge.errors import KinedgeError
from kinedge.skeletons.csv_header import AXES
from kinedge.skeletons.frames import PersonId, mask_placeholders
from kinedge.skeletons.joints import mirror_joint_name
from kinedge.skeletons.recording import Recording, build_recording
from kinedge.skeletons.validation import (
    MAX_RATE_HZ,
    METERS_PER_UNIT,
    SECONDS_PER_UNIT,
    find_image_coordinates,
    find_recording_fault,
)
from kinedge_export.datasets.formats.layouts import Layout

_NATIVE_LAYOUT = Layout("kinedge", ())


@dataclass(frozen=True)
class ConversionOptions:
    """The options of `convert`, which take precedence over a header or a layout."""

    layout: Layout | None = None
    units: str | None = None
    time_units: str | None = None
    rate_hz: float | None = None
    axes: str | None = None
    mirrored: bool = False

    def __post_init__(self) -> None:
        for option, unit, choices in (
            ("--units", self.units, METERS_PER_UNIT),
            ("--time-units", self.time_units, SECONDS_PER_UNIT),
        ):
            if unit is not None and unit not in choices:
                raise KinedgeError(
                    f"{option} {unit!r} is unknown. Choose from {', '.join(choices)}."
                )
        if self.rate_hz is not None and not 1 < self.rate_hz <= MAX_RATE_HZ:
            raise KinedgeError(
                f"--rate must be over 1 and at most {MAX_RATE_HZ} Hz, got {self.rate_hz:g}."
            )
        if self.rate_hz and self.time_units:
            raise KinedgeError(
                "--rate replaces the file's times. Give it or --time-units, not both."
            )
        if self.axes is not None:
            _parse_axes(self.axes)


@dataclass(frozen=True)
class RawSkeletons:
    """A file's rows in its own units and axes, with what the file states about those."""

    path: Path
    joints: Sequence[str]
    values: NDArray[np.float64]
    """Shape (rows, joints, 3 or more): x, y, z and optionally a confidence."""
    people: Sequence[PersonId | None]
    clock: NDArray[np.float64]
    """Each row's time, or its frame number if `is_frame_number`."""
    is_frame_number: bool = False
    rate_hz: float | None = None
    time_scale: float | None = None
    """Seconds per unit of `clock`."""
    position_scales: NDArray[np.float64] | float | None = None
    """Meters per unit, overall or for each joint and axis."""
    layout: Layout | None = None
    """The units and axes of a format that implies them."""


def normalize_skeletons(skeletons: RawSkeletons, options: ConversionOptions) -> Recording:
    """Return `skeletons` as a validated recording."""
    layout = skeletons.layout or options.layout or _NATIVE_LAYOUT
    positions = skeletons.values[..., :3].copy()
    mask_placeholders(positions)
    if skeletons.values.shape[-1] > 3:
        positions[skeletons.values[..., 3] <= layout.confidence_threshold] = np.nan
    times, joints = _compute_times(skeletons, options), skeletons.joints
    # Units and axes would disguise image coordinates, so look for them first.
    sample = slice(None, None, len(times) // 64 + 1)
    fault = find_image_coordinates(
        build_recording(times[sample], skeletons.people[sample], positions[sample], joints).poses
    )
    positions *= _get_position_scale(skeletons, options, layout)
    axis_order, axis_signs = _parse_axes(options.axes or layout.axes)
    positions = positions[..., axis_order] * axis_signs
    if options.mirrored:
        joints, positions = [mirror_joint_name(joint) for joint in joints], positions * [-1, 1, 1]
    recording = build_recording(times, skeletons.people, positions, joints)
    if fault := fault or find_recording_fault(recording):
        message = fault.format_message("check the options; it may need")
        raise KinedgeError(f"{skeletons.path}: {message}")
    return recording


def _get_position_scale(
    skeletons: RawSkeletons, options: ConversionOptions, layout: Layout
) -> NDArray[np.float64] | float:
    if options.units is None and skeletons.position_scales is not None:
        return skeletons.position_scales
    return METERS_PER_UNIT[options.units or layout.units]


def _parse_axes(axes: str) -> tuple[list[int], list[int]]:
    """Return the source axis and the sign of kinedge's x, y and z, for text such as `x,-z,y`."""
    match = re.fullmatch(",".join(["([+-]?)([xyz])"] * 3), axes.replace(" ", "").lower())
    if not match or len(set(match.groups()[1::2])) < 3:
        raise KinedgeError(f"--axes {axes!r} should name each axis once, as in -x,-y,z or x,z,-y.")
    signs, names = match.groups()[::2], match.groups()[1::2]
    return [AXES.index(name) for name in names], [-1 if sign == "-" else 1 for sign in signs]


def _compute_times(skeletons: RawSkeletons, options: ConversionOptions) -> NDArray[np.float64]:
    clock, rate_hz = skeletons.clock, options.rate_hz or skeletons.rate_hz
    if rate_hz is None and skeletons.is_frame_number:
        raise KinedgeError(f"{skeletons.path}: has no times. Give its frame rate with --rate.")
    if rate_hz is None:
        time_units = options.time_units
        return clock * (SECONDS_PER_UNIT[time_units] if time_units else skeletons.time_scale or 1)
    distinct_times, ranks = np.unique(clock, return_inverse=True)
    is_frame_number = (
        skeletons.is_frame_number or np.mean(np.diff(distinct_times, prepend=0) == 1) > 0.5
    )
    return np.asarray((clock - clock[0] if is_frame_number else ranks) / rate_hz, np.float64)
