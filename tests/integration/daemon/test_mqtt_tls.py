"""TLS and authentication against a real Mosquitto."""

import shutil
import subprocess
from contextlib import closing

import pytest

from cli_helpers import require_dependency
from daemon_helpers import wait_until
from kinedge import KinedgeError
from kinedge.outputs.mqtt import MqttOutput
from kinedge.outputs.mqtt_config import MqttConfig

NEW_KEY = "-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes"
# As in mosquitto-tls(7): the authority has no key usage, and the server's certificate has no
# extensions at all.
SETUP_COMMANDS = (
    f"openssl req -new -x509 {NEW_KEY} -extensions v3_ca -keyout ca.key -out ca.crt -subj /CN=ca",
    f"openssl req -new {NEW_KEY} -keyout server.key -out server.csr -subj /CN=localhost",
    "openssl x509 -req -in server.csr -CA ca.crt -CAkey ca.key -CAcreateserial -out server.crt",
    "mosquitto_passwd -b -c users ann secret",
)


@pytest.fixture
def tls_settings(broker, tmp_path):
    """Start a broker with TLS and a password, and return the `[mqtt]` settings that it accepts."""
    require_dependency(shutil.which("openssl"), "openssl")
    for command in SETUP_COMMANDS:
        subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    broker.start(
        f"certfile {tmp_path}/server.crt",
        f"keyfile {tmp_path}/server.key",
        f"password_file {tmp_path}/users",
    )
    return {
        "host": "localhost",
        "port": broker.port,
        "tls": True,
        "ca_file": str(tmp_path / "ca.crt"),
        "username": "ann",
        "password": "secret",
    }


def test_certificates_from_mosquittos_manual_are_accepted(tls_settings):
    with closing(MqttOutput(MqttConfig(**tls_settings), "hall")) as output:
        wait_until(lambda: output.fault is None)


def test_the_same_authority_is_accepted_from_the_system_store(tls_settings, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", tls_settings.pop("ca_file"))
    with closing(MqttOutput(MqttConfig(**tls_settings), "hall")) as output:
        wait_until(lambda: output.fault is None)


@pytest.mark.parametrize(
    ("override", "expected_fault"),
    [
        ({"password": "wrong"}, "Not authorized"),
        ({"ca_file": None}, "not trusted"),
        ({"host": "127.0.0.1"}, "mismatch"),
    ],
)
def test_a_rejected_connection_reports_its_cause(tls_settings, override, expected_fault):
    with closing(MqttOutput(MqttConfig(**tls_settings | override), "hall")) as output:
        wait_until(lambda: expected_fault in output.fault)


def test_a_missing_certificate_is_named(broker):
    with pytest.raises(KinedgeError, match=r"absent\.pem: can't be used"):
        MqttOutput(MqttConfig(port=broker.port, ca_file="absent.pem"), "hall")
