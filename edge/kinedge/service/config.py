"""The configuration: one TOML file, validated in full before anything starts."""

import socket
import tomllib
from collections.abc import Iterator
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, get_args

import msgspec
from msgspec import Meta, Struct, field

from kinedge.cameras.config import CameraConfig
from kinedge.errors import KinedgeError
from kinedge.history.config import HistoryConfig
from kinedge.messaging.endpoints import parse_endpoint
from kinedge.messaging.messages import DEFAULT_ENDPOINT
from kinedge.outputs.mqtt_config import MqttConfig
from kinedge.recognition.arming import ArmingConfig
from kinedge.recognition.posture_states import DEFAULT_STILL_DOWN_SECONDS
from kinedge.runtimes.factory import RUNTIME_NAMES
from kinedge.sources.factory import parse_tracker_endpoint
from kinedge.sources.spec import SourceSpec, parse_source

INSTALLED_CONFIG = Path("/etc/kinedge/kinedge.toml")

_PATH_KEYS = {
    "keys",
    "source_key",
    "camera.pose_models",
    "history.directory",
    "mqtt.ca_file",
    "mqtt.cert_file",
    "mqtt.key_file",
}
_Path = Annotated[str, Meta(min_length=1)]
_Fraction = Annotated[float, Meta(ge=0, le=1)]


class FallConfig(Struct, frozen=True, forbid_unknown_fields=True):
    """The `[falls]` table."""

    enabled: bool = True
    still_down_seconds: Annotated[float, Meta(gt=0, le=86_400)] = DEFAULT_STILL_DOWN_SECONDS


class Config(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """The settings of docs/configuration.md, under their TOML keys."""

    model: _Path | None = None
    """None, like `starter`, is the bundled model."""
    runtime: str = "litert"
    sensitivity: _Fraction | dict[str, _Fraction] = 0.5
    disabled_labels: tuple[str, ...] = ()
    source: str = "camera"
    """May contain a password: show `source_spec` instead."""
    source_key: _Path | None = None
    budget_ms: Annotated[float, Meta(gt=0, le=60_000)] = 100.0
    device: Annotated[str, Meta(min_length=1, max_length=64)] = field(
        default_factory=socket.gethostname
    )
    bind: str = DEFAULT_ENDPOINT
    skeleton_bind: str | None = None
    keys: _Path | None = None
    insecure: bool = False
    view_port: Annotated[int, Meta(ge=0, le=65535)] | None = None
    camera: CameraConfig = CameraConfig()
    falls: FallConfig = FallConfig()
    arming: ArmingConfig | None = None
    history: HistoryConfig | None = None
    mqtt: MqttConfig | None = None

    def __post_init__(self) -> None:
        if self.runtime not in RUNTIME_NAMES:
            raise KinedgeError(
                f"`runtime` is {self.runtime!r}. Choose {' or '.join(RUNTIME_NAMES)}."
            )
        addresses = (self.bind, self.skeleton_bind)
        endpoints = [parse_endpoint(address) for address in addresses if address is not None]
        for endpoint in endpoints:
            endpoint.require_protection(self.insecure or bool(self.keys), "keys")
        resources = [self.view_port, *(endpoint.resource for endpoint in endpoints)]
        for resource in resources:
            if resource and resources.count(resource) > 1:
                raise KinedgeError(
                    "`bind`, `skeleton_bind` and `view_port` each need their own port, but two "
                    f"use {resource}."
                )
        if self.source_spec.kind == "zmq":
            parse_tracker_endpoint(self.source_spec, self.source_key, self.insecure)

    @property
    def source_spec(self) -> SourceSpec:
        return parse_source(self.source)


def load_config(path: Path | None, **overrides: object) -> Config:
    """Load the TOML file at `path`, or the defaults, and apply the `overrides` that are not None.

    Paths in the file are relative to its directory. Raises KinedgeError for any invalid setting.
    """
    try:
        table = _read_table(path) if path else {}
        _convert_table(table)
    except KinedgeError as error:
        raise KinedgeError(f"{path}: {error}") from error
    return _convert_table(table | {key: new for key, new in overrides.items() if new is not None})


def _convert_table(table: dict[str, Any]) -> Config:
    try:
        return msgspec.convert(table, Config)
    except msgspec.ValidationError as error:
        raise KinedgeError(str(error).replace("`$.", "`").replace(" | null", "")) from error


def _read_table(path: Path) -> dict[str, Any]:
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise KinedgeError(f"can't be read: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise KinedgeError("is not UTF-8 text, as TOML must be. Save it as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        raise KinedgeError(f'is not TOML: {error}. Write lines like name = "text".') from error
    if isinstance(table.get("history"), dict):  # The default is relative to the file too.
        table["history"].setdefault("directory", HistoryConfig().directory)
    _normalize_table(table, "", path.absolute().parent)
    return table


def _normalize_table(table: dict[str, Any], prefix: str, base_directory: Path) -> None:
    """Reject unknown keys, and resolve paths against `base_directory`, in place."""
    for key, value in table.items():
        dotted_key = prefix + key
        if dotted_key not in CONFIG_KEYS:
            raise KinedgeError(f"{dotted_key!r} is not a setting. {_suggest_key(key, prefix)}")
        if isinstance(value, dict) and _list_table_keys(f"{dotted_key}."):
            _normalize_table(value, f"{dotted_key}.", base_directory)
        elif isinstance(value, str) and value and _is_path(dotted_key, value):
            table[key] = _resolve_path(dotted_key, value, base_directory)


def _resolve_path(dotted_key: str, value: str, base_directory: Path) -> str:
    if "\0" in value:
        raise KinedgeError(f"`{dotted_key}` is {value!r}. A path can't contain a null character.")
    try:
        return str(base_directory / Path(value).expanduser())
    except RuntimeError as error:
        raise KinedgeError(
            f"`{dotted_key}` is {value!r}, but that user has no home directory. Give a full path."
        ) from error


def _is_path(dotted_key: str, value: str) -> bool:
    match dotted_key:
        case "source":
            return parse_source(value).is_file
        case "model":
            return value != "starter"
        case "camera.library" | "camera.realsense_python":  # A bare name is searched for.
            return "/" in value
    return dotted_key in _PATH_KEYS


def _suggest_key(unknown_key: str, prefix: str) -> str:
    sibling_keys = _list_table_keys(prefix)
    # Later entries win, so a key of the same table is preferred.
    keys_by_name = {key.rpartition(".")[2]: key for key in (*CONFIG_KEYS, *sibling_keys)}
    for name in get_close_matches(unknown_key.lower(), keys_by_name, n=1):
        if keys_by_name[name] in sibling_keys:
            return f"Did you mean `{name}`?"
        table = keys_by_name[name].rpartition(".")[0]
        return f"`{name}` belongs " + (f"under [{table}]." if table else "above the first [table].")
    return f"The settings here are {', '.join(key.removeprefix(prefix) for key in sibling_keys)}."


def _list_table_keys(prefix: str) -> list[str]:
    """Return the dotted keys directly under `prefix`, which is empty or ends in a dot."""
    return [key for key in CONFIG_KEYS if key == prefix + key.rpartition(".")[2]]


def _iterate_keys(struct_type: type[Struct], prefix: str = "") -> Iterator[str]:
    for field_info in msgspec.structs.fields(struct_type):
        yield prefix + field_info.encode_name
        for field_type in (field_info.type, *get_args(field_info.type)):
            if hasattr(field_type, "__struct_fields__"):
                yield from _iterate_keys(field_type, f"{prefix}{field_info.encode_name}.")


CONFIG_KEYS = tuple(_iterate_keys(Config))
"""Every key and table, in dotted form."""
