from contextlib import closing

import numpy as np
import pytest

from history_helpers import read_entries
from kinedge import Event, Frame
from kinedge.history.config import HistoryConfig
from kinedge.history.store import HistoryStore
from kinedge.outputs.base import FrameResult, ModelInfo
from kinedge.outputs.history import HistoryOutput
from kinedge.recognition.events import NearMiss, PersonState
from kinedge.recognition.posture_states import FallState

MODEL = ModelInfo("m.kinedge", ("wave", "clap"), ("wave", "clap"), {"wave": 0.4, "clap": 0.5})
POSITION = (0.0, 0.0, 2.0)


def make_result(t, **fields):
    """Ann's coordinates and her first score both encode `t`."""
    frame = Frame(t, {"ann": np.full((20, 3), t + 1), "bob": np.full((20, 3), 99)})
    people = [
        PersonState("bob", POSITION, (0.0, 1.0), None, None),
        PersonState("ann", POSITION, (t / 100, 0.0), None, None),
    ]
    return FrameResult(frame=frame, capture_time=0, unix_time=2e9 + t, people=people, **fields)


def make_event(t):
    return Event("wave", 0.9, "ann", POSITION, t - 2, t - 0.2, t)


def make_near_miss(t, reason):
    return NearMiss("clap", 0.3, "ann", POSITION, t - 2, t - 0.2, t, reason)


def store_results(directory, results):
    with closing(HistoryOutput(HistoryConfig(directory=str(directory)))) as output:
        output.set_model(MODEL)
        for result in results:
            output.write(result)
    entries = read_entries(directory)
    with HistoryStore(directory) as store:
        return entries, [store.get_clip(entry.id) for entry in entries]


def make_stream(fields_by_second, seconds=20, rate_hz=10):
    times = [index / rate_hz for index in range(seconds * rate_hz)]
    return [make_result(t, **fields_by_second.get(t, {})) for t in times]


def test_action_is_stored_with_only_its_persons_skeleton_and_scores(tmp_path):
    [entry], [clip] = store_results(tmp_path, make_stream({10: {"events": [make_event(10)]}}))
    assert (entry.kind, entry.label, entry.score, entry.threshold) == ("action", "wave", 0.9, 0.4)
    assert (entry.time, entry.person, entry.model) == (2e9 + 10, "ann", "m.kinedge")
    source_times = clip.poses[:, 0, 0] - 1
    assert (source_times[0], source_times[-1]) == pytest.approx((4.8, 11), abs=0.11)
    assert clip.scores[:, 0] == pytest.approx(source_times / 100, abs=0.001)
    assert np.interp([clip.start, clip.end], clip.times, source_times) == pytest.approx([8, 9.8])


def test_near_miss_is_stored_unless_disabled_or_start_of_action(tmp_path):
    stream = make_stream(
        {
            3: {"near_misses": [make_near_miss(3, "below_threshold")]},
            6: {"near_misses": [make_near_miss(6, "disabled")]},
            9.5: {"near_misses": [make_near_miss(9.5, "below_threshold")]},
            10: {"events": [make_event(10)]},
        }
    )
    entries, _ = store_results(tmp_path, stream)
    assert [(entry.time - 2e9, entry.reason) for entry in entries] == [
        (3, "below_threshold"),
        (10, None),
    ]


def test_fall_is_stored_once(tmp_path):
    changes = {
        t: {"fall_changes": [FallState(1, "ann", state, POSITION, 7, t)]}
        for t, state in ((8, "fallen"), (12, "still_down"), (15, "recovered"))
    }
    [entry], [clip] = store_results(tmp_path, make_stream(changes))
    assert (entry.kind, entry.label, entry.score) == ("fall", "fall", None)
    assert clip.end - clip.start == pytest.approx(1)


def test_clip_excludes_frames_after_clock_restart(tmp_path):
    stream = make_stream({9.5: {"events": [make_event(9.5)]}}, seconds=10) + make_stream({})
    _, [clip] = store_results(tmp_path, stream)
    assert (np.diff(clip.times) > 0).all()
    assert clip.poses[-1, 0, 0] - 1 == pytest.approx(9.9)


def test_fast_source_is_decimated(tmp_path):
    stream = make_stream({10: {"events": [make_event(10)]}}, seconds=12, rate_hz=200)
    _, [clip] = store_results(tmp_path, stream)
    assert clip.times[-1] > 6
    assert len(clip.times) < 6.3 * 40
