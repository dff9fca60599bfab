"""Who is present: the one place that decides when a person has left."""

from kinedge.skeletons.frames import PersonId

ABSENCE_TIMEOUT_US = 1_000_000
"""A person who is unseen for this long has left."""


class PresenceTracker:
    """Tracks when each person was last seen, on a source's clock in microseconds."""

    def __init__(self) -> None:
        self.time_us: int | None = None
        """The time of the latest `advance_clock` call."""
        self._last_seen_us: dict[PersonId, int] = {}

    def advance_clock(self, time_us: int) -> dict[PersonId, int]:
        """Move the clock to `time_us`, and return who has left, with their departure times.

        A time earlier than the previous one is a clock restart: everyone leaves.
        """
        departures = self.reset() if self.time_us is not None and time_us < self.time_us else {}
        self.time_us = time_us
        for person, seen_us in self._last_seen_us.items():
            if time_us - seen_us >= ABSENCE_TIMEOUT_US:
                departures[person] = seen_us + ABSENCE_TIMEOUT_US
        for person in departures:
            self._last_seen_us.pop(person, None)
        return departures

    def mark_seen(self, person: PersonId, time_us: int) -> None:
        """Record that `person` is present at `time_us`."""
        self._last_seen_us[person] = time_us

    def reset(self) -> dict[PersonId, int]:
        """Remove everyone and clear the clock. Each person departs when they were last seen."""
        departures, self._last_seen_us, self.time_us = self._last_seen_us, {}, None
        return departures
