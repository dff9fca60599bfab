"""Runs the daemon on a camera or a file, and shows what a subscriber receives."""

from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, suppress
from math import inf
from time import monotonic, sleep
from typing import cast

import numpy as np
from rich.console import Console
from rich.text import Text

from kinedge.console import escape_control_characters
from kinedge.demo.display import REDRAW_SECONDS, Screen, animate_screens
from kinedge.demo.metrics import Prediction
from kinedge.extras import require_extra
from kinedge.labels import BACKGROUND_LABEL
from kinedge.messaging.messages import (
    ActionMessage,
    ActivityMessage,
    HealthMessage,
    Message,
    PersonJoints,
    SkeletonMessage,
)
from kinedge.messaging.subscriber import Subscriber
from kinedge.outputs.zeromq import SkeletonOutput
from kinedge.service.config import Config
from kinedge.service.daemon import Daemon
from kinedge.service.runner import run_in_background
from kinedge.skeletons.frames import NamedJoints, Pose, build_pose
from kinedge.skeletons.joints import JOINT_INDEX
from kinedge.sources.base import Source
from kinedge.sources.factory import open_source
from kinedge.sources.spec import SourceSpec

_ANY_PORT = "tcp://127.0.0.1:*"
_LABEL_WIDTH = 20
_HEADING = Text(f"{'try one of these':{_LABEL_WIDTH}}count  score", "bold")
_HIGHLIGHT_SECONDS = 2.0
_SHOULDER_INDICES = [JOINT_INDEX["left_shoulder"], JOINT_INDEX["right_shoulder"]]
# The floor's position is unknown, so the figure is drawn with its neck at this height.
_NECK_POSITION_METERS = (0.0, 1.45, 0.0)


class SourceDemoState:
    """What the messages so far say about the scene and about the model's `labels`."""

    def __init__(self, labels: Sequence[str] = ()) -> None:
        self.labels = labels
        self.counts = Counter[str]()
        self.new_predictions: list[Prediction] = []
        """Those that have not been printed. The consumer clears it."""
        self._latest_by_label: dict[str, tuple[float, float]] = {}
        self._activity_starts: dict[object, float] = {}
        self._people: Sequence[PersonJoints] = ()
        self._health_state = "ok"

    def record_message(self, message: Message) -> None:
        """Update the people, the health state or the counts from `message`."""
        match message:
            case SkeletonMessage(people=people):
                self._people = people
            case HealthMessage(state=state):
                self._health_state = state
            case ActionMessage():
                self._record_prediction(message)
            case ActivityMessage(person=person, since=since) if message.label != BACKGROUND_LABEL:
                if self._activity_starts.get(person) != since:
                    self._activity_starts[person] = since
                    self._record_prediction(message)

    def build_screen(self, endpoint: str) -> Screen:
        """Return the current screen, for a daemon that publishes on `endpoint`."""
        # Recognized labels go last, where a small terminal still shows them.
        labels = sorted(self.labels, key=lambda label: label in self.counts)
        rows = [self._format_row(label) for label in labels]
        return Screen(endpoint, _center_nearest_pose(self._people), _HEADING, rows, self.status)

    @property
    def status(self) -> str:
        if self._health_state != "ok":
            return escape_control_characters(self._health_state)
        if not self._people:
            return "Nobody in view. Stand 2 to 3 m from the camera."
        return "1 person in view." if len(self._people) == 1 else f"{len(self._people)} in view."

    def _record_prediction(self, prediction: Prediction) -> None:
        self.counts[prediction.label] += 1
        self.new_predictions.append(prediction)
        self._latest_by_label[prediction.label] = monotonic(), prediction.score

    def _format_row(self, label: str) -> Text:
        if label not in self.counts:
            return Text(label, "dim")
        receive_time, score = self._latest_by_label[label]
        is_recent = monotonic() < receive_time + _HIGHLIGHT_SECONDS
        text = f"{label:{_LABEL_WIDTH}}{self.counts[label]:5}  {score:5.2f}"
        return Text(text, "bold reverse green" if is_recent else "green")


def run_source_demo(console: Console, spec: SourceSpec, duration_seconds: float | None) -> str:
    """Run for `duration_seconds`, or else until `spec` ends or Ctrl-C. Return the summary line."""
    state = SourceDemoState()
    with suppress(KeyboardInterrupt):
        source = _open_ready_source(console, spec)
        with closing(_generate_screens(source, state, duration_seconds)) as screens:
            if console.is_interactive:
                animate_screens(console, screens)
            else:
                _print_log(console, state, screens)
    counts = ", ".join(f"{label} ({count})" for label, count in state.counts.most_common())
    return f"Recognized {counts or 'nothing'}."


def _open_ready_source(console: Console, spec: SourceSpec) -> Source:
    """Open `spec`, and raise its fault now, while the user can still read the terminal."""
    if spec.has_images:
        require_extra("camera", f"The source {spec}")
        from kinedge.vision.model_store import (
            DEFAULT_MODEL_DIRECTORY,
            fetch_pose_models,
            has_pose_models,
        )

        if not has_pose_models():
            console.print("Fetching the pose models, once (Google's BlazePose, 33 MB)...")
            fetch_pose_models(DEFAULT_MODEL_DIRECTORY)
    source = open_source(spec)
    try:
        source.wait_until_ready()
    except BaseException:
        source.close()
        raise
    return source


def _generate_screens(
    source: Source, state: SourceDemoState, duration_seconds: float | None
) -> Generator[Screen]:
    with (
        run_in_background(Config(bind=_ANY_PORT, skeleton_bind=_ANY_PORT), source) as daemon,
        Subscriber(_get_skeleton_endpoint(daemon), topics="skeleton/") as skeletons,
        Subscriber(daemon.endpoint, topics=["action/", "activity/", "health/"]) as labels,
    ):
        state.labels = daemon.components.recognizer.labels
        deadline = monotonic() + (inf if duration_seconds is None else duration_seconds)
        is_finished = False
        while not is_finished and monotonic() < deadline:
            # Read before the queues are drained, so that a file's last events are not lost.
            is_finished = daemon.finished.is_set()
            sleep(REDRAW_SECONDS)
            for subscriber in (skeletons, labels):
                while message := subscriber.receive(0):
                    state.record_message(message)
            yield state.build_screen(daemon.endpoint)


def _get_skeleton_endpoint(daemon: Daemon) -> str:
    outputs = daemon.components.outputs
    return next(output.endpoint for output in outputs if isinstance(output, SkeletonOutput))


def _center_nearest_pose(people: Sequence[PersonJoints]) -> Pose:
    # The daemon omits unseen joints, so no coordinate is None.
    poses = [build_pose(cast(NamedJoints, person.joints)) for person in people] or [build_pose({})]
    necks = np.array([pose[_SHOULDER_INDICES].mean(axis=0) for pose in poses])
    nearest = np.nan_to_num(necks[:, 2], nan=inf).argmin()
    return np.asarray(poses[nearest] - necks[nearest] + _NECK_POSITION_METERS, np.float32)


def _print_log(console: Console, state: SourceDemoState, screens: Iterator[Screen]) -> None:
    """Print each prediction and each change of status, for a pipe or a log."""
    status = None
    for screen in screens:
        if status is None:
            console.print(f"Try one of these: {', '.join(state.labels)}")
        if screen.status != status:
            console.print(status := screen.status)
        for prediction in state.new_predictions:
            console.print(f"{prediction.label} {prediction.score:.2f} (person {prediction.person})")
        state.new_predictions.clear()
