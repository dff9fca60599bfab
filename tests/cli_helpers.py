"""Helpers that tests of every layer share."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
DATA_DIRECTORY = Path(os.environ.get("KINEDGE_DATA", ROOT.parent / "shared" / "data"))
UV = shutil.which("uv") or shutil.which("uv", path=ROOT / ".venv-uv" / "bin")


def require_dependency(is_present, description):
    """Skip the test if a dependency is missing. In CI, which installs them all, fail it."""
    if not is_present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {description}")


def extract_code_blocks(page, language):
    """Return the fenced blocks in `language` on a page under docs/."""
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def build_command_line(program, *arguments):
    return [sys.executable, "-m", program.replace("-", "_"), *map(str, arguments)]


def run_command(program, *arguments, **options):
    """Run `kinedge` or `kinedge-export` as a user would."""
    command = build_command_line(program, *arguments)
    return subprocess.run(command, capture_output=True, encoding="utf-8", timeout=580, **options)


def parse_json_lines(result):
    assert result.returncode == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


def get_error_output(result):
    """Assert that a command failed without a traceback, and return its standard error."""
    assert result.returncode != 0
    assert "Traceback" not in result.stderr, result.stderr
    return result.stderr


def start_script_without_kinedge(path, *arguments, **options):
    """Start a Python script in which `import kinedge` fails, and return its process."""
    launcher = (
        "import runpy, sys; sys.modules['kinedge'] = sys.modules['kinedge_export'] = None; "
        "del sys.argv[0]; runpy.run_path(sys.argv[0], run_name='__main__')"
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
    return subprocess.Popen([sys.executable, "-c", launcher, path, *arguments], **pipes, **options)
