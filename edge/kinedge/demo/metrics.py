"""Compares the received labels with the performer's ground truth."""

from collections import deque
from dataclasses import dataclass, field

from kinedge.labels import BACKGROUND_LABEL
from kinedge.messaging.messages import ActionMessage, ActivityMessage, Message
from kinedge.performer.script import FIDGET, IDLE

type Prediction = ActionMessage | ActivityMessage

_MAX_ACTION_COUNT = 50


@dataclass
class GroundTruthAction:
    """A move of the performer, and the predictions that were received for it."""

    label: str
    start: float
    predictions: list[Prediction] = field(default_factory=list)
    has_ended: bool = False

    @property
    def is_background(self) -> bool:
        return self.label in (IDLE, FIDGET)

    @property
    def true_positive(self) -> Prediction | None:
        return next((item for item in self.predictions if item.label == self.label), None)


class DemoMetrics:
    """A prediction belongs to the last action that started before it. A duplicate is false."""

    def __init__(self) -> None:
        self.actions = deque([GroundTruthAction(IDLE, 0.0)], maxlen=_MAX_ACTION_COUNT)
        self.started_count = 0
        self._scored_count = 0
        self._true_positive_count = 0
        self._false_positive_count = 0
        self._activity_start: float | None = None

    def start_action(self, label: str, start: float) -> None:
        """End the current action, and add `label`, which began at `start` seconds."""
        self.end_action()
        self.started_count += 1
        self.actions.append(GroundTruthAction(label, start))

    def end_action(self) -> None:
        """An action is scored once it is recognized or has ended, so an interruption is no miss."""
        action = self.actions[-1]
        action.has_ended = True
        self._scored_count += not (action.is_background or action.true_positive)

    def record_message(self, message: Message) -> None:
        """Score `message` if it is an action or a new activity."""
        if isinstance(message, ActionMessage):
            self._record_prediction(message, message.t)
        elif isinstance(message, ActivityMessage) and message.since != self._activity_start:
            self._activity_start = message.since
            if message.label != BACKGROUND_LABEL:
                self._record_prediction(message, message.since)

    def format_summary(self) -> str:
        """Return one sentence with the counts so far."""
        plural = "" if self._false_positive_count == 1 else "s"
        return (
            f"Recognized {self._true_positive_count} of {self._scored_count} moves, "
            f"with {self._false_positive_count} false label{plural}."
        )

    def _record_prediction(self, prediction: Prediction, t: float) -> None:
        action = next((item for item in reversed(self.actions) if item.start <= t), self.actions[0])
        action.predictions.append(prediction)
        if action.true_positive is prediction:
            self._true_positive_count += 1
            self._scored_count += not action.has_ended
        else:
            self._false_positive_count += 1
