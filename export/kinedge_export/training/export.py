"""Turns what was learned into a model whose two graphs have been checked against it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import onnx

from kinedge.model.file import Model
from kinedge.model.manifest import GraphSignature, Manifest
from kinedge.skeletons.resampling import DEFAULT_RATE_HZ
from kinedge_export.array_api import Array, as_float32
from kinedge_export.augmentation.batch_generator import BatchGenerator
from kinedge_export.datasets.sequences import PoseSequence
from kinedge_export.graphs.assembly import assemble_graph
from kinedge_export.graphs.parity import check_parity
from kinedge_export.models.embedding_bank import EmbeddingBank
from kinedge_export.training.hard_negative_mining import Embedder

MAX_LABEL_COUNT = 500
_PARITY_STREAM_COUNT, _PARITY_STEP_COUNT = 7, 100


class ModelParts(NamedTuple):
    """What a recipe or `teach` produces."""

    backbone_graph: onnx.ModelProto
    embed: Embedder
    """The reference for `backbone_graph`."""
    head: Callable[[Array], Array]
    bank: EmbeddingBank | None
    """Without one, the model can't be taught."""
    descriptors: tuple[str, ...] = ()


def export_model(
    parts: ModelParts,
    create_manifest: Callable[[GraphSignature], Manifest],
    generator: BatchGenerator,
) -> Model:
    """Return the model, after checking both graphs on streams from `generator`."""
    signature, files = assemble_graph(parts.backbone_graph, parts.head)
    bank_files = parts.bank.encode_files() if parts.bank else {}
    model = Model(create_manifest(signature), files | bank_files)
    batch = generator.generate_batch(_PARITY_STREAM_COUNT, _PARITY_STEP_COUNT)
    embedding = as_float32(parts.embed(batch.joints, batch.visibility_mask))
    scores = as_float32(parts.head(embedding))
    check_parity(model, batch.joints, batch.visibility_mask, scores, embedding)
    return model


def compute_median_durations(sequences: Sequence[PoseSequence]) -> dict[str, float]:
    """Return each label's median duration, in seconds."""
    durations: dict[str, list[float]] = {}
    for sequence in sequences:
        for label, start, end, _ in sequence.annotations:
            durations.setdefault(label, []).append(max(end - start, 1) / DEFAULT_RATE_HZ)
    return {label: round(float(np.median(values)), 2) for label, values in durations.items()}
