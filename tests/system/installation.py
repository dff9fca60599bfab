"""Checks that kinedge works outside its checkout, and resolves to wheels on other systems.

    cd tests && python -m system.installation

The git URL gives the last commit. The export extra is added by the command that kinedge prints.
"""

import os
import shlex
import subprocess
import sys
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

from cli_helpers import ROOT, UV
from system.provisioning import PYTHON_VERSION, build_wheel, get_output

DEVICE_EXTRAS = ("camera", "mqtt", "onnxruntime", "realsense")
WORKSTATION_EXTRAS = ("export", "realsense")
TARGETS = {
    "JetPack 6": ("aarch64-manylinux_2_35", DEVICE_EXTRAS),
    "Raspberry Pi OS": ("aarch64-manylinux_2_36", DEVICE_EXTRAS),
    "Linux": ("x86_64-manylinux_2_35", WORKSTATION_EXTRAS),
    "macOS on Arm": ("aarch64-apple-darwin", WORKSTATION_EXTRAS),
    "Windows": ("x86_64-pc-windows-msvc", WORKSTATION_EXTRAS),
}
VENV_COMMANDS = {
    "pip": [sys.executable, "-m", "venv"],
    "uv pip": [UV, "venv", "--python", PYTHON_VERSION],
}
DATASET = ROOT / "tests/formats/stored/1/dataset"


def check_resolution():
    for name, (platform, extras) in TARGETS.items():
        pins = get_output(
            *(UV, "pip", "compile", "-q", "--only-binary=:all:", ROOT / "pyproject.toml"),
            *(f"--python-platform={platform}", f"--python-version={PYTHON_VERSION}"),
            *(f"--extra={extra}" for extra in extras),
            env=os.environ | {"MACOSX_DEPLOYMENT_TARGET": "15.0"},
        )
        print(f"{name}: {pins.count('==')} wheels", flush=True)


def check_installation(installer, requirement, directory):
    venv = directory / "venv"
    search_path = os.pathsep.join([str(venv / "bin"), str(Path(UV).parent), os.environ["PATH"]])
    environment = os.environ | {"VIRTUAL_ENV": str(venv), "PATH": search_path}

    def run_step(*command, should_succeed=True):
        options = {"cwd": directory, "env": environment, "capture_output": True, "text": True}
        result = subprocess.run(command, **options)
        assert (result.returncode == 0) == should_succeed, result.stderr
        return result.stdout + result.stderr

    run_step(*VENV_COMMANDS[installer], venv)
    run_step(*installer.split(), "install", requirement)
    for package in ("jax", "onnx", "scipy"):
        run_step("python", "-c", f"import {package}", should_succeed=False)
    assert "1 of 1" in run_step("kinedge", "demo", "--seconds", "6")
    train = "kinedge-export", "train", DATASET, "-o", "m.kinedge", "--batches", "20"
    run_step(*shlex.split(run_step(*train, should_succeed=False).partition("Run: ")[2]))
    assert "Wrote m.kinedge" in run_step(*train)
    run_step("kinedge", "fetch")
    run_step("kinedge", "install", "--root", "image", "--model", "m.kinedge")


def main():
    check_resolution()
    requirements = {"wheel": build_wheel(), "git URL": f"git+{ROOT.as_uri()}"}
    for installer, origin in product(VENV_COMMANDS, requirements):
        with TemporaryDirectory() as directory:
            check_installation(installer, requirements[origin], Path(directory))
        print(f"{installer}, {origin}: demo, train, fetch and install work", flush=True)


if __name__ == "__main__":
    main()
