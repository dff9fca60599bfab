import os
import subprocess
import sys

SIMULATED_WINDOWS = """
import importlib, os, pkgutil, signal, socket, sys
# Libraries test sys.platform, which stays the same, so they are imported first.
import click, filelock, jax, numba, rich.live, uvicorn, zmq.asyncio
for name in ("fcntl", "grp", "pwd", "resource", "termios"):
    sys.modules[name] = None
del os.geteuid, os.killpg, signal.SIGHUP, signal.SIGKILL, socket.AF_UNIX
for package in map(importlib.import_module, ("kinedge", "kinedge_export")):
    for module in pkgutil.walk_packages(package.__path__, package.__name__ + "."):
        try:
            module.name.endswith("__main__") or importlib.import_module(module.name)
        except (ImportError, AttributeError):
            print(module.name)
"""


def test_every_module_imports_without_unix_modules():
    failed_modules = subprocess.check_output([sys.executable, "-c", SIMULATED_WINDOWS], text=True)
    assert failed_modules.split() == []


def test_entry_points_limit_blas_threads_before_numpy_is_imported():
    script = (
        "import atexit, os, sys, kinedge_export.cli.app as app; print('numpy' in sys.modules); "
        "atexit.register(lambda: print(os.environ['OPENBLAS_NUM_THREADS'])); app.main()"
    )
    environment = {name: value for name, value in os.environ.items() if "OPENBLAS" not in name}
    command = [sys.executable, "-c", script, "--version"]
    is_numpy_loaded, *_, thread_count = subprocess.check_output(command, env=environment).split()
    assert (is_numpy_loaded, thread_count) == (b"False", b"1")
