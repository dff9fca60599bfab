"""Sets each threshold by the false-event rate on background that training did not see.

Scores come from the exported graph, and events from the device's own spotter.
"""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from kinedge.model.file import Model
from kinedge.model.manifest import Manifest
from kinedge.recognition.inference import StepOutput
from kinedge.recognition.spotter import Spotter
from kinedge.runtimes.factory import open_runtime
from kinedge.skeletons.frames import Floats
from kinedge.skeletons.resampling import ResampledPose, to_microseconds
from kinedge_export.array_api import as_float32
from kinedge_export.augmentation.background_source import WINDOW_SECONDS, BackgroundSource
from kinedge_export.augmentation.batch_generator import BatchGenerator
from kinedge_export.augmentation.config import AugmentationConfig
from kinedge_export.augmentation.motion_sequence import convert_to_joints, to_steps
from kinedge_export.augmentation.sample_pool import SamplePool
from kinedge_export.augmentation.targets import compute_allowed_classes
from kinedge_export.graphs.parity import run_graph
from kinedge_export.training.config import CalibrationConfig

_STREAM_SECONDS = 20.0
_STREAMS_PER_BATCH = 60
_SECONDS_PER_HOUR = 3600
_MAX_MIRROR_COUNT, _MIRROR_PADDING_STEPS = 300, to_steps(1)


class ScoredStream(NamedTuple):
    """One stream of background, and the graph's response."""

    joints: Floats
    visibility_mask: Floats
    scores: Floats
    allowed_classes: NDArray[np.bool_]
    """Shape (steps, classes). A label is allowed where the background is an instance of it."""


@dataclass(frozen=True)
class Calibration:
    """By action label: its threshold, and its events at that threshold in `hours` of background."""

    thresholds: dict[str, float]
    false_event_counts: dict[str, int]
    instance_counts: dict[str, int]
    """Events on motion that matches the label's examples. They don't raise its threshold."""
    hours: float

    def apply_thresholds(self, model: Model) -> Model:
        """Return `model` with these thresholds."""
        thresholds = model.manifest.thresholds | self.thresholds
        return replace(
            model, manifest=msgspec.structs.replace(model.manifest, thresholds=thresholds)
        )


def score_background(
    model: Model,
    pool: SamplePool,
    source: BackgroundSource,
    hours: float,
    config: AugmentationConfig,
    rng: np.random.Generator,
) -> list[ScoredStream]:
    """Return `hours` of new background from `source`, with tracker faults, scored by `model`."""
    negatives = replace(
        config.negatives,
        background_count=round(hours * _SECONDS_PER_HOUR / WINDOW_SECONDS),
        synthetic_gesture_fraction=0,  # deliberate gestures are not daily life
    )
    scenes = replace(
        config.scenes,
        example_weight=0,
        recording_weight=0,
        hard_negative_weight=0,
        user_background_weight=0,
    )
    config = replace(config, negatives=negatives, scenes=scenes)
    generator = BatchGenerator(pool.replace_background(source, config, rng), config, rng)
    runtime, streams = open_runtime("litert", model.files), list[ScoredStream]()
    while len(streams) * _STREAM_SECONDS < hours * _SECONDS_PER_HOUR:
        batch = generator.generate_batch(_STREAMS_PER_BATCH, to_steps(_STREAM_SECONDS))
        scores, _ = run_graph(runtime, model.manifest, batch.joints, batch.visibility_mask)
        columns = batch.joints, batch.visibility_mask, as_float32(scores), batch.allowed_classes
        streams += map(ScoredStream, *columns, strict=True)
    return streams


def score_mirror_images(model: Model, pool: SamplePool) -> list[ScoredStream]:
    """Return the mirrored examples of one-sided labels, scored by `model`.

    Each allows its own label, and any label that it matches, as a left swipe's may a right swipe.
    """
    classes = pool.examples.keys() - pool.mirrored_classes - pool.labels.activity_classes
    examples = [example for index in sorted(classes) for example in pool.examples[index]]
    examples = examples[:: 1 + len(examples) // _MAX_MIRROR_COUNT]
    motions = [example.crop_action(_MIRROR_PADDING_STEPS).mirror() for example in examples]
    if pool.similarity_mask:
        pool.similarity_mask.mask_matches(motions)
    runtime, streams = open_runtime("litert", model.files), []
    for example, motion in zip(examples, motions, strict=True):
        joints = convert_to_joints(motion.vectors[None], np.zeros(1))
        scores, _ = run_graph(runtime, model.manifest, joints, motion.visibility_mask[None])
        allowed = compute_allowed_classes(motion, pool.labels.background_class + 1, ())
        allowed[:, example.segment.class_index] = True
        streams.append(
            ScoredStream(joints[0], motion.visibility_mask, as_float32(scores[0]), allowed)
        )
    return streams


def calibrate_thresholds(
    streams: Sequence[ScoredStream],
    manifest: Manifest,
    labels: Collection[str],
    config: CalibrationConfig,
    mirror_images: Sequence[ScoredStream] = (),
) -> Calibration:
    """Return, for each action in `labels`, the lowest threshold within the false-event budget.

    The budget applies to the background `streams`, and another to `mirror_images`. A label that
    exceeds either at every candidate gets the highest one.
    """
    hours = sum(len(stream.scores) for stream in streams) / manifest.rate / _SECONDS_PER_HOUR
    actions = [label for label in labels if label not in manifest.lasting]
    max_false_count = config.false_events_per_hour * hours
    max_mirror_count = config.mirror_error_fraction * len(mirror_images)
    thresholds = dict.fromkeys(actions, config.thresholds[-1])
    for threshold in reversed(config.thresholds[:-1]):
        candidates = manifest.thresholds | dict.fromkeys(actions, threshold)
        false_counts, _ = _count_events(streams, manifest, candidates)
        mirror_counts, _ = _count_events(mirror_images, manifest, candidates)
        for label in actions:
            if false_counts[label] <= max_false_count and mirror_counts[label] <= max_mirror_count:
                thresholds[label] = threshold
    false_counts, instance_counts = _count_events(
        streams, manifest, manifest.thresholds | thresholds
    )
    return Calibration(
        thresholds,
        {label: false_counts[label] for label in actions},
        {label: instance_counts[label] for label in actions},
        hours,
    )


def _count_events(
    streams: Sequence[ScoredStream], manifest: Manifest, thresholds: Mapping[str, float]
) -> tuple[Counter[str], Counter[str]]:
    """Return the false events and the events on real instances, by label."""
    false_counts, instance_counts = Counter[str](), Counter[str]()
    limits = [
        np.inf if label in manifest.lasting else thresholds[label] for label in manifest.labels
    ]
    for stream in streams:
        if (stream.scores < limits).all():
            continue
        for event in Spotter(manifest, thresholds).push(_convert_to_steps(stream, manifest.rate)):
            step, class_index = round(event.end * manifest.rate), manifest.labels.index(event.label)
            is_instance = stream.allowed_classes[step, class_index]
            (instance_counts if is_instance else false_counts)[event.label] += 1
    return false_counts, instance_counts


def _convert_to_steps(stream: ScoredStream, rate_hz: int) -> list[StepOutput]:
    rows = zip(stream.joints, stream.visibility_mask, stream.scores.tolist(), strict=True)
    return [
        StepOutput(0, step / rate_hz, ResampledPose(to_microseconds(step / rate_hz), *pose), scores)
        for step, (*pose, scores) in enumerate(rows)
    ]
