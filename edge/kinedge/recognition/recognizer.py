"""The public recognition API."""

import os
from collections.abc import Collection, Iterable

import numpy as np

from kinedge.errors import KinedgeError
from kinedge.model.file import STARTER_MODEL, Model, load_model
from kinedge.model.manifest import GraphSignature
from kinedge.recognition.arming import ArmingConfig
from kinedge.recognition.clip_classifier import classify_clips, prepare_clip
from kinedge.recognition.corrections import NO_CORRECTIONS, CorrectionSet
from kinedge.recognition.events import (
    Activity,
    ClipPrediction,
    Event,
    NearMiss,
    PersonState,
    Position,
)
from kinedge.recognition.inference import StreamingInference
from kinedge.recognition.occlusion import OcclusionMonitor
from kinedge.recognition.sensitivity import DEFAULT_SENSITIVITY, Sensitivity, compute_thresholds
from kinedge.recognition.spotter import Spotter
from kinedge.runtimes.base import Runtime
from kinedge.runtimes.factory import open_runtime
from kinedge.skeletons.frames import Frame, PersonId


class Recognizer:
    """Turns frames into events, for any number of people. Use one per camera and thread.

    Args:
        model: A `.kinedge` file, `"starter"` or a loaded model.
        runtime: `"litert"` or `"onnxruntime"`.
        sensitivity: From 0 to 1, overall or by label, where `"*"` stands for the other labels.
        disabled_labels: Labels that are never reported.
        arming: Makes some actions fire only after a person's arming gesture.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] | Model = STARTER_MODEL,
        *,
        runtime: str = "litert",
        sensitivity: Sensitivity = DEFAULT_SENSITIVITY,
        disabled_labels: Collection[str] = (),
        arming: ArmingConfig | None = None,
    ) -> None:
        self.model = model if isinstance(model, Model) else load_model(model)
        manifest = self.model.manifest
        self.labels = manifest.labels
        self.thresholds = compute_thresholds(manifest, sensitivity)
        try:
            self.runtime = open_runtime(runtime, self.model.files)
            _check_graph_signature(self.runtime, manifest.step)
        except (ValueError, RuntimeError, IndexError) as error:
            raise KinedgeError(
                f"{self.model.name}: {runtime} can't load its graph ({error}). Train it again."
            ) from error
        self._inference = StreamingInference(manifest, self.runtime)
        self._spotter = Spotter(
            manifest,
            self.thresholds,
            disabled_labels=disabled_labels,
            arming=arming,
            tracks_near_misses=True,
        )
        self._occlusion_monitor = OcclusionMonitor(
            manifest.step.joints, self._spotter.get_last_pose
        )
        self.action_labels = tuple(
            label for label in self.labels if label not in {*manifest.lasting, *disabled_labels}
        )
        """The labels that can give events."""
        self.corrections: CorrectionSet = NO_CORRECTIONS
        """Marked motions that overrule the model. It may be replaced between frames."""

    @property
    def near_misses(self) -> tuple[NearMiss, ...]:
        """The score peaks that the latest `push` or `finish` decided to give no event."""
        return self._spotter.near_misses

    def push(self, frame: Frame) -> list[Event]:
        """Return the events that `frame` decides.

        A repeated time is dropped, and an earlier time restarts recognition.
        """
        events = self._spotter.push(self._inference.push(frame), self.corrections)
        self._occlusion_monitor.push(frame)
        return events

    def finish(self) -> list[Event]:
        """Return the events still pending at the end of a recording. Another may follow."""
        self._occlusion_monitor.reset()
        return self._spotter.push(self._inference.finish(), self.corrections)

    def classify(self, frames: Iterable[Frame]) -> ClipPrediction:
        """Return the nearest class of a clip that holds one action."""
        manifest = self.model.manifest
        clips = [prepare_clip(frames, manifest)]
        return next(classify_clips(clips, manifest, self.runtime, self.thresholds))

    def positions(self) -> dict[PersonId, Position]:
        """Return each present person's position, in meters."""
        return {
            person: spotter.compute_position(spotter.poses[-1])
            for person, spotter in self._spotter.people.items()
        }

    def activities(self) -> list[Activity]:
        """Return each person's current activity. The list is empty if the model has none."""
        return self._spotter.get_activities()

    def scores(self) -> dict[PersonId, dict[str, float]]:
        """Return each person's latest raw score for each label."""
        return {
            person: dict(zip(self.labels, spotter.raw_scores, strict=True))
            for person, spotter in self._spotter.people.items()
        }

    def get_person_states(self) -> tuple[PersonState, ...]:
        """Return an immutable snapshot of everyone present."""
        return self._spotter.get_person_states()

    def get_occluded_people(self) -> tuple[PersonId, ...]:
        """Return who has been in view for 2 s with too few joints seen to recognize actions."""
        return self._occlusion_monitor.occluded_people


def _check_graph_signature(runtime: Runtime, graph: GraphSignature) -> None:
    """Run one step, so that a mismatch with the manifest fails at load time."""
    outputs = runtime([np.ones((1, *shape[1:]), np.float32) for shape in graph.inputs.values()])
    shapes = [(-1, *output.shape[1:]) for output in outputs]
    if shapes != (expected_shapes := list(graph.outputs.values())):
        raise ValueError(f"its output shapes {shapes} differ from the manifest's {expected_shapes}")
