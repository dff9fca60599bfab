"""The ways to get kinedge: run.py in a checkout, and a wheel installed elsewhere."""

import os
import shlex
import shutil
import subprocess
import sys
import zipfile
from importlib.metadata import version
from pathlib import Path

import pytest

from cli_helpers import ROOT, UV, get_error_output, require_dependency

SYSTEM_PYTHON = "/usr/bin/python3"
STORED = ROOT / "tests/formats/stored/1"


def run_process(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, **options)


@pytest.fixture(scope="module", autouse=True)
def require_uv():
    require_dependency(UV and sys.platform == "linux", "uv, on Linux")


@pytest.fixture
def checkout(tmp_path):
    require_dependency(Path(SYSTEM_PYTHON).exists(), SYSTEM_PYTHON)
    ignored = shutil.ignore_patterns(".venv*", ".git", ".*_cache", "__pycache__", "tests")
    return shutil.copytree(ROOT, tmp_path / "checkout", ignore=ignored)


def run_launcher(checkout, *arguments):
    search_path = os.pathsep.join([str(Path(UV).parent), os.environ["PATH"]])
    environment = os.environ | {"PATH": search_path, "UV_PYTHON_DOWNLOADS": "never"}
    return run_process(SYSTEM_PYTHON, checkout / "run.py", *arguments, env=environment)


def test_launcher_replaces_a_venv_of_another_python(checkout):
    subprocess.check_call([SYSTEM_PYTHON, "-m", "venv", "--without-pip", checkout / ".venv"])
    assert run_launcher(checkout, "--version").stdout == f"kinedge {version('kinedge')}\n"
    python_version = run_process(checkout / ".venv/bin/python", "--version").stdout
    assert python_version.startswith(f"Python {(ROOT / '.python-version').read_text().strip()}.")
    assert run_launcher(checkout, "--version").stderr == ""


def test_launcher_says_how_to_get_a_missing_python(checkout):
    (checkout / ".python-version").write_text("3.99\n")
    assert "put a python3.99 on PATH" in get_error_output(run_launcher(checkout, "demo"))


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    directory = tmp_path_factory.mktemp("wheel")
    subprocess.check_call([UV, "build", "-q", "--wheel", "--out-dir", directory, ROOT])
    return next(directory.glob("*.whl"))


@pytest.fixture(scope="module")
def scripts(wheel, tmp_path_factory):
    """The bin directory of an environment with the wheel, no extras and no pip."""
    venv = tmp_path_factory.mktemp("venv")
    subprocess.check_call([UV, "venv", "-q", "--python", sys.executable, venv])
    subprocess.check_call([UV, "pip", "install", "-q", "--python", venv, wheel])
    return venv / "bin"


def test_wheel_holds_every_package_file_and_the_deployment_files(wheel):
    prefixes = {"edge": "", "export": "", "systemd": "kinedge/deployment/systemd/"}
    prefixes["firmware_config"] = "kinedge/deployment/firmware_config/"
    expected_names = {
        f"{prefix}{path.relative_to(ROOT / directory)}"
        for directory, prefix in prefixes.items()
        for path in (ROOT / directory).rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    with zipfile.ZipFile(wheel) as archive:
        assert expected_names <= set(archive.namelist())


def test_printed_command_installs_a_missing_extra_without_pip(scripts):
    spot = scripts / "kinedge", "spot", STORED / "model.kinedge", STORED / "recording.csv"
    expected_output = run_process(*spot).stdout
    assert "t_pose" in expected_output

    environment = os.environ | {"PATH": str(Path(UV).parent)}
    error = get_error_output(run_process(*spot, "--runtime", "onnxruntime", env=environment))
    subprocess.run(shlex.split(error.partition("Run: ")[2]), check=True)
    assert run_process(*spot, "--runtime", "onnxruntime").stdout == expected_output


def test_export_command_without_its_extra_has_help_and_names_the_extra(scripts):
    assert "train" in run_process(scripts / "kinedge-export", "--help").stdout
    error = get_error_output(run_process(scripts / "kinedge-export", "inspect", "starter"))
    assert "kinedge[export] @ file://" in error
