import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from kinedge.vision.change_detection import Thumbnail
from kinedge.vision.detector_scheduler import DetectorScheduler, compute_tiles
from kinedge.vision.geometry import Box

FLICKER_BOX = Box(1100, 200, 1260, 500)


def run_scheduler(seconds, tracked_boxes):
    """Return (t, tile) for each search after the first, while `FLICKER_BOX` keeps changing."""
    scheduler, image, searches = DetectorScheduler(), np.zeros((720, 1280, 3), np.uint8), []
    for index in range(5 * seconds):
        image[220:480, 1120:1240] = index * 37 % 256
        tiles = scheduler.select_tiles(Thumbnail(image), index / 5, tracked_boxes, [])
        searches += [(index / 5, tile) for tile in tiles if index]
    return searches


@given(st.integers(16, 4000), st.floats(0.25, 4))
def test_tiles_cover_the_image(height, aspect_ratio):
    width = round(height * aspect_ratio)
    whole, *tiles = compute_tiles(width, height)
    assert whole.side == max(width, height)
    if tiles:
        left, top, right, bottom = np.array([tile.box for tile in tiles]).T
        assert (left[0], top[0], right[-1], bottom[-1]) == (0, 0, width, height)
        assert (left[1:] < right[:-1]).all()
        assert (top[1:] < bottom[:-1]).all()


def test_only_tiles_with_a_change_are_searched():
    searches = run_scheduler(2, [])
    assert len(searches) == 9
    assert all(tile.box.right > FLICKER_BOX.left for _, tile in searches)


def test_continuous_change_backs_off():
    assert sum(t >= 4 for t, _ in run_scheduler(10, [])) == 10


def test_motion_of_a_tracked_person_leaves_only_idle_searches():
    assert [t for t, _ in run_scheduler(11, [FLICKER_BOX])] == [5, 10]
