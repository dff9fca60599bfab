"""The contents of `health/`: the frame rate, and every current fault."""

import logging
from time import monotonic

from kinedge.messaging.messages import HealthMessage
from kinedge.service.components import Components
from kinedge.service.load_shedding import LoadShedder

# Slightly longer than the 1 s after which someone unseen has left.
_SOURCE_TIMEOUT_SECONDS = 1.1
_NO_FRAMES_SECONDS = 2.0

_log = logging.getLogger("kinedge")


class HealthMonitor:
    """Observes the daemon, and controls nothing."""

    def __init__(self) -> None:
        self.reload_fault: str | None = None
        """Why the last reload was refused. The next start would fail in the same way."""
        self._state = "ok"
        self._frame_count = 0
        self._is_timeout_armed = False
        self.reset_timers()

    def reset_timers(self) -> None:
        """Restart the frame rate's interval and the source's timeout."""
        self._last_report_time = self._last_frame_time = monotonic()

    def record_frame(self) -> None:
        """Count one processed frame, and restart the source's timeout."""
        self._last_frame_time = monotonic()
        self._frame_count += 1
        self._is_timeout_armed = True

    def poll_source_timeout(self) -> bool:
        """Return True, once for each outage, when frames have stopped arriving."""
        if self._is_timeout_armed and monotonic() > self._last_frame_time + _SOURCE_TIMEOUT_SECONDS:
            self._is_timeout_armed = False
            return True
        return False

    def build_report(self, components: Components, shedder: LoadShedder) -> HealthMessage:
        """Summarize the interval since the last report, and log a change of state."""
        now = monotonic()
        fps = self._frame_count / max(now - self._last_report_time, 1e-3)
        self._last_report_time, self._frame_count = now, 0
        state = "; ".join(self._find_faults(components, shedder)) or "ok"
        if state != self._state:
            _log.log(logging.INFO if state == "ok" else logging.WARNING, "Health: %s", state)
        self._state = state
        return build_health_message(state, fps, components, shedder)

    def _find_faults(self, components: Components, shedder: LoadShedder) -> list[str]:
        source = components.source
        is_stalled = source.is_live and monotonic() > self._last_frame_time + _NO_FRAMES_SECONDS
        is_occluded = bool(components.recognizer.get_occluded_people())
        faults = (
            source.fault or ("no frames" if is_stalled else None),
            "too little of someone is seen" if is_occluded else None,
            "over budget" if shedder.is_over_budget else None,
            f"shedding work: {', '.join(shedder.active_steps)}" if shedder.active_steps else None,
            *(output.fault for output in components.outputs),
            self.reload_fault,
            components.fault,
        )
        return [fault for fault in faults if fault]


def build_health_message(
    state: str, fps: float, components: Components, shedder: LoadShedder
) -> HealthMessage:
    """Return the message without `published` and `tracking`, which the pipeline fills in."""
    return HealthMessage(
        state=_replace_surrogates(state),
        fps=round(fps, 1),
        latency_ms=shedder.latency_ms,
        budget_ms=shedder.budget_ms,
        shed=list(shedder.active_steps),
        dropped=components.source.dropped_frame_count,
        model=_replace_surrogates(components.recognizer.model.name),
        published={},
    )


def _replace_surrogates(text: str) -> str:
    """A file name that is not UTF-8 could not be encoded as JSON."""
    return text.encode(errors="replace").decode()
