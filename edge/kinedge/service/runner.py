"""Running the daemon as a process, with signals and systemd's notifications, or in a thread."""

import gc
import logging
import os
import signal
import socket
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from threading import Event

from kinedge.service.config import Config
from kinedge.service.daemon import Daemon
from kinedge.sources.base import Source

_log = logging.getLogger("kinedge")


def run_in_foreground(
    load_config: Callable[[], Config], *, speed: float, wait_for_subscriber: bool
) -> None:
    """Run until a file ends, SIGTERM or SIGINT. `load_config` is called now and at each SIGHUP."""
    reload_requested = Event()
    _set_signal_handler("SIGHUP", reload_requested.set)
    with closing(Daemon(load_config(), speed=speed, on_heartbeat=_notify_watchdog)) as daemon:
        _set_signal_handler("SIGHUP", lambda: daemon.reload(load_config))
        _set_signal_handler("SIGTERM", daemon.stop)
        _set_signal_handler("SIGINT", daemon.stop)
        if reload_requested.is_set():  # During start-up.
            daemon.reload(load_config)
        # A full collection of the objects made at start-up would delay a frame.
        gc.freeze()
        _log.info(
            "Publishing on %s, from %s, with the model %s",
            daemon.endpoint,
            daemon.components.config.source_spec,
            daemon.components.recognizer.model.name,
        )
        if wait_for_subscriber:
            _log.info("Waiting for a subscriber, such as `kinedge listen`")
        _notify_systemd("READY=1")
        daemon.run(wait_for_subscriber=wait_for_subscriber)
        _notify_systemd("STOPPING=1")


@contextmanager
def run_in_background(
    config: Config, source: Source | None = None, *, wait_for_subscriber: bool = True
) -> Iterator[Daemon]:
    """Run in a thread. Exiting stops the daemon, closes `source`, and raises the loop's error."""
    daemon = Daemon(config, source)

    def run_and_close() -> None:
        with closing(daemon):
            daemon.run(wait_for_subscriber=wait_for_subscriber)

    with ThreadPoolExecutor(1, "kinedge") as executor:
        future = executor.submit(run_and_close)
        try:
            yield daemon
        finally:
            daemon.stop()
            future.result()


def _set_signal_handler(signal_name: str, handler: Callable[[], None]) -> None:
    if hasattr(signal, signal_name):  # Windows has no SIGHUP.
        signal.signal(getattr(signal, signal_name), lambda *_: handler())


def _notify_watchdog(health_state: str) -> None:
    _notify_systemd(f"WATCHDOG=1\nSTATUS={' '.join(health_state.splitlines())}")


def _notify_systemd(text: str) -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        if address.startswith("@"):  # The abstract namespace.
            address = "\0" + address[1:]
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender, suppress(OSError):
            sender.sendto(text.encode(errors="replace"), socket.MSG_DONTWAIT, address)
