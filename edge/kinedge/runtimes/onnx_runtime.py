"""The step graph under ONNX Runtime."""

import os

from kinedge.runtimes.base import INPUT_NAMES, OUTPUT_NAMES, Tensors


class OnnxRuntime:
    """The `Runtime` of the serialized ONNX `graph`. The library's errors become ValueError."""

    def __init__(self, graph: bytes) -> None:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # read at import
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # each further thread busy-waits between frames
        options.log_severity_level = 3
        try:
            self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        except Exception as error:  # its errors share no narrower base class
            raise ValueError(error) from error

    def __call__(self, inputs: Tensors) -> Tensors:
        try:
            outputs: Tensors = self._session.run(
                OUTPUT_NAMES, dict(zip(INPUT_NAMES, inputs, strict=True))
            )
        except Exception as error:
            raise ValueError(error) from error
        return outputs
