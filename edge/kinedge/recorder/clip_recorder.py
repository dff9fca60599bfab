"""Recording one clip. Timing follows the frames' clock, so playback speed has no effect on it."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from kinedge.recorder.display import RecorderDisplay
from kinedge.recorder.motion_segmenter import MotionSegmenter
from kinedge.recorder.pose_buffer import PoseBuffer, find_nearest_person
from kinedge.skeletons.frames import Floats, Frame
from kinedge.skeletons.motion import find_motion_bounds
from kinedge.skeletons.recording import Recording
from kinedge.skeletons.recording_file import recording_of
from kinedge.skeletons.resampling import DEFAULT_RATE_HZ
from kinedge.sources.base import EndOfSource, Source

_MAX_GESTURE_SECONDS = 10.0
_ONSET_TIMEOUT_SECONDS = 5.0
_PRE_ROLL_SECONDS = 1.0  # kept from before "Go", for people who start early
_MARGIN_SECONDS = 0.5  # of rest on each side of the motion
_SMOOTHING_STEP_COUNT = 5


class Prompt(NamedTuple):
    label: str
    countdown_seconds: float
    duration_seconds: float | None
    """The length of an untrimmed clip, or None for a gesture that is trimmed to its motion."""


class InvalidClipError(Exception):
    """The clip must be recorded again. The message is the reason, addressed to the subject."""


class ClipRecorder:
    """Records clips of the nearest person in `source`, and shows prompts on `display`."""

    def __init__(self, source: Source, display: RecorderDisplay) -> None:
        self._source = source
        self._display = display
        self._last_time = math.nan

    def record_valid_clip(self, prompt: Prompt) -> Recording:
        """Repeat `record_clip` until it succeeds."""
        while True:
            try:
                return self.record_clip(prompt)
            except InvalidClipError as error:
                self._display.print_line(f"  Again, because {error}.")

    def record_clip(self, prompt: Prompt) -> Recording:
        """Count down and return one clip, whose clock starts at 0. Raises InvalidClipError."""
        buffer = self._run_countdown(prompt.countdown_seconds)
        self._source.on_prompt(prompt.label, prompt.duration_seconds)
        self._display.ring_bell()
        if prompt.duration_seconds is None:
            start, end = self._record_gesture(buffer)
        else:
            start, end = self._record_interval(buffer, prompt.duration_seconds)
        self._display.ring_bell()
        frames = [frame for frame in buffer.frames if start <= frame.t <= end]
        return recording_of(Frame(frame.t - frames[0].t, frame.people) for frame in frames)

    def _read_frame(self) -> Frame:
        while True:
            capture = self._source.read(1.0)
            if capture is None:
                self._show_waiting("no frames arrive")
            elif capture.frame.t != self._last_time:
                self._last_time = capture.frame.t
                return capture.frame

    def _show_waiting(self, default_reason: str) -> None:
        self._display.show_status("Waiting", self._source.fault or default_reason, "red")

    def _run_countdown(self, duration_seconds: float) -> PoseBuffer:
        """The countdown restarts whenever another person becomes the nearest."""
        buffer, deadline = None, math.inf
        while True:
            frame = self._read_frame()
            nearest = find_nearest_person(frame, buffer.person if buffer else None)
            if not (buffer and buffer.append_frame(frame) and nearest in (buffer.person, None)):
                if nearest is None:
                    buffer = None
                    self._show_waiting(_describe_absence(frame))
                    continue
                buffer, deadline = PoseBuffer(nearest), frame.t + duration_seconds
                buffer.append_frame(frame)
            if frame.t >= deadline:
                buffer.trim_to_last(_PRE_ROLL_SECONDS)
                return buffer
            remaining_seconds = math.ceil(min(deadline - frame.t, duration_seconds))
            self._display.show_status(
                f"Get ready, {remaining_seconds}", buffer.describe_visibility(), "yellow"
            )

    def _fill_buffer(self, buffer: PoseBuffer, status: str) -> Iterator[float]:
        """Append frames to `buffer`, and yield the seconds since "Go" after each."""
        start = buffer.frames[-1].t
        while buffer.append_frame(frame := self._read_frame()):
            self._display.show_status(status, buffer.describe_visibility(), "green")
            yield frame.t - start
        raise InvalidClipError("you went out of view")

    def _record_interval(self, buffer: PoseBuffer, duration_seconds: float) -> tuple[float, float]:
        start = buffer.frames[-1].t
        for elapsed_seconds in self._fill_buffer(buffer, "Go, and keep going"):
            if elapsed_seconds >= duration_seconds:
                break
        return start, start + duration_seconds

    def _record_gesture(self, buffer: PoseBuffer) -> tuple[float, float]:
        segmenter, pushed_count = MotionSegmenter(buffer.poses), len(buffer.poses)
        try:
            for elapsed_seconds in self._fill_buffer(buffer, "Go"):
                for pose in buffer.poses[pushed_count:]:
                    segmenter.push_pose(pose)
                pushed_count = len(buffer.poses)
                if not segmenter.has_started and elapsed_seconds > _ONSET_TIMEOUT_SECONDS:
                    raise InvalidClipError("no motion was seen (a held pose needs --seconds)")
                if segmenter.has_ended:
                    break
                if elapsed_seconds > _MAX_GESTURE_SECONDS:
                    self._display.print_line(
                        "  The motion did not stop. Do it once, then stand still."
                    )
                    break
        except EndOfSource:
            if not segmenter.has_started:
                raise
        first, last = find_motion_bounds(_smooth_poses(buffer.poses), DEFAULT_RATE_HZ)
        return buffer.times[first] - _MARGIN_SECONDS, buffer.times[last] + _MARGIN_SECONDS


def _smooth_poses(poses: list[Floats]) -> Floats:
    """Return a moving average. A clip is mostly rest, whose jitter would add up to motion."""
    radius = _SMOOTHING_STEP_COUNT // 2
    padded = np.pad(poses, ((radius, radius), (0, 0), (0, 0)), mode="edge")
    windows = np.lib.stride_tricks.sliding_window_view(padded, _SMOOTHING_STEP_COUNT, axis=0)
    smoothed: Floats = windows.mean(axis=-1)
    return smoothed


def _describe_absence(frame: Frame) -> str:
    return "too little of you is in view; step back" if frame.people else "nobody is in view"
