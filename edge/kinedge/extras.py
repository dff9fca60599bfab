"""Optional dependencies, and the command that installs a missing one."""

import json
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

from kinedge.errors import KinedgeError

_MODULE_BY_EXTRA = {
    "camera": "cv2",
    "export": "jax",
    "mqtt": "paho",
    "onnxruntime": "onnxruntime",
    "realsense": "pyrealsense2",
}


def require_extra(extra: str, feature: str) -> None:
    """Raise `KinedgeError` unless `extra` is installed. `feature` names what needs it."""
    if find_spec(_MODULE_BY_EXTRA[extra]) is None:
        raise KinedgeError(
            f"{feature} needs kinedge's '{extra}' extra. Run: {_build_install_command(extra)}"
        )


def _build_install_command(extra: str) -> str:
    """Name this interpreter, whose environment may be neither active nor equipped with pip."""
    python, requirement = f'"{sys.executable}"', _build_requirement(extra)
    if find_spec("pip"):
        return f"{python} -m pip install {requirement}"
    return f"{shutil.which('uv') or 'uv'} pip install --python {python} {requirement}"


def _build_requirement(extra: str) -> str:
    """Name the origin of this installation (PEP 610), because kinedge is not on PyPI."""
    from importlib.metadata import distribution

    match json.loads(distribution("kinedge").read_text("direct_url.json") or "{}"):
        case {"url": url, "vcs_info": {"vcs": vcs, "commit_id": commit}}:
            return f'"kinedge[{extra}] @ {vcs}+{url}@{commit}"'
        case {"url": url, "dir_info": {"editable": True}}:
            return f'--editable "{Path.from_uri(url)}[{extra}]"'
        case {"url": url}:
            return f'"kinedge[{extra}] @ {url}"'
    return f'"PATH_TO_CHECKOUT[{extra}]"'
