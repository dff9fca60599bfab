"""A tracer that runs Array API code on symbolic arrays and records it as an ONNX graph.

The first axis of every input indexes people, and is dynamic in the graph.
"""

import operator
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from types import SimpleNamespace
from typing import Any, cast

import numpy as np
import onnx
from onnx import helper, numpy_helper

from kinedge_export.array_api import Array, Operand

OPSET = 13
_IR_VERSION = 7  # the version that was released with the opset


class _Tape:
    """The recorded nodes and constants, with common subexpressions eliminated."""

    def __init__(self, prefix: str) -> None:
        self.prefix = prefix
        self.nodes: dict[object, onnx.NodeProto] = {}
        self.constants: dict[object, onnx.TensorProto] = {}

    def get_name(self, operand: Any) -> str:
        if isinstance(operand, TracedArray):
            return operand.name
        value = np.asarray(operand)
        key = value.dtype, value.shape, value.tobytes()
        if key not in self.constants:
            name = f"{self.prefix}/constant{len(self.constants)}"
            self.constants[key] = numpy_helper.from_array(value, name)
        return self.constants[key].name

    def record_node(
        self, op_type: str, operands: Sequence[Any], example: Any, **attributes: Any
    ) -> TracedArray:
        inputs = tuple(map(self.get_name, operands))
        key = op_type, inputs, repr(attributes)
        if key not in self.nodes:
            output = f"{self.prefix}/{op_type.lower()}{len(self.nodes)}"
            self.nodes[key] = helper.make_node(op_type, inputs, [output], **attributes)
        return TracedArray(self, self.nodes[key].output[0], example)


def _apply_operator(
    op_type: str, function: Callable[..., Any], *operands: Any, **attributes: Any
) -> TracedArray:
    tape = next(operand.tape for operand in operands if isinstance(operand, TracedArray))
    operands = tuple(
        x if isinstance(x, TracedArray) else np.asarray(x, np.float32) for x in operands
    )
    with np.errstate(all="ignore"):
        example = function(*(x.example if isinstance(x, TracedArray) else x for x in operands))
    return tape.record_node(op_type, operands, example, **attributes)


class TracedArray:
    """A symbolic array. `example` is a value for one person, from which shapes are inferred."""

    __array_ufunc__ = None  # NumPy then delegates `constant * traced` to this class

    def __init__(self, tape: _Tape, name: str, example: Any) -> None:
        self.tape, self.name, self.example = tape, name, example
        self.shape: tuple[int, ...] = (-1, *example.shape[1:])

    def __array_namespace__(self) -> SimpleNamespace:
        return _NAMESPACE

    def __add__(self, other: Operand) -> TracedArray:
        return _apply_operator("Add", operator.add, self, other)

    def __mul__(self, other: Operand) -> TracedArray:
        return _apply_operator("Mul", operator.mul, self, other)

    __radd__, __rmul__ = __add__, __mul__

    def __sub__(self, other: Operand) -> TracedArray:
        return _apply_operator("Sub", operator.sub, self, other)

    def __rsub__(self, other: Operand) -> TracedArray:
        return _apply_operator("Sub", operator.sub, other, self)

    def __truediv__(self, other: Operand) -> TracedArray:
        return _apply_operator("Div", operator.truediv, self, other)

    def __rtruediv__(self, other: Operand) -> TracedArray:
        return _apply_operator("Div", operator.truediv, other, self)

    def __matmul__(self, other: Array) -> TracedArray:
        return _apply_operator("MatMul", operator.matmul, self, other)

    def __getitem__(self, index: tuple[Any, ...]) -> TracedArray:
        """Apply the last item of `index`, a slice or an integer. The others must select all."""
        axis = len(self.shape) - 1 if index[0] is ... else len(index) - 1
        span = range(self.shape[axis])[index[-1]]
        start, stop = (span, span + 1) if isinstance(span, int) else (span.start, span.stop)
        sliced = self
        if stop - start != self.shape[axis]:
            bounds = [np.array([bound], np.int64) for bound in (start, stop, axis)]
            example = self.example.take(range(start, stop), axis=axis)
            sliced = self.tape.record_node("Slice", [self, *bounds], example)
        return _reshape(sliced, (-1, *self.example[index].shape[1:]))


def _reshape(array: TracedArray, shape: Sequence[int]) -> TracedArray:
    if tuple(shape) == array.shape:
        return array
    operands = [array, np.array(shape, np.int64)]
    return array.tape.record_node("Reshape", operands, array.example.reshape(shape))


def _concat(arrays: Sequence[TracedArray], *, axis: int) -> TracedArray:
    if len(arrays) == 1:
        return arrays[0]
    return _apply_operator("Concat", lambda *parts: np.concatenate(parts, axis), *arrays, axis=axis)


def _mean(array: TracedArray, *, axis: int, keepdims: bool = False) -> TracedArray:
    mean = partial(np.mean, axis=axis, keepdims=keepdims)
    return _apply_operator("ReduceMean", mean, array, axes=[axis], keepdims=int(keepdims))


_NAMESPACE = SimpleNamespace(
    concat=_concat,
    mean=_mean,
    reshape=_reshape,
    maximum=partial(_apply_operator, "Max", np.maximum),
    minimum=partial(_apply_operator, "Min", np.minimum),
    **{
        name: partial(_apply_operator, name.capitalize(), getattr(np, name))
        for name in ("abs", "acos", "atan", "exp", "sign", "sqrt", "tanh")
    },
)


def trace_function(
    function: Callable[..., Sequence[Array]],
    name: str,
    input_shapes: Mapping[str, Sequence[int]],
    output_names: Sequence[str],
) -> onnx.ModelProto:
    """Return `function` as the graph `name`. `input_shapes` omit the axis of people."""
    tape = _Tape(name)
    arguments = [
        TracedArray(tape, key, np.ones((1, *shape), np.float32))
        for key, shape in input_shapes.items()
    ]
    results = dict(
        zip(output_names, cast("Sequence[TracedArray]", function(*arguments)), strict=True)
    )
    renamed = {result.name: output for output, result in results.items()}
    live_names, nodes = set(output_names), []
    # Walk back from the outputs, to eliminate dead nodes.
    for node in reversed(tape.nodes.values()):
        for names in (node.input, node.output):
            names[:] = [renamed.get(old, old) for old in names]
        if node.output[0] in live_names:
            live_names.update(node.input)
            nodes.append(node)
    graph = helper.make_graph(
        nodes[::-1],
        name,
        [_declare_value(argument.name, argument) for argument in arguments],
        [_declare_value(output, result) for output, result in results.items()],
        [constant for constant in tape.constants.values() if constant.name in live_names],
    )
    opsets = [helper.make_opsetid("", OPSET)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION)


def _declare_value(name: str, array: TracedArray) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["people", *array.shape[1:]])
