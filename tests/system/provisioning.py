"""What the system tests share: a scratch directory, wheels of kinedge, and Debian roots."""

import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path

from cli_helpers import ROOT, UV

SCRATCH_DIRECTORY = Path(tempfile.gettempdir()) / "kinedge-system"
PYTHON_VERSION = (ROOT / ".python-version").read_text().strip()


def get_output(*command, **options):
    return subprocess.check_output([str(part) for part in command], text=True, **options)


def create_scratch_directory(prefix):
    SCRATCH_DIRECTORY.mkdir(exist_ok=True)
    return Path(tempfile.mkdtemp(prefix=f"{prefix}-", dir=SCRATCH_DIRECTORY))


@cache
def build_wheel(revision=None):
    """Return the wheel of a git `revision`, or of the working tree."""
    source, output_directory = ROOT, create_scratch_directory("wheel")
    if revision:
        source = output_directory / "source"
        get_output("git", "-C", ROOT, "archive", f"--output={source}.tar", revision)
        shutil.unpack_archive(f"{source}.tar", source)
    get_output(UV, "build", "--quiet", "--wheel", "--out-dir", output_directory, source)
    return next(output_directory.glob("*.whl"))


def install_packages(site_packages, python_version, *arguments):
    """Fill `site_packages` for `python_version`, whichever Python runs this."""
    shutil.rmtree(site_packages, ignore_errors=True)
    options = "--quiet", "--link-mode=copy", f"--python-version={python_version}"
    get_output(UV, "pip", "install", *options, "--target", site_packages, *arguments)


def create_debian_root(name, packages, *options):
    """Return the directory of a Debian 12 system, which is built once."""
    root = SCRATCH_DIRECTORY / name
    if not root.exists():
        partial_root = root.with_suffix(".part")
        partial_root.mkdir(parents=True, exist_ok=True)
        include = f"--include={','.join(packages)}"
        get_output("debootstrap", "--variant=minbase", include, *options, "bookworm", partial_root)
        partial_root.rename(root)
    return root
