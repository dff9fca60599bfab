"""The compiled DTW against its definition: the minimum cost over all paths."""

from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.spatial.distance import cdist

from kinedge_export.baselines import dtw

clips = st.builds(
    lambda seed, length: np.random.default_rng(seed).normal(size=(length, 3)).astype(np.float32),
    st.integers(0, 10**6),
    st.integers(1, 40),
)
SHEAR = np.array([[2, 1, 0], [0, 1, 0], [0, 1, 0.5]])
METRIC = SHEAR @ SHEAR.T


def compute_min_path_cost(costs, is_allowed=lambda i, j: True):
    @cache
    def compute_cost(i, j):
        if min(i, j) < 0 or not is_allowed(i, j):
            return np.inf
        predecessors = (i - 1, j), (i, j - 1), (i - 1, j - 1)
        return costs[i, j] + (min(compute_cost(*cell) for cell in predecessors) if i or j else 0)

    return compute_cost(costs.shape[0] - 1, costs.shape[1] - 1)


def make_scalar_clip(*values):
    return np.array(values, np.float32)[:, None]


def test_frame_costs_are_summed_unsquared():
    still, stepping = np.zeros((2, 2), np.float32), np.float32([[0, 0], [3, 4], [3, 4]])
    assert dtw.compute_banded_distance(still, stepping, False) == 5 + 5
    assert dtw.compute_banded_distance(still, stepping, True) == 7 + 7


@pytest.mark.parametrize(("delay", "distance"), [(5, 0), (6, 2)])
def test_band_tolerates_delay_of_five_frames(delay, distance):
    pulse = make_scalar_clip(*np.arange(20) == 4)
    assert dtw.compute_banded_distance(pulse, np.roll(pulse, delay), False) == distance


@given(clips, clips, st.booleans())
def test_band_follows_diagonal_of_unequal_lengths(first, second, city_block):
    short, long = sorted([first, second], key=len)
    rise, run = len(long) - 1, len(short) - 1
    expected = compute_min_path_cost(
        cdist(short, long, "cityblock" if city_block else "euclidean"),
        lambda i, j: 2 * abs(j * run - i * rise) <= max(10 * run, rise),
    )
    assert np.isfinite(expected)
    assert dtw.compute_banded_distance(first, second, city_block) == approx(expected, rel=1e-5)


@given(st.lists(clips, min_size=1, max_size=3))
def test_mahalanobis_distances_are_squared_and_have_no_band(clip_list):
    expected = np.array(
        [
            [compute_min_path_cost(cdist(a @ SHEAR, b @ SHEAR, "sqeuclidean")) for b in clip_list]
            for a in clip_list
        ]
    )
    assert dtw.compute_distance_matrix(METRIC, clip_list) == approx(expected, abs=0.01)
    assert dtw.compute_distance_matrix(METRIC, clip_list[:1], clip_list) == approx(
        expected[:1], abs=0.01
    )


@given(clips, clips)
def test_path_differences_sum_to_distance(first, second):
    totals = dtw.compute_mahalanobis_costs(METRIC, first, second)
    distance = dtw.accumulate_costs(totals)
    differences = dtw.compute_path_differences(totals, first, second)
    assert np.trace(differences.T @ METRIC @ differences) == approx(distance, abs=0.01)


def test_tied_path_steps_back_in_first_clip():
    path = dtw.compute_path_differences(
        np.zeros((2, 2), np.float32), make_scalar_clip(10, 20), make_scalar_clip(1, 2)
    )
    assert path.tolist() == [[20 - 2, 10 - 2, 10 - 1]]
