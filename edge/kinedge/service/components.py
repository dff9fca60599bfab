"""The recognizer, source and outputs that a config specifies, and their replacement at a reload."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from time import sleep
from typing import TYPE_CHECKING, Any

from kinedge.errors import KinedgeError
from kinedge.extras import require_extra
from kinedge.history.config import HistoryConfig
from kinedge.messaging.endpoints import parse_endpoint
from kinedge.messaging.keys import read_client_key, read_device_key
from kinedge.model.file import STARTER_MODEL
from kinedge.outputs.base import ModelInfo, Output
from kinedge.outputs.mqtt_config import MqttConfig
from kinedge.outputs.zeromq import (
    LIVE_BACKLOG,
    SKELETON_BACKLOG,
    UNLIMITED_BACKLOG,
    SkeletonOutput,
    ZeroMQOutput,
)
from kinedge.recognition.corrections import NO_CORRECTIONS
from kinedge.recognition.recognizer import Recognizer
from kinedge.service.component_pool import Closeable, ComponentPool, ComponentSpec
from kinedge.service.config import Config
from kinedge.sources.base import Source
from kinedge.sources.factory import open_source
from kinedge.sources.spec import SourceSpec

if TYPE_CHECKING:
    from kinedge.history.correction_loader import CorrectionLoader


def load_recognizer(config: Config) -> Recognizer:
    """Load the model, and check the keys and certificates. Opens no port and no camera."""
    if config.keys:
        read_device_key(Path(config.keys))
    if config.source_key:
        read_client_key(Path(config.source_key))
    if config.mqtt:
        require_extra("mqtt", "[mqtt] in the config")
        from kinedge.outputs.mqtt_connection import create_tls_context

        create_tls_context(config.mqtt)
    return Recognizer(config.model or STARTER_MODEL, **_get_recognizer_options(config))


def check_config(config: Config) -> None:
    """Raise KinedgeError for any fault that shows without opening a port or a camera."""
    load_recognizer(config)
    _require_source_file(config.source_spec)
    if config.source_spec.kind == "recording":
        open_source(config.source_spec).close()


def describe_error(error: Exception) -> str:
    """Return the message of a KinedgeError, or the type and message of an unexpected error."""
    return str(error) if isinstance(error, KinedgeError) else f"{type(error).__name__}: {error}"


def _require_source_file(spec: SourceSpec) -> None:
    if spec.is_file:
        try:
            spec.path.open("rb").close()
        except OSError as error:
            raise KinedgeError(
                f"{spec}: can't be read: {error.strerror}. Correct `source` or --source."
            ) from error


class _UnavailableSource(Source):
    """Stands in for a source that could not be reopened."""

    def read(self, timeout_seconds: float) -> None:
        sleep(timeout_seconds)


class Components:
    """A reload reopens only the components whose settings changed, so the others keep their peers.

    Args:
        source: Replaces the config's source, if given. It is closed with the rest.
        speed: Playback speed of a file source, as a multiple of real time.
    """

    source: Source
    zeromq_output: ZeroMQOutput
    outputs: list[Output]
    """All of them, starting with `zeromq_output`."""
    correction_loader: CorrectionLoader | None
    fault: str | None
    """Why a component is missing. `restore` tries again."""

    def __init__(self, config: Config, source: Source | None, speed: float) -> None:
        self._injected_source = source
        self._speed = speed
        self._pool = ComponentPool()
        with ExitStack() as on_failure:
            on_failure.callback(self.close)
            self.config = config
            self.recognizer = load_recognizer(config)
            self._open_all(config, self.recognizer)
            self._distribute_model_info()
            on_failure.pop_all()

    def reconfigure(self, config: Config) -> None:
        """Apply all of `config`, or raise an error and keep the previous one."""
        recognizer = load_recognizer(config)
        _require_source_file(config.source_spec)
        try:
            self._open_all(config, recognizer)
        except Exception:
            self.restore()
            raise
        # An equivalent recognizer is kept, with its actions in progress.
        if _get_fingerprint(recognizer, config) != _get_fingerprint(self.recognizer, self.config):
            self.recognizer = recognizer
        self.config = config
        self._distribute_model_info()

    def restore(self) -> None:
        """Reopen whatever the current config lacks after a refused reload. Never raises."""
        self._open_all(self.config, self.recognizer, is_strict=False)
        self._distribute_model_info()

    def apply_corrections(self) -> None:
        """Give the recognizer the history's latest marks. This only copies a reference."""
        loader = self.correction_loader
        self.recognizer.corrections = loader.corrections if loader else NO_CORRECTIONS

    def close(self) -> None:
        """Close the source and every output."""
        self._pool.close_all()
        if self._injected_source:
            self._injected_source.close()

    def _open_all(self, config: Config, recognizer: Recognizer, *, is_strict: bool = True) -> None:
        """Unless `is_strict`, a component that fails to open is left out, and sets `fault`."""
        fault = None

        def try_open[Component: Closeable](
            spec: ComponentSpec[Component],
        ) -> Component | None:
            nonlocal fault
            try:
                return self._pool.open(spec)
            except Exception as error:
                if is_strict:
                    raise
                fault = f"can't restore the previous config: {describe_error(error)}"
                return None

        source = self._injected_source
        is_live = source.is_live if source else not config.source_spec.is_file
        zeromq_output = try_open(_specify_zeromq_output(config, is_live))
        outputs = [zeromq_output, *map(try_open, _specify_optional_outputs(config))]
        source = source or try_open(_specify_source(config, recognizer, self._speed))
        loader = try_open(_specify_correction_loader(config.history)) if config.history else None
        self.correction_loader = loader
        self.source = source or _UnavailableSource()
        self.zeromq_output = zeromq_output or self.zeromq_output
        self.outputs = [output for output in outputs if output]
        self.fault = fault
        self._pool.close_all(keep=[self.source, loader, *self.outputs])

    def _distribute_model_info(self) -> None:
        recognizer = self.recognizer
        model = ModelInfo(
            recognizer.model.name,
            tuple(recognizer.labels),
            recognizer.action_labels,
            recognizer.thresholds,
        )
        for output in self.outputs:
            output.set_model(model)


def _specify_source(config: Config, recognizer: Recognizer, speed: float) -> ComponentSpec[Source]:
    """Pass only the settings that this kind of source reads, so that no other one reopens it."""
    spec = config.source_spec
    arguments: dict[str, object] = {"spec": spec, "speed": speed}
    if spec.has_images:
        arguments["camera"] = config.camera
    elif spec.kind == "zmq":
        arguments |= {"key": config.source_key, "insecure": config.insecure}
    elif spec.kind == "performer" and config.model not in (None, "starter"):
        arguments["labels"] = recognizer.labels
    return ComponentSpec("source", open_source, arguments)


def _specify_zeromq_output(config: Config, is_live: bool) -> ComponentSpec[ZeroMQOutput]:
    backlog = LIVE_BACKLOG if is_live else UNLIMITED_BACKLOG
    return _specify_socket(ZeroMQOutput, config.bind, config.keys, backlog)


def _specify_optional_outputs(config: Config) -> Iterator[ComponentSpec[Output]]:
    if config.skeleton_bind:
        yield _specify_socket(SkeletonOutput, config.skeleton_bind, config.keys, SKELETON_BACKLOG)
    if config.mqtt:
        yield ComponentSpec("mqtt", _open_mqtt, {"config": config.mqtt, "device": config.device})
    if config.history:
        yield ComponentSpec("history", _open_history, {"config": config.history})
    if config.view_port is not None:
        directory = Path(config.history.directory) if config.history else None
        arguments = {"port": config.view_port, "history_directory": directory}
        yield ComponentSpec(config.view_port or "view", _open_view, arguments)


def _specify_correction_loader(config: HistoryConfig) -> ComponentSpec[CorrectionLoader]:
    from kinedge.history.correction_loader import CorrectionLoader

    return ComponentSpec("corrections", CorrectionLoader, {"directory": config.directory})


def _specify_socket(
    output_type: type[ZeroMQOutput], address: str, keys: str | None, backlog: int
) -> ComponentSpec[ZeroMQOutput]:
    endpoint = parse_endpoint(address)
    key_directory = Path(keys) if keys else None
    arguments = {"endpoint": endpoint, "key_directory": key_directory, "backlog": backlog}
    return ComponentSpec(endpoint.resource or output_type, output_type, arguments)


def _get_recognizer_options(config: Config) -> dict[str, Any]:
    return {
        "runtime": config.runtime,
        "sensitivity": config.sensitivity,
        "disabled_labels": config.disabled_labels,
        "arming": config.arming,
    }


def _get_fingerprint(recognizer: Recognizer, config: Config) -> object:
    return recognizer.model.name, recognizer.model.manifest, _get_recognizer_options(config)


# These import on demand, to keep the daemon's memory low when they are off.


def _open_mqtt(config: MqttConfig, device: str) -> Output:
    from kinedge.outputs.mqtt import MqttOutput

    return MqttOutput(config, device)


def _open_history(config: HistoryConfig) -> Output:
    from kinedge.outputs.history import HistoryOutput

    return HistoryOutput(config)


def _open_view(port: int, history_directory: Path | None) -> Output:
    from kinedge.web.live_view import LiveView

    return LiveView(port, history_directory)
