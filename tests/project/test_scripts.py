"""CI runs neither benchmarks/ nor tests/system/, so it checks that their imports resolve."""

import ast
import pkgutil
from importlib.util import find_spec

import pytest

from cli_helpers import ROOT

SCRIPTS = sorted([*ROOT.glob("benchmarks/*.py"), *ROOT.glob("tests/system/*.py")])
# Other projects, which benchmarks compare with and the development environment lacks.
PEER_PACKAGES = {"aeon", "dtaidistance", "mediapipe", "sklearn", "homeassistant"}


def list_imported_names(script):
    """Return the dotted name of everything imported, also inside functions."""
    names = []
    for node in ast.walk(ast.parse(script.read_bytes())):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            names += [f"{node.module}.{alias.name}" for alias in node.names]
    return names


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_script_imports_resolve(script, monkeypatch):
    monkeypatch.syspath_prepend(script.parent)
    for name in list_imported_names(script):
        package = name.partition(".")[0]
        if package not in PEER_PACKAGES or find_spec(package):
            pkgutil.resolve_name(name)
