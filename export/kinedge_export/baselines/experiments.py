"""Warchoł and Kapuściński's experiments on UTD-MHAD, and kinedge's recipes on the same split."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import count, product
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from kinedge.errors import KinedgeError
from kinedge_export.baselines import dtw, networks, reference_results
from kinedge_export.baselines.features import (
    SENSOR_RAY,
    ClipFeatures,
    FeatureSet,
    Labels,
    compute_clip_features,
)
from kinedge_export.baselines.knn_voting import VOTING_RULES
from kinedge_export.baselines.triplet_mining import ClipTripletMiner
from kinedge_export.datasets.annotations import LabeledRecording
from kinedge_export.datasets.formats.utd_mhad import ACTIONS
from kinedge_export.datasets.loading import load_dataset
from kinedge_export.evaluation.evaluate import evaluate_model
from kinedge_export.models.ldmlt import learn_metric
from kinedge_export.training.recipes import RECIPES
from kinedge_export.training.train import TrainingOptions, train

_TRAIN_SUBJECTS, _TEST_SUBJECTS = ("1", "3", "5", "7"), ("2", "4", "6", "8")
_LDMLT_CYCLES = 15
_NETWORKS = {
    "BiLSTM": (networks.classify_with_bilstm, networks.BILSTM_EPOCHS),
    "FCN": (networks.classify_with_fcn, networks.FCN_EPOCHS),
}


class ExperimentResult(Struct, frozen=True, omit_defaults=True):
    """A measured and a published accuracy in percent, and the experiment's settings."""

    method: str
    measured: float
    published: float
    features: str | None = None
    convention: str | None = None
    k: int | None = None
    vote: str | None = None
    epochs: int | None = None
    training_seconds: float | None = None
    """CPU time."""
    confusion: dict[str, dict[str, int]] | None = None
    """For each true label, the count of each predicted label."""


class _Ranking(NamedTuple):
    neighbor_labels: Labels
    """For each test clip, the training clips' labels, nearest first."""
    training_seconds: float


class ExperimentRunner:
    """Runs experiments on UTD-MHAD, and caches the LDMLT rankings that several of them share.

    Args:
        directory: The dataset's `.mat` files.
        conventions: The Bone Pair conventions to run each experiment with.
        max_epochs: A limit on the networks' published epoch counts.
    """

    def __init__(self, directory: Path, conventions: Sequence[str], max_epochs: int | None) -> None:
        self._train_clips, self._test_clips = _load_split(directory)
        self._true_labels = [clip.spans[0].label for clip in self._test_clips]
        self._conventions, self._max_epochs = conventions, max_epochs
        self._rankings: dict[tuple[FeatureSet, str], _Ranking] = {}
        self.on_progress: Callable[[str, float], None] = lambda *_: None
        """Called with the current stage and its completed fraction."""

    def run_dtw(self) -> Iterator[ExperimentResult]:
        """Table 1: the nearest neighbor under both DTW distances."""
        for convention, method in product(self._conventions, ("DTW-cb", "DTW-euc")):
            train_set, test_set = self._compute_features(FeatureSet(), convention)
            on_clip = self._start_stage(f"{method}, {convention}", len(test_set.frames))
            predicted = []
            for clip in test_set.frames:
                distances = [
                    dtw.compute_banded_distance(clip, other, method == "DTW-cb")
                    for other in train_set.frames
                ]
                predicted.append(train_set.labels[np.argmin(distances)])
                on_clip()
            yield self._make_table_1_result(method, convention, np.array(predicted))

    def run_ldmlt(self) -> Iterator[ExperimentResult]:
        """Table 1: the nearest neighbor under the learned metric."""
        for convention in self._conventions:
            neighbor_labels, seconds = self._rank_neighbors(FeatureSet(), convention)
            yield self._make_table_1_result("LDMLT", convention, neighbor_labels[:, 0], seconds)

    def run_network(self, method: str) -> Iterator[ExperimentResult]:
        """Table 1: the network `method`, which is `BiLSTM` or `FCN`."""
        classify, epochs = _NETWORKS[method]
        epochs = min(epochs, self._max_epochs or epochs)
        for convention in self._conventions:
            train_set, test_set = self._compute_features(FeatureSet(), convention)
            on_epoch = self._start_stage(f"{method}, {convention}", epochs)
            start = time.process_time()
            predicted = classify(train_set, test_set, epochs, on_epoch)
            seconds = _get_cpu_seconds_since(start)
            yield self._make_table_1_result(method, convention, predicted, seconds, epochs)

    def run_table_2(self) -> Iterator[ExperimentResult]:
        """LDMLT for each feature set, voting rule and neighbor count."""
        for convention, (features, row) in product(
            self._conventions, reference_results.TABLE_2.items()
        ):
            neighbor_labels, seconds = self._rank_neighbors(features, convention)
            for (rule, vote), (k, published) in product(VOTING_RULES.items(), enumerate(row, 1)):
                predicted = np.array([vote(labels) for labels in neighbor_labels[:, :k].tolist()])
                yield ExperimentResult(
                    "LDMLT",
                    self._compute_accuracy(predicted),
                    published,
                    str(features),
                    convention,
                    k=k,
                    vote=rule,
                    training_seconds=seconds,
                )

    def run_confusion(self) -> Iterator[ExperimentResult]:
        """The confusion matrix of LDMLT on the paper's preferred features."""
        features = reference_results.PREFERRED_FEATURES
        for convention in self._conventions:
            predicted = self._rank_neighbors(features, convention).neighbor_labels[:, 0]
            matrix = {label: Counter[str]() for label in self._true_labels}
            for true_label, index in zip(self._true_labels, predicted, strict=True):
                matrix[true_label][ACTIONS[index]] += 1
            yield ExperimentResult(
                "LDMLT",
                self._compute_accuracy(predicted),
                reference_results.TABLE_2[features][0],
                str(features),
                convention,
                k=1,
                confusion={label: dict(counts) for label, counts in matrix.items()},
            )

    def run_recipe(self, name: str) -> Iterator[ExperimentResult]:
        """The recipe `name`, trained as `train` does and scored through the exported graph."""
        start = time.process_time()
        model = train(
            self._train_clips,
            TrainingOptions(name),
            lambda _, fraction: self.on_progress(f"Recipe {name}", fraction),
        ).model
        seconds = _get_cpu_seconds_since(start)
        results = evaluate_model(model, self._test_clips).results
        accuracy = _compute_percentage([result.is_correct for result in results])
        yield ExperimentResult(
            name, accuracy, reference_results.BEST_ACCURACY, training_seconds=seconds
        )

    def _rank_neighbors(self, features: FeatureSet, convention: str) -> _Ranking:
        key = features, convention if features.angles else SENSOR_RAY
        if key not in self._rankings:
            train_set, test_set = self._compute_features(features, convention)
            on_cycle = self._start_stage(f"LDMLT, {features}, {convention}", _LDMLT_CYCLES + 1)
            with threadpool_limits(1):  # on matrices this small, more threads only add overhead
                start = time.process_time()
                metric = learn_metric(ClipTripletMiner(train_set, on_cycle), cycles=_LDMLT_CYCLES)
                seconds = _get_cpu_seconds_since(start)
                distances = dtw.compute_distance_matrix(metric, test_set.frames, train_set.frames)
            order = np.argsort(distances, axis=1, kind="stable")
            self._rankings[key] = _Ranking(train_set.labels[order], seconds)
        return self._rankings[key]

    def _compute_features(
        self, features: FeatureSet, convention: str
    ) -> tuple[ClipFeatures, ClipFeatures]:
        return (
            compute_clip_features(self._train_clips, features, convention),
            compute_clip_features(self._test_clips, features, convention),
        )

    def _make_table_1_result(
        self,
        method: str,
        convention: str,
        predicted: Labels,
        training_seconds: float | None = None,
        epochs: int | None = None,
    ) -> ExperimentResult:
        return ExperimentResult(
            method,
            self._compute_accuracy(predicted),
            reference_results.TABLE_1[method],
            str(FeatureSet()),
            convention,
            epochs=epochs,
            training_seconds=training_seconds,
        )

    def _compute_accuracy(self, predicted: Labels) -> float:
        return _compute_percentage(np.take(ACTIONS, predicted) == self._true_labels)

    def _start_stage(self, stage: str, step_count: int) -> Callable[[], None]:
        """Report `stage` at 0 %, and return the callback that reports each completed step."""
        self.on_progress(stage, 0)
        counter = count(1)
        return lambda: self.on_progress(stage, next(counter) / step_count)


type Experiment = Callable[[ExperimentRunner], Iterator[ExperimentResult]]
PARTS: dict[str, dict[str, Experiment]] = {
    "table1": {
        "dtw": ExperimentRunner.run_dtw,
        "ldmlt": ExperimentRunner.run_ldmlt,
        **{name.lower(): partial(ExperimentRunner.run_network, method=name) for name in _NETWORKS},
    },
    "table2": {"table2": ExperimentRunner.run_table_2},
    "confusion": {"confusion": ExperimentRunner.run_confusion},
    "recipes": {name: partial(ExperimentRunner.run_recipe, name=name) for name in RECIPES},
}


def select_experiments(names: Sequence[str]) -> dict[str, list[Experiment]]:
    """Return the experiments of each part. `names` are those of parts or single experiments."""
    choices = dict.fromkeys([*PARTS, *(name for part in PARTS.values() for name in part)])
    if unknown_names := [name for name in names if name not in choices]:
        raise KinedgeError(
            f"--only: there is no experiment {unknown_names[0]!r}. "
            f"Choose from {', '.join(choices)}."
        )
    selected = {
        part: [run for name, run in experiments.items() if part in names or name in names]
        for part, experiments in PARTS.items()
    }
    return {part: experiments for part, experiments in selected.items() if experiments}


def _load_split(directory: Path) -> tuple[list[LabeledRecording], list[LabeledRecording]]:
    clips = load_dataset([directory])
    for clip in clips:
        if [span.label in ACTIONS for span in clip.spans] != [True]:
            raise KinedgeError(
                f"{clip.path}: is not a UTD-MHAD clip. Give the directory of UTD-MHAD's .mat files."
            )
    train_clips = [clip for clip in clips if clip.subject in _TRAIN_SUBJECTS]
    test_clips = [clip for clip in clips if clip.subject in _TEST_SUBJECTS]
    if not (train_clips and test_clips):
        raise KinedgeError(
            f"{directory}: has {len(train_clips)} training clips (odd subjects) and "
            f"{len(test_clips)} test clips (even subjects). Give the whole of UTD-MHAD."
        )
    return train_clips, test_clips


def _compute_percentage(is_correct: ArrayLike) -> float:
    return round(100 * float(np.asarray(is_correct).mean()), 1)


def _get_cpu_seconds_since(start: float) -> float:
    return round(time.process_time() - start, 1)
