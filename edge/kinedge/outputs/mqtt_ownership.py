"""Arbitration between devices that have the same name, and so the same MQTT topics."""

from math import inf
from time import monotonic

# A device that is publishing sends health each second, so this is long enough to receive some.
DETECTION_SECONDS = 2.5
# Longer than a restart, so that the name does not pass to the other device during one.
CONFLICT_TIMEOUT_SECONDS = 30.0


class TopicOwnership:
    """Decides whether this device may publish. The first to publish keeps the topics."""

    def __init__(self) -> None:
        self.is_owner = False
        self._earliest_claim_time = -inf
        self._last_other_owner_time = -inf
        self._last_conflict_time = -inf

    @property
    def has_conflict(self) -> bool:
        """Whether another device with this name is connected, as the owner or not."""
        return monotonic() < self._last_conflict_time + CONFLICT_TIMEOUT_SECONDS

    def record_online_flag(self) -> None:
        """A retained `online` is either another device's or stale: wait for health to decide."""
        self._earliest_claim_time = monotonic() + DETECTION_SECONDS

    def record_other_owner(self, other_run: str, own_run: str) -> None:
        """Another run publishes on the topics. Of two owners, the greater run id yields."""
        self._last_other_owner_time = self._last_conflict_time = monotonic()
        if own_run > other_run:
            self.is_owner = False

    def record_waiting_device(self) -> None:
        """Another device reports that it is waiting for the topics."""
        if self.is_owner:
            self._last_conflict_time = monotonic()

    def try_claim(self) -> bool:
        """Become the owner if nobody else is. Return whether this call did so."""
        now = monotonic()
        is_taken = now < self._last_other_owner_time + CONFLICT_TIMEOUT_SECONDS
        if self.is_owner or is_taken or now < self._earliest_claim_time:
            return False
        self.is_owner = True
        return True
