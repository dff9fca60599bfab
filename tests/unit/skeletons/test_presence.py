from kinedge.skeletons.presence import PresenceTracker


def make_tracker(**last_seen_us):
    tracker = PresenceTracker()
    for person, time_us in last_seen_us.items():
        tracker.advance_clock(time_us)
        tracker.mark_seen(person, time_us)
    return tracker


def test_person_departs_once_after_one_second_unseen():
    tracker = make_tracker(ann=0, bob=500_000)
    assert tracker.advance_clock(999_999) == {}
    assert tracker.advance_clock(1_200_000) == {"ann": 1_000_000}
    assert tracker.advance_clock(1_500_000) == {"bob": 1_500_000}
    assert tracker.advance_clock(9_000_000) == {}


def test_clock_restart_removes_everyone_at_their_last_seen_time():
    tracker = make_tracker(ann=100, bob=200)
    assert tracker.advance_clock(150) == {"ann": 100, "bob": 200}
    assert tracker.reset() == {}
