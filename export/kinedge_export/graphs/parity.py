"""The check that both exported graphs compute what was trained."""

import numpy as np

from kinedge.errors import KinedgeError
from kinedge.model.file import Model
from kinedge.model.manifest import Manifest
from kinedge.recognition.clip_classifier import run_steps
from kinedge.runtimes.base import Runtime
from kinedge.runtimes.factory import RUNTIME_NAMES, open_runtime
from kinedge_export.array_api import FloatArray

TOLERANCE = 0.01
"""The largest error of a score, and of the embedding relative to its largest value."""


def run_graph(
    runtime: Runtime, manifest: Manifest, joints: FloatArray, visibility_mask: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Return the scores and embeddings of `joints` (people, steps, joints, 3), step by step."""
    steps = run_steps(runtime, manifest.step.inputs["state"][1], joints, visibility_mask)
    scores, embeddings = zip(*(outputs[:2] for outputs in steps), strict=True)
    return np.concatenate(scores, axis=1), np.concatenate(embeddings, axis=1)


def check_parity(
    model: Model,
    joints: FloatArray,
    visibility_mask: FloatArray,
    scores: FloatArray,
    embedding: FloatArray,
) -> None:
    """Raise `KinedgeError` unless every runtime gives the reference `scores` and `embedding`."""
    for runtime_name in RUNTIME_NAMES:
        runtime = open_runtime(runtime_name, model.files)
        actual_scores, actual_embedding = run_graph(
            runtime, model.manifest, joints, visibility_mask
        )
        error = np.max(
            [
                np.abs(actual_scores - scores).max(),
                np.abs(actual_embedding - embedding).max() / np.abs(embedding).max(),
            ]
        )
        if not error <= TOLERANCE:
            raise KinedgeError(
                f"The graph under {runtime_name} differs from the reference by {error:.2g}, over "
                f"the tolerance of {TOLERANCE}, so no model was written. "
                "Install the versions in uv.lock."
            )
