"""The recent poses and scores that clips are cut from, in a fixed amount of memory."""

from collections import deque
from collections.abc import Sequence
from math import inf
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kinedge.recognition.events import PersonState
from kinedge.skeletons.frames import POSE_SHAPE, Floats, Frame, PersonId

MAX_FRAME_COUNT = 480
MAX_ROW_COUNT = 6 * MAX_FRAME_COUNT
"""A row is one person in one frame, so with over six people the buffer holds fewer frames."""


class _BufferedFrame(NamedTuple):
    t: float
    first_row: int
    """Counted from the buffer's creation, without wrapping."""
    people: tuple[PersonId, ...]


class FrameBuffer:
    """A ring buffer for a model with `label_count` labels."""

    def __init__(self, label_count: int) -> None:
        self._frames: deque[_BufferedFrame] = deque(maxlen=MAX_FRAME_COUNT)
        self._poses = np.full((MAX_ROW_COUNT, *POSE_SHAPE), np.nan, np.float32)
        self._scores = np.full((MAX_ROW_COUNT, label_count), np.nan, np.float32)
        self._row_count = 0

    @property
    def last_time(self) -> float:
        """The time of the newest frame, or -inf if there is none."""
        return self._frames[-1].t if self._frames else -inf

    def append(self, frame: Frame, states: Sequence[PersonState]) -> None:
        """Store the poses of `frame` and the scores of `states`, evicting the oldest frames."""
        scores = {state.person: state.scores for state in states}
        people = tuple(frame.people | scores)
        self._frames.append(_BufferedFrame(frame.t, self._row_count, people))
        for person in people:
            index = self._row_count % MAX_ROW_COUNT
            self._poses[index] = frame.people.get(person, np.nan)
            self._scores[index] = scores.get(person, 0)
            self._row_count += 1
        while self._frames and self._frames[0].first_row < self._row_count - MAX_ROW_COUNT:
            self._frames.popleft()

    def clear(self) -> None:
        """Discard every frame."""
        self._frames.clear()

    def extract_person(
        self, person: PersonId, first_time: float, last_time: float
    ) -> tuple[NDArray[np.float64], Floats, Floats]:
        """Return the times, poses and scores in that range. Absence is a NaN pose and 0 scores."""
        frames = [frame for frame in self._frames if first_time <= frame.t <= last_time]
        is_absent = np.array([person not in frame.people for frame in frames], bool)
        rows = [
            frame.first_row + frame.people.index(person) if person in frame.people else 0
            for frame in frames
        ]
        indices = np.array(rows, np.int64) % MAX_ROW_COUNT
        poses, scores = self._poses[indices], self._scores[indices]
        poses[is_absent], scores[is_absent] = np.nan, 0
        return np.array([frame.t for frame in frames], np.float64), poses, scores
