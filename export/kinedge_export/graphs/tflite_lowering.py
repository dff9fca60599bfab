"""A traced ONNX graph as a TFLite flatbuffer, operator by operator, in LiteRT's own schema."""

from typing import Any

import flatbuffers
import numpy as np
import onnx
from ai_edge_litert import schema_py_generated
from onnx import helper, numpy_helper

schema: Any = schema_py_generated  # its annotations are partial, and rule out NumPy data

_EQUIVALENT_OPERATORS = {
    "Abs": "ABS",
    "Add": "ADD",
    "Div": "DIV",
    "Exp": "EXP",
    "Max": "MAXIMUM",
    "Min": "MINIMUM",
    "Mul": "MUL",
    "Reshape": "RESHAPE",
    "Sign": "SIGN",
    "Sqrt": "SQRT",
    "Sub": "SUB",
    "Tanh": "TANH",
}
_ALIGNMENT_BYTES = 16  # required of each buffer by the schema


def lower_to_tflite(model: onnx.ModelProto) -> bytes:
    """Return the traced graph `model` as a TFLite flatbuffer."""
    lowering = _Lowering(model)
    for node in model.graph.node:
        lowering.lower_node(node)
    return lowering.serialize()


class _AlignedBuffer(schema.BufferT):  # type: ignore[misc]
    def Pack(self, builder: Any) -> Any:  # noqa: N802
        builder.Prep(_ALIGNMENT_BYTES, len(self.data))
        return super().Pack(builder)


class _Lowering:
    def __init__(self, model: onnx.ModelProto) -> None:
        graph = onnx.shape_inference.infer_shapes(model, strict_mode=True).graph
        self._constants = {item.name: numpy_helper.to_array(item) for item in graph.initializer}
        self._buffers = [schema.BufferT()]
        self._codes: list[int] = []
        self._operators: list[Any] = []
        self._tensors: list[Any] = []
        self._constant_indices: dict[object, int] = {}
        self._tensor_indices = {
            value.name: self._add_variable(
                [dim.dim_value for dim in value.type.tensor_type.shape.dim[1:]], value.name
            )
            for value in (*graph.input, *graph.value_info, *graph.output)
        }
        self._inputs = [self._tensor_indices[value.name] for value in graph.input]
        self._outputs = [self._tensor_indices[value.name] for value in graph.output]

    def lower_node(self, node: onnx.NodeProto) -> None:
        inputs = [self._constants.get(name, self._tensor_indices.get(name)) for name in node.input]
        attributes = {item.name: helper.get_attribute_value(item) for item in node.attribute}
        output = self._tensor_indices[node.output[0]]
        shape = self._tensors[output].shape[1:]
        first: Any = inputs[0]
        match node.op_type:
            case "MatMul":
                weights = self._constants[node.input[1]].T
                dense = _make_options("FullyConnected", keepNumDims=True)
                self._add_operator("FULLY_CONNECTED", [first, weights, -1], output, dense)
            case "Concat":
                self._add_operator(
                    "CONCATENATION", inputs, output, _make_options("Concatenation", **attributes)
                )
            case "ReduceMean":
                reducer = _make_options("Reducer", keepDims=bool(attributes["keepdims"]))
                self._add_operator("MEAN", [first, np.array(attributes["axes"])], output, reducer)
            case "Slice":
                start, _, axis = (self._constants[name].item() for name in node.input[1:])
                begin = start * (np.arange(len(shape) + 1) == axis)
                self._add_operator("SLICE", [first, begin, np.array([-1, *shape])], output)
            case "Atan":  # TFLite's only inverse function is ATAN2, which doesn't broadcast
                zeros = self._add_operator("SUB", [first, first], self._add_variable(shape))
                ones = self._add_operator("ADD", [zeros, np.float32(1)], self._add_variable(shape))
                self._add_operator("ATAN2", [first, ones], output)
            case "Acos":
                square = self._add_operator("MUL", [first, first], self._add_variable(shape))
                rest = self._add_operator("SUB", [np.float32(1), square], self._add_variable(shape))
                self._add_operator(
                    "ATAN2",
                    [self._add_operator("SQRT", [rest], self._add_variable(shape)), first],
                    output,
                )
            case kind:
                self._add_operator(_EQUIVALENT_OPERATORS[kind], inputs, output)

    def serialize(self) -> bytes:
        subgraph = schema.SubGraphT()
        subgraph.tensors, subgraph.operators = self._tensors, self._operators
        subgraph.inputs, subgraph.outputs = self._inputs, self._outputs
        model = schema.ModelT()
        model.version, model.subgraphs, model.buffers = 3, [subgraph], self._buffers
        model.operatorCodes = [_make_operator_code(code) for code in self._codes]
        builder = flatbuffers.Builder()
        builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
        return bytes(builder.Output())

    def _add_operator(self, kind: str, inputs: list[Any], output: int, options: Any = None) -> int:
        """Each input is a tensor index, or a NumPy constant."""
        code = getattr(schema.BuiltinOperator, kind)
        if code not in self._codes:
            self._codes.append(code)
        if kind in ("ADD", "SUB", "MUL", "DIV"):
            options = _make_options(kind.capitalize())
        operator = schema.OperatorT()
        operator.opcodeIndex = self._codes.index(code)
        operator.inputs = [x if isinstance(x, int) else self._add_constant(x) for x in inputs]
        operator.outputs = [output]
        if options:
            operator.builtinOptionsType, operator.builtinOptions = options
        self._operators.append(operator)
        return output

    def _add_variable(self, shape: list[int], name: str | None = None) -> int:
        tensor = schema.TensorT()
        tensor.name, tensor.shape, tensor.shapeSignature = name, [1, *shape], [-1, *shape]
        self._tensors.append(tensor)
        return len(self._tensors) - 1

    def _add_constant(self, value: Any) -> int:
        is_integer = value.dtype.kind == "i"
        content = value.astype("<i4" if is_integer else "<f4").tobytes()
        key = is_integer, value.shape, content
        if key not in self._constant_indices:
            buffer = _AlignedBuffer()
            buffer.data = np.frombuffer(content, np.uint8)
            tensor = schema.TensorT()
            tensor.type = schema.TensorType.INT32 if is_integer else schema.TensorType.FLOAT32
            tensor.shape, tensor.buffer = list(value.shape), len(self._buffers)
            self._constant_indices[key] = len(self._tensors)
            self._buffers.append(buffer)
            self._tensors.append(tensor)
        return self._constant_indices[key]


def _make_options(kind: str, **fields: Any) -> tuple[int, Any]:
    options = getattr(schema, f"{kind}OptionsT")()
    vars(options).update(fields)
    return getattr(schema.BuiltinOptions, f"{kind}Options"), options


def _make_operator_code(code: int) -> Any:
    operator = schema.OperatorCodeT()
    operator.builtinCode = code
    operator.deprecatedBuiltinCode = min(
        code, schema.BuiltinOperator.PLACEHOLDER_FOR_GREATER_OP_CODES
    )
    return operator
