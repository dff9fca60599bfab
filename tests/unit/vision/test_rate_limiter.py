import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinedge.vision.rate_limiter import FrameRateLimiter


def limit_rate(times):
    return list(filter(FrameRateLimiter().accept_frame, times))


@pytest.mark.parametrize("rate_hz", [5, 14.9, 15, 20, 24, 25, 29.97, 30, 60, 240])
def test_output_rate_is_at_most_15_hz(rate_hz):
    accepted = limit_rate(np.arange(0, 20, 1 / rate_hz))
    assert len(accepted) == pytest.approx(20 * min(rate_hz, 15), abs=1)


def test_jittered_15_hz_frames_are_all_accepted():
    times = np.arange(300) / 15 + np.random.default_rng(0).uniform(-0.01, 0.01, 300)
    assert len(limit_rate(times)) == 300


@given(st.lists(st.floats(0.001, 0.3), max_size=80))
def test_second_limiter_accepts_all_that_the_first_does(gaps):
    accepted = limit_rate(np.cumsum(gaps))
    assert limit_rate(accepted) == accepted


def test_repeated_time_is_rejected_and_earlier_time_is_accepted():
    assert limit_rate([5, 5, 1, 1.01]) == [5, 1]
