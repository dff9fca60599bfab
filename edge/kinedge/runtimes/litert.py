"""The step graph under LiteRT."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from kinedge.errors import KinedgeError
from kinedge.runtimes.base import BULK_BATCH_SIZE, Tensors

try:
    from ai_edge_litert.interpreter import Interpreter
except ImportError as error:
    raise KinedgeError(
        f"LiteRT can't be loaded ({error}). It needs glibc 2.34 or later: "
        "upgrade to Raspberry Pi OS Bookworm, JetPack 6 or a newer system."
    ) from error

# Resizing an interpreter costs far more than a step, so each batch size has its own.
_BATCH_SIZES = (1, 3, 6)


class LiteRtRuntime:
    """The `Runtime` of the TFLite flatbuffer `graph`."""

    def __init__(self, graph: bytes) -> None:
        self._graph = graph
        self._interpreters = {
            size: open_interpreter(graph, batch_size=size) for size in _BATCH_SIZES
        }
        inputs = self._interpreters[1].get_input_details()
        outputs = self._interpreters[1].get_output_details()
        self._input_indices = [tensor["index"] for tensor in inputs]
        self._output_indices = [tensor["index"] for tensor in outputs]
        # The first invocation allocates memory. Do that now, not when several people arrive.
        for size in _BATCH_SIZES:
            self([np.zeros((size, *tensor["shape"][1:]), np.float32) for tensor in inputs])

    def __call__(self, inputs: Tensors) -> Tensors:
        interpreter = self._interpreters.get(len(inputs[0]))
        if interpreter is None:
            if len(inputs[0]) != BULK_BATCH_SIZE:
                return self._run_padded_batches(inputs)
            interpreter = open_interpreter(self._graph, batch_size=BULK_BATCH_SIZE)
            self._interpreters[BULK_BATCH_SIZE] = interpreter
        # Unrolled, since loops here would add a tenth to the time of a step.
        set_tensor, get_tensor = interpreter.set_tensor, interpreter.get_tensor
        joints, visibility_mask, reset_mask, state = self._input_indices
        set_tensor(joints, inputs[0])
        set_tensor(visibility_mask, inputs[1])
        set_tensor(reset_mask, inputs[2])
        set_tensor(state, inputs[3])
        interpreter.invoke()
        scores, embedding, next_state = self._output_indices
        return get_tensor(scores), get_tensor(embedding), get_tensor(next_state)

    def _run_padded_batches(self, inputs: Tensors) -> Tensors:
        row_count = len(inputs[0])
        batch_size = next((size for size in _BATCH_SIZES if size > row_count), _BATCH_SIZES[-1])
        batches = []
        for first_row in range(0, row_count, batch_size):
            rows = np.arange(first_row, first_row + batch_size)  # the last row pads a short batch
            batches.append(self([tensor.take(rows, axis=0, mode="clip") for tensor in inputs]))
        return [np.concatenate(outputs)[:row_count] for outputs in zip(*batches, strict=True)]


def open_interpreter(graph: bytes, *, batch_size: int = 1) -> Any:
    """Return an allocated interpreter for `graph`, with `batch_size` rows in each input."""
    interpreter = Interpreter(model_content=graph, num_threads=1)
    if batch_size != 1:
        for tensor in interpreter.get_input_details():
            interpreter.resize_tensor_input(tensor["index"], [batch_size, *tensor["shape"][1:]])
    with _suppress_native_logs():
        interpreter.allocate_tensors()
    return interpreter


@contextmanager
def _suppress_native_logs() -> Iterator[None]:
    """Redirect standard error, where XNNPACK logs a banner that no setting disables."""
    saved_stderr = os.dup(2)
    try:
        with open(os.devnull, "wb") as null_device:  # noqa: PTH123
            os.dup2(null_device.fileno(), 2)
        yield
    finally:
        os.dup2(saved_stderr, 2)
        os.close(saved_stderr)
