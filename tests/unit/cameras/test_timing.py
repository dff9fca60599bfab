import numpy as np
import pytest

from kinedge.cameras.base import RateLimiter
from kinedge.cameras.rtsp import StreamClock


@pytest.mark.parametrize(("fps", "expected_stride"), [(15, 1), (25, 2), (30, 2), (60, 4)])
def test_rate_limiter_keeps_a_constant_stride_under_jitter(fps, expected_stride):
    timestamps = np.arange(300) / fps + np.random.default_rng(0).uniform(0, 0.004, 300)
    limiter, indices = RateLimiter(fps), []
    limiter.min_interval_seconds = 1 / 15
    for index, timestamp in enumerate(timestamps):
        if limiter.is_due(timestamp):
            limiter.previous_timestamp = timestamp
            indices.append(index)
    assert set(np.diff(indices)) == {expected_stride}


def map_timestamps(stream_times, arrival_times):
    return np.array(
        list(map(StreamClock().map_timestamp, stream_times, arrival_times, strict=True))
    )


@pytest.mark.parametrize("clock_rate", [0.999, 1, 1.001])
def test_stream_clock_removes_network_jitter_and_follows_drift(clock_rate):
    times = np.arange(30_000) / 30
    delays = np.where(np.arange(len(times)) % 30 > 24, 0.15, 0)
    mapped = map_timestamps(times * clock_rate, 100 + times + delays)
    np.testing.assert_allclose(mapped, 100 + times, atol=0.005)


def test_stream_clock_exposes_a_growing_backlog():
    times = np.arange(300) / 30
    assert (1.5 * times - map_timestamps(times, 1.5 * times))[-1] > 4


@pytest.mark.parametrize("stream_times", [[50, 51, 0, 1], [0, 0, 0, 0]])
def test_stream_clock_uses_arrival_after_a_reset_or_without_timestamps(stream_times):
    assert map_timestamps(stream_times, [7, 8, 9, 10]).tolist() == [7, 8, 9, 10]
