"""A backbone and a head, merged into the step graph in ONNX and TFLite."""

from collections.abc import Callable, Iterable, Sequence

import onnx
import onnx.compose
import onnx.utils

from kinedge.model.manifest import GraphSignature
from kinedge.runtimes.base import INPUT_NAMES, OUTPUT_NAMES
from kinedge.skeletons.joints import CORE_JOINTS
from kinedge_export.array_api import Array
from kinedge_export.graphs.onnx_tracing import trace_function
from kinedge_export.graphs.tflite_lowering import lower_to_tflite

_SCORES, _EMBEDDING, _NEXT_STATE = OUTPUT_NAMES
_HEAD_INPUT = "head/input"


def trace_backbone(step: Callable[..., Sequence[Array]], state_size: int) -> onnx.ModelProto:
    """Trace `step(joints, visibility_mask, reset_mask, state) -> (embedding, next_state)`."""
    shapes = (1, len(CORE_JOINTS), 3), (1, len(CORE_JOINTS)), (), (state_size,)
    input_shapes = dict(zip(INPUT_NAMES, shapes, strict=True))
    return trace_function(step, "body", input_shapes, [_EMBEDDING, _NEXT_STATE])


def extract_backbone(graph: bytes) -> onnx.ModelProto:
    """Return the serialized ONNX step graph `graph` without its head."""
    extractor = onnx.utils.Extractor(onnx.load_from_string(graph))
    return extractor.extract_model(list(INPUT_NAMES), [_EMBEDDING, _NEXT_STATE])


def assemble_graph(
    backbone: onnx.ModelProto, head: Callable[[Array], Array]
) -> tuple[GraphSignature, dict[str, bytes]]:
    """Append `head(embedding) -> scores` to `backbone`. Return the signature and both files."""
    embedding_shape = _get_shapes(backbone.graph.output)[_EMBEDDING][1:]
    traced_head = trace_function(
        lambda embedding: [head(embedding)], "head", {_HEAD_INPUT: embedding_shape}, [_SCORES]
    )
    model = onnx.compose.merge_models(
        backbone,
        traced_head,
        [(_EMBEDDING, _HEAD_INPUT)],
        outputs=list(OUTPUT_NAMES),
        name="step",
        doc_string="",
    )
    outputs = {value.name: value for value in (*backbone.graph.output, *traced_head.graph.output)}
    del model.graph.output[:], model.graph.value_info[:]
    model.graph.output.extend(outputs[name] for name in OUTPUT_NAMES)
    model.producer_name = "kinedge"
    signature = GraphSignature(
        CORE_JOINTS, _get_shapes(model.graph.input), _get_shapes(model.graph.output)
    )
    files = {"step.onnx": model.SerializeToString(), "step.tflite": lower_to_tflite(model)}
    return signature, files


def _get_shapes(values: Iterable[onnx.ValueInfoProto]) -> dict[str, tuple[int, ...]]:
    return {
        value.name: tuple(dim.dim_value or -1 for dim in value.type.tensor_type.shape.dim)
        for value in values
    }
