"""The files that the installer owns, and replaces at each installation."""

from collections.abc import Mapping
from pathlib import Path

from kinedge.atomic_write import write_atomically
from kinedge.installer.release import get_deployment_directory
from kinedge.installer.target_system import UNIT_NAME, TargetSystem
from kinedge.service.config import Config
from kinedge.sources.spec import SourceSpec

UNIT_PATH = f"/etc/systemd/system/{UNIT_NAME}"
SYSUSERS_PATH = "/etc/sysusers.d/kinedge.conf"

_DEVICES_DROP_IN_PATH = f"{UNIT_PATH}.d/10-devices.conf"
# Version 0.1 wrote this, to expose an interpreter in a home directory.
_OBSOLETE_DROP_IN_PATH = f"{UNIT_PATH}.d/10-python.conf"
_LAUNCHER_PATH = "/usr/local/bin/kinedge"
_LAUNCHER = b'#!/bin/sh\nexec /usr/local/lib/kinedge/current/bin/python -I -m kinedge "$@"\n'
_TEMPLATE_BY_PATH = {
    UNIT_PATH: ("systemd", UNIT_NAME),
    SYSUSERS_PATH: ("systemd", "kinedge.sysusers"),
    "/etc/udev/rules.d/60-kinedge.rules": ("firmware_config", "60-kinedge.rules"),
}


def list_system_files(system: TargetSystem) -> list[Path]:
    """Return the paths that the installer may write or delete."""
    return list(render_system_files(system, Config()))


def render_system_files(system: TargetSystem, config: Config) -> dict[Path, bytes | None]:
    """Return the content of each file for a service with `config`, or None if it must not exist."""
    contents: dict[str, bytes | None] = {
        path: (get_deployment_directory(directory) / name).read_bytes()
        for path, (directory, name) in _TEMPLATE_BY_PATH.items()
    }
    contents[_DEVICES_DROP_IN_PATH] = _render_devices_drop_in(config.source_spec)
    contents[_OBSOLETE_DROP_IN_PATH] = None
    launcher = system.locate_path(_LAUNCHER_PATH)
    # A `kinedge` that another installer put there is not this one's to replace.
    if not launcher.exists() or launcher.read_bytes() == _LAUNCHER:
        contents[_LAUNCHER_PATH] = _LAUNCHER
    return {system.locate_path(path): content for path, content in contents.items()}


def write_files(contents: Mapping[Path, bytes | None]) -> None:
    """Write each file atomically, or delete it if its content is None."""
    for path, content in contents.items():
        if content is None:
            path.unlink(missing_ok=True)
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, content, mode=0o755 if content == _LAUNCHER else 0o644)


def _render_devices_drop_in(source: SourceSpec) -> bytes:
    lines = [
        "# The devices that the configured source needs. `kinedge install` replaces this file.",
        "[Service]",
        *(f"DeviceAllow={name} rw" for name in source.device_classes),
    ]
    return "".join(f"{line}\n" for line in lines).encode()
