"""The daemon's loop: read a frame, process it, and write the result to every output."""

import logging
from collections.abc import Callable
from math import inf
from threading import Event
from time import monotonic

from kinedge.outputs.base import FrameResult
from kinedge.outputs.zeromq import ZeroMQOutput
from kinedge.service.components import Components, describe_error
from kinedge.service.config import Config
from kinedge.service.health import HealthMonitor, build_health_message
from kinedge.service.load_shedding import LoadShedder
from kinedge.service.pipeline import Pipeline
from kinedge.sources.base import EndOfSource, Source

HEARTBEAT_SECONDS = 1.0

_POLL_SECONDS = 0.05
_SUBSCRIPTION_SETTLE_SECONDS = 0.2
_WAITING_REMEDY = "Start a subscriber, such as `kinedge listen`."

_log = logging.getLogger("kinedge")


class Daemon:
    """Opens what `config` specifies. Call `run`, then `close`.

    `stop` and `reload` only set a flag, so a signal handler or another thread may call them.

    Args:
        source: Replaces the config's source, if given.
        speed: Playback speed of a file source, as a multiple of real time. 0 is full speed.
        on_heartbeat: Called each second with the state of `health/`.
    """

    def __init__(
        self,
        config: Config,
        source: Source | None = None,
        *,
        speed: float = 1.0,
        on_heartbeat: Callable[[str], None] = lambda state: None,
    ) -> None:
        self.finished = Event()
        self.components = Components(config, source, speed)
        self._pipeline = Pipeline(self.components.recognizer, config.device)
        self._shedder = LoadShedder(config.budget_ms)
        self._health = HealthMonitor()
        self._on_heartbeat = on_heartbeat
        self._is_stopping = False
        self._pending_reloads: list[Callable[[], Config]] = []
        self._last_heartbeat_time = -inf
        self._apply_config()

    def run(self, *, wait_for_subscriber: bool = False) -> None:
        """Process frames until a file source ends or `stop` is called."""
        if wait_for_subscriber:
            self._wait_for_subscriber()
        self._health.reset_timers()
        self._last_heartbeat_time = monotonic()
        try:
            while not self._is_stopping:
                if self._pending_reloads:
                    self._apply_reload(self._pending_reloads.pop())
                source = self.components.source
                if capture := source.read(_POLL_SECONDS):
                    self.components.apply_corrections()
                    skip_preview = self._shedder.should_skip_preview()
                    self._write_result(
                        self._pipeline.process_frame(capture, source.fault, skip_preview)
                    )
                    self._shedder.record_latency(1000 * (monotonic() - capture.capture_time))
                    self._health.record_frame()
                elif source.is_live and self._health.poll_source_timeout():
                    self._write_result(self._pipeline.process_timeout())
                if self._is_heartbeat_due():
                    self._run_heartbeat()
        except EndOfSource:
            self._write_result(self._pipeline.process_end())
            self._run_heartbeat()

    @property
    def endpoint(self) -> str:
        """Where labels are published, with the port that was actually bound."""
        return self.components.zeromq_output.endpoint

    def stop(self) -> None:
        """Have `run` return after the current frame."""
        self._is_stopping = True

    def reload(self, load_config: Callable[[], Config]) -> None:
        """Have the loop call `load_config` and apply its result, before the next frame."""
        self._pending_reloads[:] = [load_config]

    def close(self) -> None:
        """Close the source and the outputs, and set `finished`."""
        self.components.close()
        self.finished.set()

    def _write_result(self, result: FrameResult) -> None:
        for output in self.components.outputs:
            output.write(result)

    def _is_heartbeat_due(self) -> bool:
        return monotonic() >= self._last_heartbeat_time + HEARTBEAT_SECONDS

    def _run_heartbeat(self) -> None:
        self._last_heartbeat_time = monotonic()
        if self.components.fault:
            self.components.restore()
        self._shed_load()
        health = self._health.build_report(self.components, self._shedder)
        self._write_result(self._pipeline.build_heartbeat(health, self.components.source.remedy))
        self._on_heartbeat(health.state)

    def _shed_load(self) -> None:
        source = self.components.source
        if source.is_live:
            has_preview = any(output.has_preview for output in self.components.outputs)
            self._shedder.update_level(has_preview, source.degradation_levels)
            source.set_degradation_level(self._shedder.source_level)
        else:  # A file gives the same messages however long they take.
            self._shedder.update_level(has_preview=False, source_steps=())

    def _apply_reload(self, load_config: Callable[[], Config]) -> None:
        try:
            self.components.reconfigure(load_config())
        except Exception as error:  # No fault in a reload may stop the daemon.
            self._health.reload_fault = f"reload refused: {describe_error(error)}"
        else:
            self._health.reload_fault = None
            self._apply_config()
            _log.info("Reloaded, with the model %s", self.components.recognizer.model.name)

    def _apply_config(self) -> None:
        self._shedder.budget_ms = self.components.config.budget_ms
        self._pipeline.configure(self.components.recognizer, self.components.config)

    def _report_waiting(self) -> None:
        """Tell the other outputs why nothing happens. The subscriber's messages start with 1."""
        self._last_heartbeat_time = monotonic()
        health = build_health_message("waiting for a subscriber", 0, self.components, self._shedder)
        result = self._pipeline.build_unsequenced_heartbeat(health, _WAITING_REMEDY)
        for output in self.components.outputs:
            if not isinstance(output, ZeroMQOutput):
                output.write(result)
        self._on_heartbeat(health.state)

    def _wait_for_subscriber(self) -> None:
        output = self.components.zeromq_output
        while not self._is_stopping and not output.poll_subscriptions(_POLL_SECONDS):
            if self._is_heartbeat_due():
                self._report_waiting()
        # Each of a subscriber's topics arrives as a separate message.
        while not self._is_stopping and output.poll_subscriptions(_SUBSCRIPTION_SETTLE_SECONDS):
            pass
