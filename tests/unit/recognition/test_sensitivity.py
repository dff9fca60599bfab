import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinedge.recognition.sensitivity import adjust_threshold, scale_odds


@given(st.floats(0.01, 0.99), st.floats(0, 0.9))
def test_higher_sensitivity_lowers_threshold(threshold, sensitivity):
    lower, higher = (adjust_threshold(threshold, sensitivity + step) for step in (0.1, 0))
    assert 0 < lower < higher < 1
    assert adjust_threshold(threshold, 0.5) == pytest.approx(threshold)


def test_scale_odds_multiplies_odds():
    assert scale_odds(0.5, 3) == pytest.approx(0.75)
    assert scale_odds(0.2, 0.25) == pytest.approx(1 / 17)
