"""A release: a copy of the running kinedge, its dependencies and, if necessary, its interpreter.

The service can't read home directories, and must outlive the environment that installed it.
Copying needs no network, and gives the service the exact versions that the user has tested.
"""

import shutil
import sys
import sysconfig
from collections.abc import Iterable
from importlib.metadata import Distribution, distributions, metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import kinedge
from kinedge.installer.target_system import run_checked

PACKAGE_DIRECTORY = Path(kinedge.__file__).parent

_DATA_DIRECTORY = "share/kinedge"  # The pose models, relative to sys.prefix.
_PYTHON_NAME = f"python3.{sys.version_info.minor}"
_WORKSTATION_EXTRAS = {"export"}
_UNUSED_STDLIB_DIRECTORIES = {"site-packages", "test", "idlelib", "tkinter"}


def get_deployment_directory(name: str) -> Path:
    """Return `systemd` or `firmware_config`, from an installed wheel or the top of a checkout."""
    packaged_directory = PACKAGE_DIRECTORY / "deployment" / name
    if packaged_directory.is_dir():
        return packaged_directory
    return PACKAGE_DIRECTORY.parent.parent / name


def build_release(directory: Path, previous_release: Path) -> None:
    """Fill the empty `directory`, so that its `bin/python -m kinedge` runs on its own.

    The pose models of `previous_release` are kept, unless this environment has its own.
    """
    _create_environment(directory)
    site_packages = directory / "lib" / _PYTHON_NAME / "site-packages"
    for distribution in find_device_distributions():
        _copy_distribution(distribution, site_packages)
    _copy_tree(PACKAGE_DIRECTORY, site_packages / "kinedge")
    for name in ("systemd", "firmware_config"):
        _copy_tree(get_deployment_directory(name), site_packages / "kinedge" / "deployment" / name)
    for prefix in (previous_release, Path(sys.prefix)):
        _copy_tree(prefix / _DATA_DIRECTORY, directory / _DATA_DIRECTORY)


def find_device_distributions() -> list[Distribution]:
    """Return kinedge and the installed distributions that it or a device extra requires."""
    extras = set(metadata("kinedge").get_all("Provides-Extra", ())) - _WORKSTATION_EXTRAS
    pending = [("kinedge", extra) for extra in ("", *extras)]
    visited = set()
    found = {}
    while pending:
        name, extra = pending.pop()
        distribution = next(iter(distributions(name=name)), None)
        if distribution is None or (name, extra) in visited:
            continue
        visited.add((name, extra))
        found[name] = distribution
        for requirement in map(Requirement, distribution.requires or ()):
            if requirement.marker is None or requirement.marker.evaluate({"extra": extra}):
                required_name = canonicalize_name(requirement.name)
                pending += [(required_name, extra_name) for extra_name in ("", *requirement.extras)]
    return list(found.values())


def _create_environment(directory: Path) -> None:
    """Link to an interpreter of the system. Copy any other, such as uv's or pyenv's."""
    prefix = Path(sys.base_prefix).resolve()
    python = prefix / "bin" / _PYTHON_NAME
    if prefix in (Path("/usr"), Path("/usr/local")) or prefix.is_relative_to("/opt"):
        # The system's packages list no files to copy, so they are used where they are.
        run_checked(python, "-m", "venv", "--without-pip", "--system-site-packages", directory)
        return
    stdlib = Path(sysconfig.get_path("stdlib")).resolve()
    stdlib_files = (
        file
        for file in stdlib.rglob("*")
        if file.relative_to(stdlib).parts[0] not in _UNUSED_STDLIB_DIRECTORIES
        and file.suffix != ".a"
    )
    files = (python, *prefix.glob("lib/*.so.*"), *stdlib_files)
    _copy_files(prefix, (file.relative_to(prefix) for file in files), directory)
    (directory / "bin" / _PYTHON_NAME).chmod(0o755)
    (directory / "bin" / "python").symlink_to(_PYTHON_NAME)


def _copy_distribution(distribution: Distribution, site_packages: Path) -> None:
    files = [Path(file) for file in distribution.files or () if ".." not in file.parts]
    if distribution.name == "kinedge":
        # Only the metadata, because an editable installation's files point to the checkout.
        files = [file for file in files if file.parts[0].endswith(".dist-info")]
    _copy_files(Path(str(distribution.locate_file(""))), files, site_packages)


def _copy_tree(source: Path, target: Path) -> None:
    _copy_files(source, (file.relative_to(source) for file in source.rglob("*")), target)


def _copy_files(source: Path, relative_paths: Iterable[Path], target: Path) -> None:
    """Copy contents only: the permissions of a home directory would exclude the service's user."""
    for path in relative_paths:
        if path.suffix != ".pyc" and (source / path).is_file():
            (target / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source / path, target / path)
