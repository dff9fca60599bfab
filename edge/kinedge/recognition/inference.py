"""Frames to scores: resamples each person, and steps the graph for all of them in one batch."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from kinedge.model.manifest import Manifest
from kinedge.runtimes.base import Runtime
from kinedge.skeletons.frames import Floats, Frame, PersonId
from kinedge.skeletons.resampling import Departure, FrameResampler, ResampledPose

FINAL_HOLD_SECONDS = 0.5
"""How long the last pose of a recording is held, so that an action in progress completes."""
_RESET, _NO_RESET = np.ones(1, np.float32), np.zeros(1, np.float32)


class StepOutput(NamedTuple):
    """The graph's result for one step of one person, or that person's departure."""

    person: PersonId
    t: float
    """The time of the frame that completed this step, in seconds."""
    pose: ResampledPose
    scores: list[float] | None
    """A score for each label, or None if the person has left."""


class StreamingInference:
    """Holds the graph's recurrent state for each present person."""

    def __init__(self, manifest: Manifest, runtime: Runtime) -> None:
        self._runtime = runtime
        self._resampler = FrameResampler(
            manifest.rate, manifest.step.joints, manifest.corrects_faults
        )
        self._final_step_count = round(FINAL_HOLD_SECONDS * manifest.rate)
        self._initial_state: Floats = np.zeros((1, manifest.step.inputs["state"][1]), np.float32)
        self._states: dict[PersonId, Floats] = {}

    def push(self, frame: Frame) -> list[StepOutput]:
        """Return the departures and steps that `frame` completes, each person's in time order."""
        departures, pending = self._resampler.push(frame)
        outputs = [self._remove_person(departure) for departure in departures] if departures else []
        while pending:
            if len(pending) == 1:
                [(person, poses)] = pending.items()
                for pose in poses:
                    outputs.append(self._run_single_step(frame.t, person, pose))
                break
            batch = {person: poses.pop(0) for person, poses in pending.items()}
            outputs += self._run_batch_step(frame.t, batch)
            pending = {person: poses for person, poses in pending.items() if poses}
        return outputs

    def finish(self) -> list[StepOutput]:
        """End the stream: hold each person's last pose, then remove them."""
        outputs = []
        for departure in self._resampler.finish():
            for _ in range(self._final_step_count):
                outputs.append(
                    self._run_single_step(departure.t, departure.person, departure.last_pose)
                )
            outputs.append(self._remove_person(departure))
        return outputs

    def _remove_person(self, departure: Departure) -> StepOutput:
        self._states.pop(departure.person, None)
        return StepOutput(departure.person, departure.t, departure.last_pose, None)

    def _run_single_step(self, t: float, person: PersonId, pose: ResampledPose) -> StepOutput:
        """The common case, with views where a batch needs copies."""
        state = self._states.get(person, self._initial_state)
        reset_mask = _RESET if state is self._initial_state else _NO_RESET
        scores, _, self._states[person] = self._runtime(
            (pose.joints[None, None], pose.visibility_mask[None, None], reset_mask, state)
        )
        return StepOutput(person, t, pose, scores.tolist()[0][0])

    def _run_batch_step(
        self, t: float, batch: Mapping[PersonId, ResampledPose]
    ) -> list[StepOutput]:
        scores, _, states = self._runtime(
            (
                np.array([pose.joints for pose in batch.values()])[:, None],
                np.array([pose.visibility_mask for pose in batch.values()])[:, None],
                np.array([person not in self._states for person in batch], np.float32),
                np.concatenate([self._states.get(person, self._initial_state) for person in batch]),
            )
        )
        outputs = []
        score_rows = scores[:, 0].tolist()
        for row, (person, pose) in enumerate(batch.items()):
            self._states[person] = states[row : row + 1]
            outputs.append(StepOutput(person, t, pose, score_rows[row]))
        return outputs
