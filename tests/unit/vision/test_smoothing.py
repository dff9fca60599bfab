import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from kinedge.skeletons.frames import POSE_SHAPE
from kinedge.vision.smoothing import AlphaBetaFilter


@given(arrays(np.float32, (12, 3), elements=st.floats(-2, 2, width=32)), st.floats(0.001, 2))
def test_output_stays_within_14_mm_of_measurement(path, elapsed_seconds):
    pose_filter = AlphaBetaFilter()
    for point in path:
        measured = np.broadcast_to(point, POSE_SHAPE)
        smoothed = pose_filter.filter_pose(measured, elapsed_seconds)
        assert np.linalg.norm(smoothed - measured, axis=1).max() < 0.0141


@pytest.mark.parametrize("speed", [0, 0.2, 2])
def test_filter_reduces_noise_without_lag(speed):
    truth = speed * np.arange(300)[:, None, None] / 30 + np.zeros(POSE_SHAPE)
    measured = (truth + np.random.default_rng(0).normal(0, 0.005, truth.shape)).astype(np.float32)
    pose_filter = AlphaBetaFilter()
    smoothed = np.array([pose_filter.filter_pose(pose, 1 / 30) for pose in measured])
    errors = (smoothed - truth)[30:]
    assert abs(errors.mean()) < 0.0002
    assert errors.std() < 0.0032


def test_joint_restarts_at_measurement_after_nan():
    pose_filter = AlphaBetaFilter()
    for value in (1, 1.1, np.nan, 1.2):
        measured = np.full(POSE_SHAPE, value, np.float32)
        smoothed = pose_filter.filter_pose(measured, 1 / 30)
        assert np.isnan(smoothed).all() == np.isnan(value)
    np.testing.assert_array_equal(smoothed, measured)
