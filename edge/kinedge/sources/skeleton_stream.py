"""Parsing, merging and validating the `skeleton/` messages of another tracker."""

import json
from collections import deque
from math import inf

import msgspec
import numpy as np

from kinedge.errors import KinedgeError
from kinedge.messaging.messages import PersonJoints, SkeletonMessage
from kinedge.skeletons.frames import Frame, PersonId, Pose, build_pose
from kinedge.skeletons.validation import find_clock_fault, find_pose_fault
from kinedge.sources.base import TimestampedFrame

MAX_MESSAGE_BYTES = 64 * 1024
MAX_PEOPLE = 16

_MAX_ID_LENGTH = 64
_MAX_TIMESTAMP_SECONDS = 1e11
_MAX_DISTANCE_METERS = 100

# A sender may read its clock again for each person of one frame.
_SAME_FRAME_SECONDS = 0.005
_ASSEMBLY_TIMEOUT_SECONDS = 0.05
_RECENT_FRAME_COUNT = 5

_VALIDATION_INTERVAL = 10
_VALIDATION_WINDOW = 30
_POSE_SAMPLING_INTERVAL = 5
# Fewer might all be of someone who is only partly in view as they enter.
_MIN_POSE_COUNT = 6


class InvalidMessageError(Exception):
    """Its text never quotes the message, so it is safe for `health/` and the log."""


def parse_skeleton_message(parts: list[bytes]) -> Frame:
    """Parse a topic and a JSON body, or raise InvalidMessageError."""
    message = _decode_message(parts)
    if not abs(message.t) <= _MAX_TIMESTAMP_SECONDS:
        raise InvalidMessageError(f"`t` must be a finite time in seconds, got {message.t:g}")
    if len(message.people) > MAX_PEOPLE:
        raise InvalidMessageError(f"{len(message.people)} people, over the limit of {MAX_PEOPLE}")
    people = {_validate_id(entry.person): _parse_pose(entry) for entry in message.people}
    if len(people) < len(message.people):
        raise InvalidMessageError("the same `person` appears twice")
    return Frame(message.t, people)


def _decode_message(parts: list[bytes]) -> SkeletonMessage:
    if len(parts) != 2:
        raise InvalidMessageError(f"expected two parts, the topic and then JSON, got {len(parts)}")
    if len(parts[1]) > MAX_MESSAGE_BYTES:
        raise InvalidMessageError(f"larger than {MAX_MESSAGE_BYTES // 1024} kB")
    try:
        # The standard library's parser, because senders write NaN for an unseen joint.
        body = json.loads(parts[1])
        if isinstance(body, dict):  # A sender may use the envelope's keys in its own way.
            body = {key: body[key] for key in ("t", "people") if key in body}
        return msgspec.convert(body, SkeletonMessage)
    except msgspec.ValidationError as error:
        raise InvalidMessageError(str(error)) from error
    except (ValueError, RecursionError) as error:
        raise InvalidMessageError("not JSON") from error


def _validate_id(person: PersonId) -> PersonId:
    if isinstance(person, int):
        if not -(2**63) <= person < 2**63:
            raise InvalidMessageError("a `person` is outside the range of a 64-bit integer")
    elif len(person) > _MAX_ID_LENGTH:
        raise InvalidMessageError(f"a `person` is over {_MAX_ID_LENGTH} characters long")
    elif not person.isprintable():
        raise InvalidMessageError("a `person` contains control characters")
    return person


def _parse_pose(entry: PersonJoints) -> Pose:
    try:
        pose = build_pose(entry.joints)
    except KinedgeError as error:
        raise InvalidMessageError(
            "no joint has a known name, such as left_wrist, or two names mean one joint"
        ) from error
    if (np.abs(pose[np.isfinite(pose)]) > _MAX_DISTANCE_METERS).any():
        raise InvalidMessageError(
            f"a joint is over {_MAX_DISTANCE_METERS} m away; send meters, not millimeters or pixels"
        )
    return pose


def _is_same_frame(t: float, people: dict[PersonId, Pose], message: Frame) -> bool:
    """Whether `message` continues the frame at `t` that holds `people` so far."""
    if message.t == t:
        return True
    is_disjoint = bool(people and message.people) and people.keys().isdisjoint(message.people)
    return is_disjoint and abs(message.t - t) < _SAME_FRAME_SECONDS


class FrameAssembler:
    """Merges the messages of one frame, for senders that send one message per person.

    A frame is complete when it has as many messages as recent frames had, when the next frame
    starts, or after a timeout. So a sender of one message per frame is never delayed.
    """

    def __init__(self) -> None:
        self.deadline = inf
        """When the pending frame times out, on the monotonic clock."""
        self._t = -inf
        self._people: dict[PersonId, Pose] = {}
        self._arrival_time = 0.0
        self._message_count = 0
        self._recent_message_counts = deque([1], maxlen=_RECENT_FRAME_COUNT)
        self._complete_frames: list[TimestampedFrame] = []

    def add_message(self, capture: TimestampedFrame) -> None:
        """Merge the message `capture` into the pending frame, or start the next frame with it."""
        message = capture.frame
        if not _is_same_frame(self._t, self._people, message):
            self._complete_frame()
            self._recent_message_counts.append(self._message_count)
            self._t, self._people, self._message_count = message.t, {}, 0
            self._arrival_time = capture.capture_time
            self.deadline = capture.capture_time + _ASSEMBLY_TIMEOUT_SECONDS
        # A message for a frame that is already complete only raises the next one's expected count.
        for person, pose in message.people.items():
            if len(self._people) < MAX_PEOPLE:
                self._people.setdefault(person, pose)
        self._message_count += 1
        if self._message_count >= max(self._recent_message_counts):
            self._complete_frame()

    def pop_frames(self, now: float) -> list[TimestampedFrame]:
        """Return the frames completed since the last call, oldest first."""
        if now >= self.deadline:
            self._complete_frame()
        frames, self._complete_frames = self._complete_frames, []
        return frames

    def _complete_frame(self) -> None:
        if self.deadline < inf:
            self.deadline = inf
            frame = Frame(self._t, self._people)
            self._complete_frames.append(TimestampedFrame(frame, self._arrival_time))


class StreamValidator:
    """Applies the validation of recordings to a sliding window of live messages."""

    def __init__(self) -> None:
        self._frame_count = 0
        self._t = -inf
        self._people: dict[PersonId, Pose] = {}
        self._times: deque[float] = deque(maxlen=_VALIDATION_WINDOW)
        self._poses: deque[Pose] = deque(maxlen=_VALIDATION_WINDOW)
        self._order_errors: deque[bool] = deque(maxlen=_VALIDATION_WINDOW)

    def check_message(self, message: Frame) -> str | None:
        """Return a fault with its remedy, or None. Poses are checked once in ten frames."""
        if not message.people:
            return None
        is_new_frame = not _is_same_frame(self._t, self._people, message)
        if is_new_frame:
            self._order_errors.append(message.t < self._t)
            self._t, self._people = message.t, {}
            self._times.append(message.t)
            self._frame_count += 1
        else:
            self._order_errors.append(self._has_conflicting_pose(message))
        if len(self._people) < MAX_PEOPLE:
            self._people |= message.people
        if self._frame_count % _POSE_SAMPLING_INTERVAL == 0:
            self._poses.extend(message.people.values())
        if sum(self._order_errors) >= _VALIDATION_WINDOW / 3:
            return "`t` repeats or goes back; send a rising `t` in seconds, and an id per person"
        if is_new_frame and self._frame_count % _VALIDATION_INTERVAL == 0:
            fault = find_clock_fault(np.array(self._times))
            if fault is None and len(self._poses) >= _MIN_POSE_COUNT:
                fault = find_pose_fault(np.array(self._poses))
            return f"{fault.description}; {fault.remedy}" if fault else None
        return None

    def _has_conflicting_pose(self, message: Frame) -> bool:
        """Whether someone has a second, different pose in the current frame."""
        return any(
            not np.array_equal(pose, self._people[person], equal_nan=True)
            for person, pose in message.people.items()
            if person in self._people
        )
