"""The input of Warchoł and Kapuściński's classifiers: descriptors of every raw UTD-MHAD frame."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kinedge.errors import KinedgeError
from kinedge_export.array_api import FloatArray, as_float32, concat_features
from kinedge_export.datasets.annotations import LabeledRecording
from kinedge_export.datasets.formats.utd_mhad import ACTIONS
from kinedge_export.descriptors.bone_pair import ANGLES, bone_pair_descriptor
from kinedge_export.descriptors.distance import distance_descriptor
from kinedge_export.descriptors.skeleton import ALL_BONES, Skeleton

type Labels = NDArray[np.intp]
"""Indices into `ACTIONS`."""

SENSOR_RAY, TRUE_BONE = CONVENTIONS = ("sensor-ray", "true-bone")


class FeatureSet(NamedTuple):
    distance: bool = True
    """Whether it includes the Distance Descriptor."""
    angles: tuple[str, ...] = ANGLES
    """The Bone Pair Descriptor's angles."""

    def __str__(self) -> str:
        bone_pair = f"BPD({','.join(self.angles)})" if self.angles != ANGLES else "BPD"
        return "+".join(["DD"] * self.distance + [bone_pair] * bool(self.angles))


class ClipFeatures(NamedTuple):
    frames: Sequence[FloatArray]
    """One array per clip, shaped (frames, features)."""
    labels: Labels


def compute_clip_features(
    clips: Sequence[LabeledRecording], features: FeatureSet, convention: str
) -> ClipFeatures:
    """Return `features` for every frame of `clips`, in one of the Bone Pair `CONVENTIONS`."""
    for clip in clips:
        if not np.isfinite(clip.recording.poses).all():
            raise KinedgeError(f"{clip.path}: lacks joints that UTD-MHAD has. Download it again.")
    skeleton = Skeleton.of(np.concatenate([clip.recording.poses for clip in clips], dtype=float))
    parts = [distance_descriptor(skeleton)] if features.distance else []
    if features.angles:
        rays = convention == SENSOR_RAY
        parts.append(bone_pair_descriptor(skeleton, ALL_BONES, features.angles, sensor_rays=rays))
    clip_ends = np.cumsum([len(clip.recording.poses) for clip in clips])
    return ClipFeatures(
        np.split(as_float32(concat_features(parts)), clip_ends[:-1]),
        np.array([ACTIONS.index(clip.spans[0].label) for clip in clips]),
    )
