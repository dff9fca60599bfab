from dataclasses import replace

import msgspec
import numpy as np
import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinedge import KinedgeError
from kinedge.model.file import load_model
from kinedge.runtimes.factory import RUNTIME_NAMES, open_runtime
from kinedge_export.descriptors.selection import Selection
from kinedge_export.graphs.assembly import assemble_graph, extract_backbone, trace_backbone
from kinedge_export.graphs.parity import check_parity, run_graph
from kinedge_export.models import shapelet_encoder, tcn
from kinedge_export.models.backbone import Backbone, compute_features
from kinedge_export.models.streaming_state import StreamingState

CUSTOM_SELECTION = Selection(
    city_block=True, angles=("theta", "phi"), joints=("head", "neck", "left_foot")
)


def make_streams(person_count, step_count, seed=0):
    rng = np.random.default_rng(seed)
    joints = rng.normal(0, 0.4, (person_count, 1, 13, 3)) + rng.normal(
        0, 0.03, (person_count, step_count, 13, 3)
    )
    visibility_mask = rng.random((person_count, step_count, 13)) > 0.1
    return (joints * visibility_mask[..., None]).astype(np.float32), visibility_mask.astype(
        np.float32
    )


def make_backbone(module, selection):
    features = compute_features(selection, *make_streams(20, 30), StreamingState())
    features = features.reshape(-1, features.shape[-1])
    if module is shapelet_encoder:
        return Backbone(
            selection, shapelet_encoder.encode_features, shapelet_encoder.fit_weights(features)
        )
    weights = tcn.init_weights(features, np.random.default_rng(0))
    return Backbone(selection, tcn.encode_features, weights)


BACKBONES = [
    make_backbone(tcn, Selection()),
    make_backbone(shapelet_encoder, Selection()),
    make_backbone(tcn, CUSTOM_SELECTION),
]


@given(st.sampled_from(BACKBONES), st.lists(st.integers(1, 40), min_size=1, max_size=4))
def test_chunked_steps_equal_whole_sequence(backbone, chunks):
    joints, visibility_mask = make_streams(2, sum(chunks))
    state = np.full((2, backbone.compute_state_size()), 7, np.float32)  # `reset_mask` must clear it
    reset_mask, parts = np.ones(2, np.float32), []
    for steps in np.split(np.arange(sum(chunks)), np.cumsum(chunks)[:-1]):
        part, state = backbone.run_step(
            joints[:, steps], visibility_mask[:, steps], reset_mask, state
        )
        reset_mask, parts = 0 * reset_mask, [*parts, part]
    np.testing.assert_allclose(
        np.concatenate(parts, axis=1), backbone.embed_streams(joints, visibility_mask), atol=2e-3
    )


@pytest.mark.parametrize("runtime", RUNTIME_NAMES)
@pytest.mark.parametrize("backbone", BACKBONES)
def test_exported_graph_equals_reference(backbone, runtime):
    graph, files = assemble_graph(
        trace_backbone(backbone.run_step, backbone.compute_state_size()),
        lambda embedding: embedding[..., :18],
    )
    onnx.checker.check_model(onnx.load_from_string(files["step.onnx"]), full_check=True)
    manifest = load_model("starter").manifest
    manifest = msgspec.structs.replace(manifest, graphs={"step": graph})
    joints, visibility_mask = make_streams(4, 80)
    _, embedding = run_graph(open_runtime(runtime, files), manifest, joints, visibility_mask)
    np.testing.assert_allclose(
        embedding, backbone.embed_streams(joints, visibility_mask), atol=5e-3
    )


@pytest.mark.parametrize("runtime", RUNTIME_NAMES)
def test_coincident_joints_give_finite_scores(runtime):
    model, joints = load_model("starter"), np.ones((1, 5, 13, 3), np.float32)
    scores, _ = run_graph(
        open_runtime(runtime, model.files), model.manifest, joints, joints[..., 0]
    )
    assert (scores >= 0).all()
    assert (scores.sum(axis=-1) <= 1).all()


@pytest.mark.parametrize(
    ("filename", "runtime"), [("step.tflite", "litert"), ("step.onnx", "onnxruntime")]
)
def test_parity_check_rejects_different_graph(filename, runtime):
    model, inputs = load_model("starter"), make_streams(2, 10)
    reference = run_graph(open_runtime("litert", model.files), model.manifest, *inputs)
    check_parity(model, *inputs, *reference)
    _, wrong_files = assemble_graph(
        extract_backbone(model.files["step.onnx"]), lambda embedding: embedding[..., :18]
    )
    with pytest.raises(KinedgeError, match=f"under {runtime} differs"):
        check_parity(
            replace(model, files={**model.files, filename: wrong_files[filename]}),
            *inputs,
            *reference,
        )
