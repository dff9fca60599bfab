"""Home Assistant's MQTT discovery message, and the summary that its entities read."""

import re
from collections.abc import Sequence
from importlib.metadata import version

import msgspec
from msgspec import Struct

from kinedge.labels import BACKGROUND_LABEL
from kinedge.messaging.messages import encode_topic_level
from kinedge.outputs.base import FrameResult

# The states are repeated each second, so a device that hangs becomes unavailable.
_EXPIRY_SECONDS = 10
_ACTION_TEMPLATE = (
    "{{ {'event_type': value_json.label, 'score': value_json.score, "
    "'person': value_json.person} | to_json }}"
)


class Summary(Struct, frozen=True):
    """The state of the room. A field is None if it is unknown, as during a camera fault."""

    people: int | None
    activity: str | None
    """That of the nearest person, or `none`."""
    posture: str | None
    """That of the nearest person, or `none`."""
    fall: str | None
    """The most serious state of any open fall, or `none`."""


def summarize_result(result: FrameResult) -> Summary:
    """Return the state of the room in `result`. An open fall is reported even without tracking."""
    fall_states = {fall.state for fall in result.falls}
    fall = next((state for state in ("still_down", "fallen") if state in fall_states), None)
    if not result.is_tracking:
        return Summary(None, None, None, fall)
    positions = result.positions
    nearest = min(positions, key=lambda person: positions[person][2], default=None)
    activities = {state.person: state.activity.label for state in result.people if state.activity}
    postures = {state.person: state.posture for state in result.postures}
    if nearest is None:
        return Summary(0, BACKGROUND_LABEL, "none", fall or "none")
    return Summary(
        people=len(positions),
        activity=activities.get(nearest, BACKGROUND_LABEL),
        posture=postures.get(nearest, "unknown"),
        fall=fall or "none",
    )


def build_discovery_message(
    discovery_prefix: str, device: str, base_topic: str, action_labels: Sequence[str]
) -> tuple[str, bytes]:
    """Return the topic and payload that declare the device, its entities and its triggers."""
    device_id = f"kinedge_{_escape_id(device)}"
    entities = {
        key: {"name": key.replace("_", " ").capitalize(), "unique_id": f"{device_id}_{key}"}
        | entity
        for key, entity in _build_entities(base_topic, action_labels).items()
    }
    triggers = {
        f"action_{_escape_id(label)}": _build_trigger(base_topic, label) for label in action_labels
    }
    payload = {
        "device": {"identifiers": [device_id], "name": device, "model": "kinedge"},
        "origin": {"name": "kinedge", "sw_version": version("kinedge")},
        "availability_topic": f"{base_topic}/availability",
        "components": entities | triggers,
    }
    return f"{discovery_prefix}/device/{device_id}/config", msgspec.json.encode(payload)


def _build_entities(base_topic: str, action_labels: Sequence[str]) -> dict[str, dict[str, object]]:
    def build_sensor(field: str, **options: object) -> dict[str, object]:
        # A null renders as `None`, which Home Assistant shows as unknown.
        return {
            "platform": "sensor",
            "state_topic": f"{base_topic}/summary",
            "value_template": f"{{{{ value_json.{field} }}}}",
            "expire_after": _EXPIRY_SECONDS,
            **options,
        }

    def build_binary_sensor(field: str, comparison: str, device_class: str) -> dict[str, object]:
        value = f"value_json.{field}"
        template = f"{{{{ none if {value} is none else 'ON' if {value} {comparison} else 'OFF' }}}}"
        return build_sensor(
            field, platform="binary_sensor", device_class=device_class, value_template=template
        )

    return {
        "action": {
            "platform": "event",
            "state_topic": f"{base_topic}/action/+",
            "event_types": list(action_labels),
            "value_template": _ACTION_TEMPLATE,
            # Returning from `unavailable` would be a state change that repeats the last event.
            "availability_template": "online",
        },
        "occupancy": build_binary_sensor("people", "> 0", "occupancy"),
        "people": build_sensor("people", state_class="measurement"),
        "activity": build_sensor("activity"),
        "posture": build_sensor("posture"),
        "fall": build_binary_sensor("fall", "!= 'none'", "safety"),
        "still_down": build_binary_sensor("fall", "== 'still_down'", "safety"),
        "health": build_sensor(
            "state[:255]", state_topic=f"{base_topic}/health", entity_category="diagnostic"
        ),
    }


def _build_trigger(base_topic: str, label: str) -> dict[str, object]:
    topic = f"{base_topic}/action/{encode_topic_level(label)}"
    return {
        "platform": "device_automation",
        "automation_type": "trigger",
        "type": "action",
        "subtype": label,
        # Home Assistant renders a trigger's topic as a template.
        "topic": topic.replace("{", "{{ '{' }}"),
    }


def _escape_id(text: str) -> str:
    """Map `text`, one to one, to the characters that a discovery id allows."""
    return re.sub(r"[^a-zA-Z0-9-]", lambda match: f"_{ord(match[0]):x}_", text)
