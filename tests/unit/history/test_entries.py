import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from history_helpers import make_clip, make_entry
from kinedge.history.entries import decode_clip, encode_clip


@given(st.integers(0, 40), st.integers(0, 100))
def test_clip_round_trips_to_a_thousandth(frame_count, seed):
    clip = make_clip(frame_count, seed)
    decoded = decode_clip(encode_clip(clip))
    for name in ("times", "poses", "scores"):
        np.testing.assert_allclose(getattr(decoded, name), getattr(clip, name), atol=0.00051)
    assert (decoded.labels, decoded.thresholds, decoded.end) == (clip.labels, clip.thresholds, 0.8)


@pytest.mark.parametrize("reading", [np.nan, np.inf, 0, 1e30])
def test_invalid_joint_is_stored_as_unseen(reading):
    clip = make_clip()
    clip.poses[3, 5] = reading
    poses = decode_clip(encode_clip(clip)).poses
    assert np.argwhere(np.isnan(poses).any(axis=-1)).tolist() == [[3, 5]]
    assert poses[4, 5] == pytest.approx(clip.poses[4, 5], abs=0.001)


@given(st.integers(0, 2000))
def test_truncated_clip_raises_value_error(length):
    with pytest.raises(ValueError, match="truncated"):
        decode_clip(encode_clip(make_clip())[:length])


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({}, None),
        ({"mark": "right"}, "wave"),
        ({"mark": "wrong"}, "none"),
        ({"mark": "missed", "mark_label": "clap"}, "clap"),
        ({"kind": "near_miss", "reason": "below_threshold", "mark": "right"}, "none"),
        ({"kind": "near_miss", "reason": "not_armed", "mark": "right"}, None),
        ({"kind": "fall", "mark": "wrong"}, None),
    ],
)
def test_true_label_follows_mark(fields, expected):
    assert make_entry(**fields).true_label == expected
