"""The backbone of a graph: joints to descriptors to an embedding of the last few seconds."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from kinedge.skeletons.joints import CORE_JOINTS
from kinedge_export.array_api import Array, concat_features
from kinedge_export.descriptors.imputation import impute_missing_joints
from kinedge_export.descriptors.selection import Selection
from kinedge_export.descriptors.skeleton import Skeleton
from kinedge_export.descriptors.vectors import Vectors
from kinedge_export.models.canonical_skeleton import normalize_bone_lengths
from kinedge_export.models.streaming_state import StreamingState

type Weights = dict[str, Any]
type Encoder = Callable[[Weights, Array, StreamingState], Array]


def compute_features(
    selection: Selection, joints: Array, visibility_mask: Array, state: StreamingState
) -> Array:
    """Return the descriptors of `joints` (people, steps, joints, 3), then `visibility_mask`."""
    skeleton = impute_missing_joints(Skeleton.of(joints, CORE_JOINTS), visibility_mask)
    skeleton = normalize_bone_lengths(skeleton)
    points, count = skeleton.points, len(CORE_JOINTS)
    [delayed] = state.delay_values(concat_features([points.x, points.y, points.z]), [1])
    previous = Vectors(*(delayed[..., axis * count : (axis + 1) * count] for axis in range(3)))
    descriptors = selection.describe(skeleton, Skeleton(previous, CORE_JOINTS))
    return concat_features([descriptors, visibility_mask])


@dataclass(frozen=True)
class Backbone:
    """The selected descriptors, and an encoder with its weights."""

    selection: Selection
    encoder: Encoder
    weights: Weights

    def embed_streams(
        self, joints: Array, visibility_mask: Array, state: StreamingState | None = None
    ) -> Array:
        """Return embeddings (people, steps, width). Without `state`, each stream starts here."""
        state = state or StreamingState()
        features = compute_features(self.selection, joints, visibility_mask, state)
        return self.encoder(self.weights, features, state)

    def run_step(
        self, joints: Array, visibility_mask: Array, reset_mask: Array, state: Array
    ) -> tuple[Array, Array]:
        """Return the embedding and the next state, given the step graph's four inputs."""
        streaming_state = StreamingState(reset_mask, state)
        embedding = self.embed_streams(joints, visibility_mask, streaming_state)
        return embedding, streaming_state.build_next_state()

    def compute_state_size(self) -> int:
        """Return the number of state values per person."""
        state, joints = StreamingState(), np.ones((1, 1, len(CORE_JOINTS), 3), np.float32)
        self.embed_streams(joints, joints[..., 0], state)
        return int(state.build_next_state().shape[1])


def init_dense_layer(input_size: int, output_size: int, rng: np.random.Generator) -> Weights:
    """Return Glorot-uniform weights, the default of the published networks' toolboxes."""
    limit = np.sqrt(6 / (input_size + output_size))
    matrix = rng.uniform(-limit, limit, (input_size, output_size)).astype(np.float32)
    return {"matrix": matrix, "bias": np.zeros(output_size, np.float32)}


def apply_dense_layer(layer: Weights, values: Array) -> Array:
    """Return `values` times the layer's matrix, plus its bias."""
    output: Array = values @ layer["matrix"] + layer["bias"]
    return output
