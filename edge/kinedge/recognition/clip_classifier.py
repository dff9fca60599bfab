"""Classifies a whole clip with the step graph that spots actions live."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import batched
from typing import NamedTuple

import numpy as np

from kinedge.errors import KinedgeError
from kinedge.model.manifest import Manifest
from kinedge.recognition.events import ClipPrediction
from kinedge.recognition.inference import FINAL_HOLD_SECONDS
from kinedge.runtimes.base import BULK_BATCH_SIZE, Runtime, Tensors
from kinedge.skeletons.frames import Floats, Frame
from kinedge.skeletons.motion import find_motion_bounds, interpolate_steps
from kinedge.skeletons.resampling import MIN_VISIBLE_JOINTS, split_track_segments

_PLAYBACK_SPEEDS = np.array([1.0, 0.8, 1.25])
_PROGRESS_EXPONENT = 4
_CLIPS_PER_BATCH = BULK_BATCH_SIZE // len(_PLAYBACK_SPEEDS)
_CLIPS_PER_CHUNK = 256  # how many clips are held in memory to be sorted by length


class PreparedClip(NamedTuple):
    """One person's resampled poses, and the bounds of their motion."""

    joints: Floats
    visibility_mask: Floats
    start: int
    end: int
    """The indices of the motion's first and last steps."""
    step_count: int
    """How many steps the slowest playback needs."""


def run_steps(
    runtime: Runtime, state_size: int, joints: Floats, visibility_mask: Floats
) -> Iterator[Tensors]:
    """Yield the graph's outputs at each step of `joints`, shaped (streams, steps, joints, 3)."""
    state: Floats = np.zeros((len(joints), state_size), np.float32)
    reset_mask = np.ones(len(joints), np.float32)
    for step in range(joints.shape[1]):
        window = np.s_[:, step : step + 1]
        outputs = runtime(
            (joints[window].copy(), visibility_mask[window].copy(), reset_mask, state)
        )
        state, reset_mask = outputs[2], np.zeros_like(reset_mask)
        yield outputs


def prepare_clip(frames: Iterable[Frame], manifest: Manifest) -> PreparedClip:
    """Resample the longest track segment in `frames`, and find its motion."""
    segments = split_track_segments(
        frames, manifest.rate, manifest.step.joints, manifest.corrects_faults
    )
    if not segments:
        raise KinedgeError(
            f"nobody is seen in it. A person needs {MIN_VISIBLE_JOINTS} visible joints, "
            "including the shoulders."
        )
    poses = max((poses for _, poses in segments), key=len)
    joints = np.array([pose.joints for pose in poses])
    start, end = find_motion_bounds(joints, manifest.rate)
    step_count = round(end / _PLAYBACK_SPEEDS.min() + 2 * FINAL_HOLD_SECONDS * manifest.rate)
    visibility_mask = np.array([pose.visibility_mask for pose in poses])
    return PreparedClip(joints, visibility_mask, start, end, step_count)


def classify_clips(
    clips: Iterable[PreparedClip],
    manifest: Manifest,
    runtime: Runtime,
    thresholds: Mapping[str, float],
) -> Iterator[ClipPrediction]:
    """Yield a prediction for each of `clips`, in order. Clips of similar length share a batch."""
    for chunk in batched(clips, _CLIPS_PER_CHUNK, strict=False):
        predictions = {}
        order = sorted(range(len(chunk)), key=lambda index: chunk[index].step_count)
        for indices in batched(order, _CLIPS_PER_BATCH, strict=False):
            batch = [chunk[index] for index in indices]
            for index, scores in zip(indices, _score_batch(batch, manifest, runtime), strict=True):
                predictions[index] = _predict_label(chunk[index], scores, manifest, thresholds)
        yield from (predictions[index] for index in range(len(chunk)))


def _score_batch(clips: Sequence[PreparedClip], manifest: Manifest, runtime: Runtime) -> Floats:
    """Play each clip at each speed. Returns scores shaped (clips, speeds, steps, labels)."""
    source_steps = _compute_source_steps(max(clip.step_count for clip in clips))
    joints = np.array([interpolate_steps(clip.joints, source_steps.ravel()) for clip in clips])
    masks = np.array(
        [interpolate_steps(clip.visibility_mask, source_steps.ravel()) for clip in clips]
    )
    shape = -1, source_steps.shape[1], len(manifest.step.joints)
    state_size = manifest.step.inputs["state"][1]
    outputs = run_steps(
        runtime, state_size, joints.reshape(*shape, 3), np.floor(masks).reshape(shape)
    )
    scores: Floats = np.concatenate([scores for scores, _, _ in outputs], axis=1)
    return scores.reshape(len(clips), *source_steps.shape, -1)


def _compute_source_steps(step_count: int) -> Floats:
    """Return the fractional index into a clip at each speed and step."""
    return np.outer(_PLAYBACK_SPEEDS, np.arange(step_count)).astype(np.float32)


def _predict_label(
    clip: PreparedClip, scores: Floats, manifest: Manifest, thresholds: Mapping[str, float]
) -> ClipPrediction:
    scores, source_steps = scores[:, : clip.step_count], _compute_source_steps(clip.step_count)
    # An action that completes early is part of a longer one, as the throw is in a tennis serve.
    progress = np.clip((source_steps - clip.start) / max(clip.end - clip.start, 1), 0, 1)
    evidence = (scores * progress[..., None] ** _PROGRESS_EXPONENT).max(axis=1)
    if manifest.lasting:
        # An activity must fill the clip: a step or two after an action is not `walk`.
        mean_scores = scores.mean(axis=1, where=source_steps[..., None] < len(clip.joints))
        is_activity = [label in manifest.lasting for label in manifest.labels]
        evidence = np.where(is_activity, mean_scores, evidence)
    label_index = int(np.log(evidence + 1e-30).sum(axis=0).argmax())
    label, score = manifest.labels[label_index], float(scores[0, :, label_index].max())
    return ClipPrediction(label, round(score, 3), score >= thresholds[label])
