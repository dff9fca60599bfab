"""The connection to an MQTT broker: TLS, availability, liveness probes and topic ownership."""

import secrets
import socket
import ssl
import sys
from collections import deque
from contextlib import suppress
from threading import Event
from time import monotonic
from typing import Any

import msgspec
from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from kinedge.errors import KinedgeError
from kinedge.messaging.messages import Message
from kinedge.outputs.mqtt_config import MqttConfig
from kinedge.outputs.mqtt_ownership import TopicOwnership

RESPONSE_TIMEOUT_SECONDS = 2.0

_KEEPALIVE_SECONDS = 10
_DISCONNECT_TIMEOUT_SECONDS = 0.1
_MAX_HELD_MESSAGES = 1000
_CONNECTING = "connecting to the MQTT broker"
_UNREACHABLE = "can't reach the MQTT broker"


class MqttConnection:
    """Connects, and reconnects, on paho's thread. No method blocks, except briefly `close`.

    A QoS 0 message gets no acknowledgement, and a socket to a frozen broker accepts data. So the
    broker is probed with an UNSUBSCRIBE from an unused topic, which it must acknowledge, and which
    needs no permission and has no effect.

    Args:
        base_topic: The prefix of this device's topics, with no trailing slash.
    """

    def __init__(self, config: MqttConfig, base_topic: str) -> None:
        self._config = config
        self._base_topic = base_topic
        self._availability_topic = f"{base_topic}/availability"
        self._connection_fault: str | None = _CONNECTING
        self._was_refused = self._is_closed = self._needs_announcement = False
        self._disconnected = Event()
        self._discovery_message: tuple[str, bytes] | None = None
        self._ownership = TopicOwnership()
        self._run_id = ""
        self._probe_time: float | None = None
        self._held_messages: deque[tuple[float, str, bytes]] = deque(maxlen=_MAX_HELD_MESSAGES)
        self._client = self._create_client()
        port = config.port or (8883 if config.uses_tls else 1883)
        self._client.connect_async(config.host, port, _KEEPALIVE_SECONDS)
        self._client.loop_start()

    @property
    def fault(self) -> str | None:
        """Why nothing is published, or a name conflict, for `health/`."""
        if self._connection_fault:
            return self._connection_fault
        if not self._is_responsive:
            return "the MQTT broker does not answer"
        if self._ownership.has_conflict:
            effect = "" if self._ownership.is_owner else ", so this one publishes nothing there"
            return f"another device on MQTT has the same name{effect}: set `device` in the config"
        return None if self._ownership.is_owner else _CONNECTING

    def set_discovery_message(self, topic: str, payload: bytes) -> None:
        """Publish a retained message, now and after each reconnection."""
        self._discovery_message = topic, payload
        self._needs_announcement = True
        self._send_probe()

    def publish(self, topic: str, payload: bytes | str) -> bool:
        """Publish under the base topic or, if that is not possible now, drop and return False."""
        if not self._can_publish:
            return False
        self._client.publish(f"{self._base_topic}/{topic}", payload)
        return True

    def publish_after_probe(self, topic: str, payload: bytes) -> None:
        """Publish a message that must not arrive late: only once the broker has just answered."""
        if self._can_publish:
            self._held_messages.append((monotonic(), topic, payload))
            self._send_probe()

    def send_heartbeat(self, run_id: str) -> None:
        """Call each second, before publishing the health of the run `run_id`."""
        self._run_id = run_id
        if self._is_responsive and self._ownership.has_conflict and not self._ownership.is_owner:
            self._client.publish(f"{self._base_topic}/conflict", run_id)
        self._send_probe()

    def close(self) -> None:
        """Publish the held messages and `offline`, then disconnect."""
        self._is_closed = True
        was_connected = self._client.is_connected()
        if self._can_publish:
            self._release_held_messages()
        if self._ownership.is_owner:
            self._client.publish(self._availability_topic, "offline", retain=True)
        self._client.disconnect()
        if was_connected:
            self._disconnected.wait(_DISCONNECT_TIMEOUT_SECONDS)

    @property
    def _is_responsive(self) -> bool:
        probe_time = self._probe_time
        is_overdue = probe_time is not None and monotonic() > probe_time + RESPONSE_TIMEOUT_SECONDS
        return self._client.is_connected() and not is_overdue

    @property
    def _can_publish(self) -> bool:
        return self._ownership.is_owner and self._is_responsive

    def _create_client(self) -> Client:
        # With the same id, a reconnection replaces the broker's half-open connection, whose will
        # would otherwise follow `online`. It is random, or devices with one name would disconnect
        # each other. Brokers must accept 23 alphanumeric characters (MQTT 3.1.1, 3.1.3.1).
        client = Client(CallbackAPIVersion.VERSION2, client_id=f"kinedge{secrets.token_hex(8)}")
        if self._config.uses_tls:
            client.tls_set_context(create_tls_context(self._config))
        if self._config.username is not None:
            client.username_pw_set(self._config.username, self._config.password)
        client.will_set(self._availability_topic, "offline", qos=1, retain=True)
        client.reconnect_delay_set(1, 10)
        client.on_socket_open = _disable_nagle
        client.on_connect = self._on_connect
        client.on_connect_fail = self._on_connect_fail
        client.on_disconnect = self._on_disconnect
        client.on_unsubscribe = self._on_probe_answered
        client.on_message = self._on_message
        return client

    def _send_probe(self) -> None:
        if self._probe_time is None and self._connection_fault is None:
            self._probe_time = monotonic()
            self._client.unsubscribe(f"{self._base_topic}/probe")

    def _release_held_messages(self) -> None:
        with suppress(IndexError):
            while True:
                hold_time, topic, payload = self._held_messages.popleft()
                if monotonic() < hold_time + RESPONSE_TIMEOUT_SECONDS:
                    self.publish(topic, payload)

    # The rest runs on paho's thread.

    def _on_connect(
        self, client: Client, _data: object, _flags: object, reason: ReasonCode, _properties: object
    ) -> None:
        if self._is_closed:  # An attempt in progress can't be canceled.
            client.disconnect()
            return
        self._disconnected.clear()
        self._was_refused = reason.is_failure
        if reason.is_failure:
            self._connection_fault = f"the MQTT broker refuses: {reason}"
            return
        topics = ("availability", "health", "conflict")
        client.subscribe([(f"{self._base_topic}/{topic}", 0) for topic in topics])
        self._probe_time, self._connection_fault, self._needs_announcement = None, None, True
        self._send_probe()  # Its answer follows the retained availability.

    def _on_probe_answered(self, *_: object) -> None:
        self._probe_time = None
        if self._is_closed:
            return
        if self._ownership.try_claim() or (self._needs_announcement and self._ownership.is_owner):
            self._needs_announcement = False
            if self._discovery_message:
                self._client.publish(*self._discovery_message, retain=True)
            self._client.publish(self._availability_topic, "online", retain=True)
        self._release_held_messages()

    def _on_message(self, _client: Client, _data: object, message: MQTTMessage) -> None:
        match message.topic.rpartition("/")[2]:
            case "availability" if message.payload != b"online":
                # The will of a previous process, or of another device with this name.
                self._needs_announcement = True
                self._send_probe()
            case "availability" if message.retain:
                self._ownership.record_online_flag()
            case "health" if not message.retain:
                with suppress(msgspec.DecodeError, UnicodeDecodeError):
                    run_id = msgspec.json.decode(message.payload, type=Message).run
                    if run_id != self._run_id:
                        self._ownership.record_other_owner(run_id, self._run_id)
                        self._needs_announcement = True  # It may have replaced the discovery.
            case "conflict" if not message.retain:
                self._ownership.record_waiting_device()

    def _on_connect_fail(self, _client: Client, _data: object) -> None:
        error = sys.exception()  # paho calls this while it handles the error.
        if isinstance(error, ssl.SSLCertVerificationError):
            fault = f"the MQTT broker's certificate is not trusted: {error.verify_message}"
        elif self._config.uses_tls:
            fault = f"{_UNREACHABLE} over TLS (if it has none, set tls = false)"
        else:
            fault = _UNREACHABLE
        self._connection_fault = fault

    def _on_disconnect(self, *_: object) -> None:
        if not self._was_refused:
            self._connection_fault = _UNREACHABLE
        self._disconnected.set()


def create_tls_context(config: MqttConfig) -> ssl.SSLContext:
    """Load the certificates that `config` names, or raise KinedgeError."""
    try:
        context = ssl.create_default_context(cafile=config.ca_file)
        if config.cert_file:
            # An empty password, or OpenSSL would prompt for one at the terminal.
            context.load_cert_chain(config.cert_file, config.key_file, password="")
    except OSError as error:
        paths = ", ".join(filter(None, (config.ca_file, config.cert_file, config.key_file)))
        raise KinedgeError(
            f"{paths}: can't be used for MQTT: {error.strerror}. Give PEM files with no password."
        ) from error
    # Strict RFC 5280 checks reject certificates made as mosquitto-tls(7) shows, which lack the key
    # usage extension. The chain, validity period and host name are still verified.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context


def _disable_nagle(_client: Client, _data: object, tcp_socket: Any) -> None:
    """Or a probe could wait 40 ms for the delayed acknowledgement of the previous message."""
    tcp_socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
