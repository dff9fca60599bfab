"""Names that users' configs, subscribers and automations rely on, as version 0.1.0 had them."""

import json
from pathlib import Path

import msgspec
import pytest

from kinedge.messaging.messages import Message
from kinedge.outputs.home_assistant import build_discovery_message
from kinedge.service.config import CONFIG_KEYS

RELEASED = json.loads(Path(__file__).with_name("released_names.json").read_text())


def test_every_released_config_key_exists():
    assert set(RELEASED["config_keys"]) <= set(CONFIG_KEYS)


@pytest.mark.parametrize(("kind", "keys"), RELEASED["message_keys"].items())
def test_every_released_message_key_exists(kind, keys):
    [schema] = [schema for schema in Message.__subclasses__() if schema.kind == kind]
    assert set(keys) <= {field.encode_name for field in msgspec.structs.fields(schema)}


def test_every_released_home_assistant_entity_keeps_its_id():
    topic, payload = build_discovery_message("homeassistant", "hall 1", "kinedge/hall 1", ["wave"])
    components = json.loads(payload)["components"].values()
    entities = {entity.get("unique_id"): entity["platform"] for entity in components}
    assert topic == RELEASED["discovery_topic"]
    assert RELEASED["entities"].items() <= entities.items()
