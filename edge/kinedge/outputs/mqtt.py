"""Publishing to an MQTT broker."""

from collections import deque
from typing import override

import msgspec

from kinedge.messaging.messages import (
    ActionMessage,
    FallMessage,
    HealthMessage,
    Message,
    SkeletonMessage,
    encode_message,
    encode_topic_level,
)
from kinedge.outputs.base import FrameResult, ModelInfo, Output
from kinedge.outputs.home_assistant import Summary, build_discovery_message, summarize_result
from kinedge.outputs.mqtt_config import MqttConfig
from kinedge.outputs.mqtt_connection import MqttConnection

_MAX_UNDELIVERED_RECOVERIES = 16


class MqttOutput(Output):
    """While the broker is unavailable, messages are dropped, because a late action does harm.

    States recover by being repeated. The end of a fall is not repeated, so it is retried.
    """

    def __init__(self, config: MqttConfig, device: str) -> None:
        self._config = config
        self._device = device
        self._base_topic = f"{config.prefix.rstrip('/')}/{encode_topic_level(device)}"
        self._last_summary: Summary | None = None
        self._undelivered_recoveries: deque[bytes] = deque(maxlen=_MAX_UNDELIVERED_RECOVERIES)
        self._connection = MqttConnection(config, self._base_topic)

    @property
    @override
    def fault(self) -> str | None:  # type: ignore[override]
        return self._connection.fault

    @override
    def set_model(self, model: ModelInfo) -> None:
        if self._config.home_assistant:
            topic, payload = build_discovery_message(
                self._config.discovery_prefix, self._device, self._base_topic, model.action_labels
            )
            self._connection.set_discovery_message(topic, payload)

    @override
    def write(self, result: FrameResult) -> None:
        if not result.messages:
            return
        for message in result.messages:
            self._publish_message(message)
        recoveries = self._undelivered_recoveries
        while recoveries and self._connection.publish("fall", recoveries[0]):
            recoveries.popleft()
        summary = summarize_result(result)
        if summary != self._last_summary or isinstance(result.messages[-1], HealthMessage):
            self._last_summary = summary
            self._connection.publish("summary", msgspec.json.encode(summary))
            if summary.activity is not None:
                self._connection.publish("nearest_activity", summary.activity)

    @override
    def close(self) -> None:
        self._connection.close()

    def _publish_message(self, message: Message) -> None:
        if isinstance(message, SkeletonMessage):
            return
        # In MQTT, a trailing slash would add an empty level.
        topic, payload = message.topic.removesuffix("/"), encode_message(message)[1]
        match message:
            case ActionMessage():
                self._connection.publish_after_probe(topic, payload)
            case FallMessage(state="recovered"):
                self._undelivered_recoveries.append(payload)
            case HealthMessage():
                self._connection.send_heartbeat(message.run)
                self._connection.publish(topic, payload)
            case _:
                self._connection.publish(topic, payload)
