"""Halves the landmark model's cost: removes the segmentation mask, quantizes the widest layers."""

from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from numpy.typing import NDArray

_MASK_TENSOR = b"Identity_2"
# 1×1 convolutions on feature maps of these sizes are most of the cost, and tolerate 8-bit
# weights. Earlier ones gain nothing by it, and later ones move landmarks by several pixels.
_QUANTIZED_MAP_SIDES = (8, 16)


def optimize_landmark_model(original: bytes) -> bytes:
    """Return the optimized TFLite graph for the `original` full or lite landmark model."""
    model = schema.ModelT.InitFromPackedBuf(original, 0)
    graph = model.subgraphs[0]
    graph.outputs = [index for index in graph.outputs if graph.tensors[index].name != _MASK_TENSOR]
    producers = {operator.outputs[0]: operator for operator in graph.operators}
    for operator in graph.operators:
        if isinstance(operator.builtinOptions, schema.Conv2DOptionsT):
            side, kernel = (graph.tensors[index].shape[1] for index in operator.inputs[:2])
            if kernel == 1 and side in _QUANTIZED_MAP_SIDES:
                # Weights and biases are stored in 16 bits, each behind a DEQUANTIZE.
                stored = [producers[index].inputs[0] for index in operator.inputs[1:]]
                operator.inputs = [operator.inputs[0], *stored]
                _quantize_convolution(model, operator)
    _prune_unused_operators(model)
    builder = flatbuffers.Builder(len(original))
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())


def _quantize_convolution(model: Any, operator: Any) -> None:
    """Apply dynamic-range quantization, which needs no calibration data."""
    weights, biases = (model.subgraphs[0].tensors[index] for index in operator.inputs[1:])
    _write_tensor(model, biases, _read_tensor(model, biases), schema.TensorType.FLOAT32)
    matrix = _read_tensor(model, weights).reshape(weights.shape[0], -1)
    scales = np.abs(matrix).max(axis=1).clip(min=1e-8) / 127
    _write_tensor(
        model, weights, np.rint(matrix / scales[:, None]).astype("i1"), schema.TensorType.INT8
    )
    weights.quantization = schema.QuantizationParametersT()
    weights.quantization.scale = scales
    weights.quantization.zeroPoint = np.zeros(len(scales), np.int64)


def _read_tensor(model: Any, tensor: Any) -> NDArray[np.float32]:
    return np.frombuffer(bytes(model.buffers[tensor.buffer].data), np.float16).astype(np.float32)


def _write_tensor(model: Any, tensor: Any, values: NDArray[Any], tensor_type: int) -> None:
    model.buffers[tensor.buffer].data = values.ravel().view(np.uint8)
    tensor.type = tensor_type


def _prune_unused_operators(model: Any) -> None:
    graph = model.subgraphs[0]
    required_tensors = set(graph.outputs)
    kept_operators = []
    for operator in reversed(graph.operators):
        if required_tensors.intersection(operator.outputs):
            required_tensors.update(operator.inputs)
            kept_operators.append(operator)
    graph.operators = kept_operators[::-1]
    for index, tensor in enumerate(graph.tensors):
        if index not in required_tensors:
            model.buffers[tensor.buffer].data = None
            tensor.buffer = 0
