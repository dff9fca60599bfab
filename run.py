#!/usr/bin/env python3
"""Set up `.venv` and run kinedge in it, on a machine that has only some Python.

python3 run.py demo ...      or any other `kinedge` command
python3 run.py export ...    `kinedge-export`
python3 run.py test ...      linters, type checks and tests; further arguments go to pytest
"""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
UV_VENV = ROOT / ".venv-uv"
PYTHON_VERSION = (ROOT / ".python-version").read_text().strip()
MIN_UV_VERSION = "0.14"

STATIC_CHECKS = (["ruff", "check"], ["ruff", "format", "--check"], ["mypy"], ["lint-imports"])
PYTEST_OPTIONS = ("-n=auto", "--maxprocesses=4", "--dist=loadfile", "--no-loadscope-reorder")
DEVICE_SYNC_OPTIONS = ("--no-dev", "--extra=camera", "--extra=mqtt")
EXPORT_SYNC_OPTIONS = ("--no-dev", "--extra=export")
# The tests start hundreds of processes, which would each compile what they import.
TEST_SYNC_OPTIONS = ("--compile-bytecode",)

PYPI_ERROR = "Set-up failed, for the reason above. It needs PyPI, and is safe to run again."
PYTHON_ERROR = f"""\
kinedge needs Python {PYTHON_VERSION}. uv found none and could not download one (see above).
Run this again with access to github.com, or put a python{PYTHON_VERSION} on PATH: from your
package manager, python.org, pyenv or conda."""


def get_executable(venv: Path, name: str) -> Path:
    return venv / "Scripts" / f"{name}.exe" if os.name == "nt" else venv / "bin" / name


def parse_version(text: str) -> tuple[int, ...]:
    """Return the major and minor numbers of the first version in `text`, or () if it has none."""
    match = re.search(r"(\d+)\.(\d+)", text)
    return tuple(map(int, match.groups())) if match else ()


def query_version(*command: str | Path) -> tuple[int, ...]:
    """Return the version that `command --version` prints, or () if it does not run."""
    try:
        output = subprocess.check_output([*command, "--version"], stderr=subprocess.DEVNULL)
    except (OSError, subprocess.CalledProcessError):
        return ()
    return parse_version(output.decode(errors="replace"))


def run_setup_step(*command: str | Path, error_message: str = PYPI_ERROR) -> None:
    if subprocess.call(command, stdout=sys.stderr):
        sys.exit(error_message)


def find_or_install_uv() -> str | Path:
    local_uv = get_executable(UV_VENV, "uv")
    for uv in (local_uv, shutil.which("uv")):
        if uv and query_version(uv) >= parse_version(MIN_UV_VERSION):
            return uv
    if not query_version(sys.executable, "-m", "ensurepip"):
        package = f"python3.{sys.version_info.minor}-venv"
        sys.exit(f"This Python has no ensurepip. On Debian or Ubuntu: sudo apt install {package}")
    run_setup_step(sys.executable, "-m", "venv", "--clear", UV_VENV)
    pip = get_executable(UV_VENV, "python"), "-m", "pip", "--disable-pip-version-check"
    run_setup_step(*pip, "install", "-q", f"uv>={MIN_UV_VERSION}")
    return local_uv


def create_venv(uv: str | Path) -> None:
    """Create or replace `.venv`. uv uses an installed Python, and downloads one only if it must."""
    request = "--no-project", "--python", PYTHON_VERSION
    run_setup_step(uv, "venv", "-q", "--clear", *request, VENV, error_message=PYTHON_ERROR)


def set_up_venv(executable_name: str, sync_options: tuple[str, ...]) -> None:
    """Each step is judged by its result, so an interrupted set-up is resumed."""
    python = get_executable(VENV, "python")
    version = query_version(python)
    is_current = version == parse_version(PYTHON_VERSION)
    if not (is_current and get_executable(VENV, executable_name).exists()):
        verb = "Replacing" if version and not is_current else "Setting up"
        print(f"{verb} .venv, with Python {PYTHON_VERSION}...", file=sys.stderr)
    uv = find_or_install_uv()
    if not is_current:
        create_venv(uv)
    os.environ["UV_PROJECT_ENVIRONMENT"] = str(VENV)
    # kinedge and its tests look for uv on PATH.
    os.environ["PATH"] = os.pathsep.join([os.environ["PATH"], str(Path(uv).parent)])
    sync = uv, "sync", "-q", "--frozen", "--inexact", "--project", ROOT, "--python", python
    run_setup_step(*sync, *sync_options)


def run_tests(arguments: list[str]) -> int:
    set_up_venv("pytest", TEST_SYNC_OPTIONS)
    for name, *options in (*STATIC_CHECKS, ["pytest", *PYTEST_OPTIONS, *arguments]):
        if exit_status := subprocess.call([get_executable(VENV, name), *options], cwd=ROOT):
            return exit_status
    return 0


def run_program(name: str, sync_options: tuple[str, ...], arguments: list[str]) -> int:
    set_up_venv(name, sync_options)
    command = [str(get_executable(VENV, name)), *arguments]
    if os.name == "posix":
        os.execv(command[0], command)  # Signals then reach the program itself.
    return subprocess.call(command)


def main(arguments: list[str]) -> int:
    if sys.maxsize < 2**32:
        sys.exit("kinedge needs a 64-bit system and Python, such as 64-bit Raspberry Pi OS.")
    if arguments[:1] == ["test"]:
        return run_tests(arguments[1:])
    if arguments[:1] == ["export"]:
        return run_program("kinedge-export", EXPORT_SYNC_OPTIONS, arguments[1:])
    return run_program("kinedge", DEVICE_SYNC_OPTIONS, arguments)


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
