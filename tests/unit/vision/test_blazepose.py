import numpy as np
import pytest

from kinedge.vision.blazepose import RotatedRoi, refine_landmarks


@pytest.mark.parametrize(
    ("pixel", "expected"),
    [((9, 100), (0, 100)), ((-11, 100), (-11, 100)), ((100, 260), (100, 260))],
)
def test_only_landmarks_inside_the_crop_are_refined(pixel, expected):
    heatmaps = np.full((64, 64, 1), -30, np.float32)
    heatmaps[25, 0] = heatmaps[63, 25] = 5
    refined, _ = refine_landmarks(np.array([pixel], np.float32), heatmaps)
    np.testing.assert_allclose(refined[0], expected, atol=1e-3)


def test_roi_distance_wraps_around_at_half_a_turn():
    roi = RotatedRoi(100, 100, 200, np.pi - 0.01)
    assert roi.compute_distance(roi._replace(angle=0.01 - np.pi)) == pytest.approx(0.005)
