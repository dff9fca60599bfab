"""Recordings as a model receives them: each track segment at a fixed rate, with annotations."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kinedge.errors import KinedgeError
from kinedge.labels import BACKGROUND_LABEL
from kinedge.skeletons.frames import Floats, PersonId
from kinedge.skeletons.joints import CORE_JOINTS
from kinedge.skeletons.motion import find_motion_bounds
from kinedge.skeletons.resampling import (
    DEFAULT_RATE_HZ,
    MICROSECONDS_PER_SECOND,
    split_track_segments,
)
from kinedge_export.datasets.annotations import LabeledRecording, Span

MIN_STEP_COUNT = 3
_MOMENT_DURATION_SECONDS = 1.5  # assumed length of an action of which only one moment is labeled
_MOMENT_TOLERANCE_SECONDS = 0.2
_AMBIGUOUS_OVERLAP = 0.8  # of the longest overlap; a second person above it could be the actor


class StepAnnotation(NamedTuple):
    """One example, in steps. An action is complete at `end`."""

    label: str
    start: float
    end: float
    is_moment: bool = False


@dataclass(frozen=True)
class PoseSequence:
    """One person's uninterrupted track, resampled."""

    joints: Floats
    """Shape (steps, joints, 3), in meters."""
    visibility_mask: Floats
    annotations: tuple[StepAnnotation, ...]
    path: Path
    subject: str | None


class _TrackSegment(NamedTuple):
    person: PersonId
    times: NDArray[np.float64]
    joints: Floats
    visibility_mask: Floats


def extract_sequences(
    sample: LabeledRecording, activity_labels: Collection[str] = ()
) -> list[PoseSequence]:
    """Return the track segments of `sample` at `DEFAULT_RATE_HZ`, with its spans as annotations."""
    segments = [
        _TrackSegment(
            person,
            np.array([pose.time for pose in poses]) / MICROSECONDS_PER_SECOND,
            np.array([pose.joints for pose in poses]),
            np.array([pose.visibility_mask for pose in poses]),
        )
        for person, poses in split_track_segments(
            sample.recording, DEFAULT_RATE_HZ, CORE_JOINTS, corrects_faults=True
        )
    ]
    labeled_spans = [span for span in sample.spans if span.label != BACKGROUND_LABEL]
    segment_spans: list[list[Span]] = [[] for _ in segments]
    for span in labeled_spans:
        if (index := _find_segment_index(sample.path, span, segments)) is not None:
            segment_spans[index].append(span)
    # When a gap splits a labeled clip, the remainder is not an example of background.
    is_clip = any(span.whole for span in labeled_spans)
    return [
        PoseSequence(
            segment.joints,
            segment.visibility_mask,
            tuple(_convert_spans(spans, segment, activity_labels)),
            sample.path,
            sample.subject,
        )
        for segment, spans in zip(segments, segment_spans, strict=True)
        if len(segment.times) >= MIN_STEP_COUNT and (spans or not is_clip)
    ]


def _find_segment_index(path: Path, span: Span, segments: Sequence[_TrackSegment]) -> int | None:
    """Return the index of the segment that overlaps most of `span`, or None if none does."""
    padding = _MOMENT_TOLERANCE_SECONDS if span.start == span.end else 0.0
    start, end = span.start - padding, span.end + padding
    overlaps = {
        index: min(segment.times[-1], end) - max(segment.times[0], start)
        for index, segment in enumerate(segments)
        if span.person in (None, segment.person)
    }
    longest = max(overlaps.values(), default=0)
    if longest <= 0:
        return None
    people = {
        segments[index].person
        for index, overlap in overlaps.items()
        if overlap > _AMBIGUOUS_OVERLAP * longest
    }
    if len(people) > 1:
        raise KinedgeError(
            f"{path}: {len(people)} people are tracked during {span.label!r} at "
            f"{span.start:.1f} s. Name the actor in a `person` column of labels.csv."
        )
    return max(overlaps, key=overlaps.__getitem__)


def _convert_spans(
    spans: Sequence[Span], segment: _TrackSegment, activity_labels: Collection[str]
) -> Iterator[StepAnnotation]:
    previous_end, steps = 0.0, np.arange(len(segment.times))
    for span in sorted(spans, key=lambda span: span.end):
        start, end = np.interp([span.start, span.end], segment.times, steps).tolist()
        if span.start == span.end:
            start = max(previous_end, end - _MOMENT_DURATION_SECONDS * DEFAULT_RATE_HZ)
            yield StepAnnotation(span.label, start, end, is_moment=True)
        else:
            joints = segment.joints[int(start) : int(end) + 1]
            first, last = find_motion_bounds(joints, DEFAULT_RATE_HZ)
            # The pause before a walk is trimmed, but an activity may itself be static.
            if span.label in activity_labels and last - first < (end - start) / 2:
                yield StepAnnotation(span.label, start, end)
            else:
                yield StepAnnotation(span.label, int(start) + first, int(start) + last)
        previous_end = end
