from hypothesis import given
from hypothesis import strategies as st

from kinedge.service.load_shedding import PREVIEW_STEP, LoadShedder, compute_percentiles

SOURCE_STEPS = ("first", "second")


def simulate_load(shedder, seconds, latency_ms_by_level):
    """Return the level after each second of 30 frames."""
    levels = []
    for _ in range(seconds):
        for _ in range(30):
            shedder.record_latency(latency_ms_by_level[len(shedder.active_steps)])
        shedder.update_level(True, SOURCE_STEPS)
        levels.append(len(shedder.active_steps))
    return levels


def test_percentiles_use_nearest_rank():
    percentiles = compute_percentiles([float(n) for n in range(200, 0, -1)])
    assert (percentiles.p50, percentiles.p95, percentiles.p99) == (100, 190, 198)


def test_level_rises_once_a_second_until_latency_is_within_budget():
    assert simulate_load(LoadShedder(100), 5, [300, 200, 50, 10]) == [1, 2, 2, 2, 2]


def test_previews_are_shed_before_the_source_degrades():
    shedder = LoadShedder(100)
    assert not any(shedder.should_skip_preview() for _ in range(10))
    simulate_load(shedder, 1, [300] * 4)
    assert (shedder.active_steps, shedder.source_level) == ((PREVIEW_STEP,), 0)
    assert sum(shedder.should_skip_preview() for _ in range(10)) == 8
    simulate_load(shedder, 1, [300] * 4)
    assert shedder.source_level == 1


def test_single_latency_spike_is_ignored():
    shedder = LoadShedder(100)
    shedder.record_latency(900)
    assert simulate_load(shedder, 3, [10] * 4) == [0, 0, 0]


def test_failed_recoveries_back_off():
    levels = simulate_load(LoadShedder(100), 3600, [300, 50, 50, 50])
    assert 0 < levels.count(0) < 0.01 * len(levels)


def test_level_returns_to_zero_after_the_load():
    shedder = LoadShedder(100)
    assert simulate_load(shedder, 600, [300] * 4)[-1] == 3
    assert shedder.is_over_budget
    assert simulate_load(shedder, 15, [10] * 4)[-1] == 0
    assert not shedder.is_over_budget


@given(st.lists(st.lists(st.floats(0, 130), max_size=40), min_size=1, max_size=14))
def test_over_budget_means_more_than_one_percent_late(latencies_by_second):
    shedder = LoadShedder(100)
    for latencies in latencies_by_second:
        for latency in latencies:
            shedder.record_latency(latency)
        shedder.update_level(False, SOURCE_STEPS)
    recent = [round(latency, 2) for second in latencies_by_second[-10:] for latency in second]
    assert shedder.is_over_budget == (sum(latency > 100 for latency in recent) > len(recent) / 100)
    assert shedder.active_steps == SOURCE_STEPS[: shedder.source_level]
