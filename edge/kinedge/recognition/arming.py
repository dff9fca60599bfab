"""The arming gesture: some actions fire only for a person who has just made it."""

from collections.abc import Sequence
from typing import Annotated

from msgspec import Meta, Struct

from kinedge.errors import KinedgeError
from kinedge.skeletons.frames import PersonId

_MAX_ARMING_SECONDS = 3600


class ArmingConfig(Struct, frozen=True, forbid_unknown_fields=True):
    """For `seconds` after a person's `label` event, their `labels` may fire.

    `labels` defaults to all the other actions.
    """

    label: str
    seconds: Annotated[float, Meta(gt=0, le=_MAX_ARMING_SECONDS)] = 5.0
    labels: tuple[str, ...] | None = None


class ArmingGate:
    """Tracks who is armed. `action_labels` are the model's actions, enabled or not."""

    def __init__(self, config: ArmingConfig, action_labels: Sequence[str]) -> None:
        _check_config(config, action_labels)
        self._config = config
        self._gated_labels = set(config.labels or action_labels) - {config.label}
        self._expiry_times: dict[PersonId, float] = {}

    def admit_event(self, person: PersonId, label: str, t: float) -> bool:
        """Return whether `label` may fire for `person` at `t`. The arming label arms them."""
        if label == self._config.label:
            self._expiry_times[person] = t + self._config.seconds
        return label not in self._gated_labels or self.get_expiry_time(person, t) is not None

    def get_expiry_time(self, person: PersonId, t: float) -> float | None:
        """Return when the arming of `person` expires, or None if they are not armed at `t`."""
        expiry_time = self._expiry_times.get(person)
        return expiry_time if expiry_time is not None and t <= expiry_time else None

    def disarm(self, person: PersonId) -> None:
        """Forget `person`, whose id a tracker may give to someone else."""
        self._expiry_times.pop(person, None)


def _check_config(config: ArmingConfig, action_labels: Sequence[str]) -> None:
    for key, labels in (("label", [config.label]), ("labels", config.labels or ())):
        for label in labels:
            if label not in action_labels:
                raise KinedgeError(
                    f"arming.{key} names {label!r}, which is not an action of the model. "
                    f"Its actions are: {', '.join(action_labels)}."
                )
    if config.labels is not None and (not config.labels or config.label in config.labels):
        raise KinedgeError(
            f"arming.labels must list actions other than {config.label!r}, got "
            f"{list(config.labels)}. Omit it to gate all the other actions."
        )
    if not 0 < config.seconds <= _MAX_ARMING_SECONDS:
        raise KinedgeError(
            f"arming.seconds must be above 0 and at most {_MAX_ARMING_SECONDS}, "
            f"got {config.seconds}."
        )
