"""Choosing a runtime by name. Only the chosen one is imported."""

from collections.abc import Mapping

from kinedge.errors import KinedgeError
from kinedge.extras import require_extra
from kinedge.runtimes.base import Runtime

RUNTIME_NAMES = ("litert", "onnxruntime")


def open_runtime(name: str, files: Mapping[str, bytes]) -> Runtime:
    """Load the step graph from a model's `files` into the runtime called `name`."""
    if name == "litert":
        from kinedge.runtimes.litert import LiteRtRuntime

        return LiteRtRuntime(files["step.tflite"])
    if name == "onnxruntime":
        require_extra("onnxruntime", "The runtime 'onnxruntime'")
        from kinedge.runtimes.onnx_runtime import OnnxRuntime

        return OnnxRuntime(files["step.onnx"])
    raise KinedgeError(f"runtime must be {' or '.join(RUNTIME_NAMES)}, got {name!r}.")
