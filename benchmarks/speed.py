"""The CPU time of a frame, beside that of its peers' decisions, in one run on one core.

    taskset -c 0 python benchmarks/speed.py UTD_MHAD_DIRECTORY MODEL

MODEL is trained on subjects 1,3,5,7. The peers come with `uv sync --group peers`. They are given
precomputed descriptors, while kinedge's time includes computing them.
"""

import sys
import time
import warnings
from collections.abc import Callable, Sequence
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from aeon.classification.convolution_based import MiniRocketClassifier
from dtaidistance import dtw_ndim
from msgspec.structs import replace
from numpy.typing import NDArray

from kinedge import Frame, Recognizer
from kinedge.labels import BACKGROUND_LABEL
from kinedge.model.file import Model, load_model
from kinedge.recognition import motion_matching
from kinedge.recognition.corrections import Correction, CorrectionSet
from kinedge.recognition.posture_monitor import PostureMonitor
from kinedge.skeletons.joints import CORE_JOINTS
from kinedge.skeletons.motion import find_motion_bounds, interpolate_steps
from kinedge.skeletons.resampling import split_track_segments
from kinedge_export.datasets.annotations import LabeledRecording
from kinedge_export.datasets.loading import load_dataset
from kinedge_export.descriptors.bone_pair import bone_pair_descriptor
from kinedge_export.descriptors.distance import distance_descriptor
from kinedge_export.descriptors.skeleton import Skeleton
from kinedge_export.graphs.assembly import assemble_graph, extract_backbone
from kinedge_export.models.embedding_bank import EmbeddingBank, decode_bank
from kinedge_export.models.prototype_head import HeadConfig, fit_prototypes

_ROUND_COUNT = 9
_GRAPH_CALL_COUNT = 2000
_CORRECTION_COUNT = 100
_PEER_NAME = "MiniRocket, one decision"

type Clips = Sequence[LabeledRecording]


class Job(NamedTuple):
    run: Callable[[], object]
    item_count: int
    """How many decisions or frames one run holds."""


def compute_descriptors(clip: LabeledRecording) -> NDArray[np.float64]:
    skeleton = Skeleton.of(clip.recording.poses)
    return np.hstack([distance_descriptor(skeleton), bone_pair_descriptor(skeleton)]).astype(float)


def make_minirocket_job(train_clips: Clips, test_clips: Clips) -> Job:
    def resize_series(clips: Clips) -> NDArray[np.float64]:
        return np.array(
            [
                interpolate_steps(series, np.linspace(0, len(series) - 1, 64)).T
                for series in map(compute_descriptors, clips)
            ]
        )

    labels = np.array([clip.spans[0].label for clip in train_clips])
    classifier = MiniRocketClassifier(random_state=0).fit(resize_series(train_clips), labels)
    queries = resize_series(test_clips[::10])
    return Job(lambda: [classifier.predict(query[None]) for query in queries], len(queries))


def make_dtw_job(train_clips: Clips, test_clips: Clips) -> Job:
    references = [*map(compute_descriptors, train_clips)]
    queries = [*map(compute_descriptors, test_clips[::60])]

    def find_nearest_distances() -> list[float]:
        return [
            min(dtw_ndim.distance_fast(query, reference, window=5) for reference in references)
            for query in queries
        ]

    return Job(find_nearest_distances, len(queries))


def make_frames(clips: Clips, rate_hz: int, person_count: int = 1) -> list[Frame]:
    """Concatenate 30 Hz clips at `rate_hz`, so that there is an action every two seconds."""
    poses = [pose for clip in clips[::5] for pose in clip.recording.poses[:: 30 // rate_hz]]
    streams = [islice(cycle(poses), 211 * person, None) for person in range(person_count)]
    return [
        Frame(step / rate_hz, dict(enumerate(map(next, streams)))) for step in range(len(poses))
    ]


def make_push_job(
    model: Model, clips: Clips, person_count: int = 1, runtime: str = "litert", rate_hz: int = 15
) -> Job:
    """At 15 Hz, every frame runs the graph."""
    frames = make_frames(clips, rate_hz, person_count)
    recognizer = Recognizer(model, runtime=runtime)
    return Job(lambda: [recognizer.push(frame) for frame in frames], len(frames))


def make_corrections(clips: Clips) -> CorrectionSet:
    """Mark clips alternately as wrong and as missed. Every action then has similar corrections."""
    corrections = []
    for index, clip in enumerate(clips[:: len(clips) // _CORRECTION_COUNT][:_CORRECTION_COUNT]):
        [(_, poses)] = split_track_segments(clip.recording, motion_matching.RATE_HZ, CORE_JOINTS)
        joints = np.array([pose.joints for pose in poses])
        _, end_index = find_motion_bounds(joints, motion_matching.RATE_HZ)
        template, is_missed = motion_matching.build_template(poses, end_index), index % 2 == 1
        label = clip.spans[0].label if is_missed else BACKGROUND_LABEL
        corrections.append(Correction(template, label, is_missed))
    return CorrectionSet(corrections)


def make_full_push_job(model: Model, train_clips: Clips, test_clips: Clips) -> Job:
    frames = make_frames(test_clips, model.manifest.rate)
    recognizer, monitor = Recognizer(model), PostureMonitor()
    recognizer.corrections = make_corrections(train_clips)
    return Job(
        lambda: [(recognizer.push(frame), monitor.push(frame)) for frame in frames], len(frames)
    )


def make_graph_job(model: Model) -> Job:
    runtime = Recognizer(model).runtime
    inputs = [np.ones((1, *shape[1:]), np.float32) for shape in model.manifest.step.inputs.values()]
    return Job(lambda: [runtime(inputs)[0] for _ in range(_GRAPH_CALL_COUNT)], _GRAPH_CALL_COUNT)


def resize_head(model: Model, label_count: int) -> Model:
    """Return the model with a head for `label_count` labels, by merging or splitting its own."""
    bank, manifest = decode_bank(model.files), model.manifest
    old_count = len(manifest.labels)
    split_count = -(-label_count // old_count)
    classes = (
        bank.classes + old_count * (np.arange(len(bank.classes)) % split_count)
    ) % label_count
    bank = EmbeddingBank.from_rows(
        bank.embeddings, np.where(bank.classes == old_count, label_count, classes)
    )
    head = fit_prototypes(bank, label_count, HeadConfig(), np.random.default_rng(0))
    graph, files = assemble_graph(extract_backbone(model.files["step.onnx"]), head)
    labels = tuple(map(str, range(label_count)))
    manifest = replace(
        manifest,
        labels=labels,
        thresholds=dict.fromkeys(labels, 0.6 / split_count),
        durations=dict.fromkeys(labels, 1.0),
        graphs={"step": graph},
    )
    return Model(manifest, files)


def measure_microseconds(jobs: dict[str, Job]) -> dict[str, float]:
    """Return each job's median CPU time per item, over interleaved rounds."""
    samples: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(_ROUND_COUNT):
        for name, job in jobs.items():
            started_at = time.process_time()
            job.run()
            samples[name].append(1e6 * (time.process_time() - started_at) / job.item_count)
    return {name: float(np.median(times)) for name, times in samples.items()}


def main(dataset_path: Path, model: Model) -> None:
    train_clips, test_clips = (load_dataset([dataset_path], ids) for ids in ("1357", "2468"))
    jobs = {
        _PEER_NAME: make_minirocket_job(train_clips, test_clips),
        "DTW 1-NN, one decision": make_dtw_job(train_clips, test_clips),
        "The graph call alone": make_graph_job(model),
        "`Recognizer.push`, one person": make_push_job(model, test_clips),
        "`push`, postures, falls and 100 corrections": make_full_push_job(
            model, train_clips, test_clips
        ),
        "`push`, 30 Hz frames": make_push_job(model, test_clips, rate_hz=30),
        "`push`, six people": make_push_job(model, test_clips, person_count=6),
        "`push`, 5 labels": make_push_job(resize_head(model, 5), test_clips),
        "`push`, 200 labels": make_push_job(resize_head(model, 200), test_clips),
        "`push`, ONNX Runtime": make_push_job(model, test_clips, runtime="onnxruntime"),
    }
    costs = measure_microseconds(jobs)
    print("| Work | µs | MiniRocket's time divided by it |\n|---|---|---|")
    for name, cost in costs.items():
        print(f"| {name} | {cost:,.0f} | {costs[_PEER_NAME] / cost:.1f} |")


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "Data seen by instance")  # some ranks never change in a clip
    main(Path(sys.argv[1]), load_model(sys.argv[2]))
