"""Limits pose estimation to the rate at which recognition samples poses."""

import math

from kinedge.skeletons.resampling import DEFAULT_RATE_HZ

FRAME_INTERVAL_SECONDS = 1 / DEFAULT_RATE_HZ


class FrameRateLimiter:
    """Accepts the frame nearest to each tick of a regular clock.

    Frames that have passed one limiter all pass a second one.
    """

    def __init__(self) -> None:
        self._previous_t = self._next_tick = -math.inf

    def accept_frame(self, t: float) -> bool:
        """Return whether to process the frame at `t` seconds. An earlier `t` restarts the clock."""
        gap_seconds, self._previous_t = t - self._previous_t, t
        tolerance_seconds = min(gap_seconds, FRAME_INTERVAL_SECONDS) / 2
        if gap_seconds == 0 or (gap_seconds > 0 and t < self._next_tick - tolerance_seconds):
            return False
        is_on_schedule = gap_seconds > 0 and t - self._next_tick < FRAME_INTERVAL_SECONDS / 2
        self._next_tick = (self._next_tick if is_on_schedule else t) + FRAME_INTERVAL_SECONDS
        return True
