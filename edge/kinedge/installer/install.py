"""Installing, upgrading and removing the service."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import mkdtemp

from kinedge.errors import KinedgeError
from kinedge.installer.configuration import (
    MODEL_PATH,
    check_installed_config,
    select_model,
    write_config_directory,
)
from kinedge.installer.release import build_release
from kinedge.installer.system_files import (
    SYSUSERS_PATH,
    UNIT_PATH,
    list_system_files,
    render_system_files,
    write_files,
)
from kinedge.installer.target_system import TargetSystem, run_checked
from kinedge.service.config import Config

_RELEASES_DIRECTORY = "/usr/local/lib/kinedge"
_CURRENT_RELEASE = f"{_RELEASES_DIRECTORY}/current"
# Run as root, this tests the copy and writes the bytecode, which the service is not allowed to.
_SMOKE_TEST = """
import contextlib, importlib, pkgutil, kinedge
kinedge.Recognizer()
import kinedge.cli.app, kinedge.service.runner
for module in pkgutil.walk_packages(kinedge.__path__, "kinedge.", onerror=lambda name: None):
    if module.name != "kinedge.__main__":
        with contextlib.suppress(ImportError, kinedge.KinedgeError):  # It needs an extra.
            importlib.import_module(module.name)
"""


def install_service(
    system: TargetSystem, model_path: Path | None = None, source: str | None = None
) -> Config:
    """Install the running kinedge as a service, or upgrade the installed one.

    Nothing that is in use changes until the config, the model and the copy have been tested.

    Args:
        system: Where to install.
        model_path: The model to run. None keeps the installed one, or installs the starter model.
        source: The source of a new config. An existing config is never rewritten.

    Returns:
        The service's configuration.
    """
    with _translate_os_errors(), _use_public_umask():
        model_path = select_model(system, model_path)
        config = check_installed_config(system, model_path, source)
        release = _create_release(system)
        with _roll_back_on_failure(system):
            write_files(render_system_files(system, config))
            system.create_user(system.locate_path(SYSUSERS_PATH))
            write_config_directory(system, model_path, config.source)
            _activate_release(release)
            system.start_service()
        _remove_releases(system, keep=release)
    return config


def uninstall_service(system: TargetSystem) -> None:
    """Remove the service and its code. Its config, model, keys, history and user stay."""
    with _translate_os_errors():
        if system.locate_path(UNIT_PATH).exists():
            system.stop_service()
        for path in (*list_system_files(system), system.locate_path(_CURRENT_RELEASE)):
            path.unlink(missing_ok=True)
        _remove_releases(system)
        for directory in map(system.locate_path, (_RELEASES_DIRECTORY, f"{UNIT_PATH}.d")):
            if directory.is_dir() and not any(directory.iterdir()):
                directory.rmdir()
        system.reload_system_files()


@contextmanager
def _translate_os_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        path = error.filename2 or error.filename or _RELEASES_DIRECTORY
        raise KinedgeError(f"{path}: {error.strerror}. Fix that, and run this again.") from error


@contextmanager
def _use_public_umask() -> Iterator[None]:
    previous_umask = os.umask(0o022)
    try:
        yield
    finally:
        os.umask(previous_umask)


@contextmanager
def _roll_back_on_failure(system: TargetSystem) -> Iterator[None]:
    """If the block fails, restore the code, unit and model of a service that was running."""
    if not system.is_service_active():
        yield
        return
    previous_release = system.locate_path(_CURRENT_RELEASE).resolve()
    previous_files = {
        path: path.read_bytes() if path.exists() else None
        for path in (*list_system_files(system), system.locate_path(MODEL_PATH))
    }
    try:
        yield
    except KinedgeError as error:
        _activate_release(previous_release)
        write_files(previous_files)
        system.start_service()
        _remove_releases(system, keep=previous_release)
        raise KinedgeError(f"{error}\nThe previous version is running again.") from error


def _create_release(system: TargetSystem) -> Path:
    releases_directory = system.locate_path(_RELEASES_DIRECTORY)
    releases_directory.mkdir(parents=True, exist_ok=True)
    release = Path(mkdtemp(prefix="release-", dir=releases_directory))
    try:
        release.chmod(0o755)
        build_release(release, system.locate_path(_CURRENT_RELEASE))
        run_checked(release / "bin" / "python", "-I", "-c", _SMOKE_TEST)
    except BaseException:
        shutil.rmtree(release)
        raise
    return release


def _activate_release(release: Path) -> None:
    """Point `current` at `release` atomically, once its files are on disk."""
    run_checked("sync", "--file-system", release)
    temporary_link = release / "current"
    temporary_link.symlink_to(release.name)
    temporary_link.replace(release.with_name("current"))


def _remove_releases(system: TargetSystem, keep: Path | None = None) -> None:
    for release in set(system.locate_path(_RELEASES_DIRECTORY).glob("release-*")) - {keep}:
        shutil.rmtree(release)
