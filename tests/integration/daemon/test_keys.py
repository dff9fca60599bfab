import json

import pytest
import zmq

from cli_helpers import get_error_output, run_command
from daemon_helpers import (
    QueueSource,
    find_free_port,
    make_config,
    wait_for_health,
    wait_for_message,
    wait_until,
)
from kinedge import KinedgeError, Subscriber
from kinedge.messaging.keys import add_client
from kinedge.messaging.notices import Silence
from kinedge.service.runner import run_in_background

pytestmark = pytest.mark.usefixtures("fast_heartbeat")


@pytest.fixture
def curve_daemon(tmp_path):
    add_client(tmp_path / "keys", "ann", tmp_path / "ann.key")
    bind, skeleton_bind = (f"tcp://127.0.0.1:{find_free_port()}" for _ in range(2))
    config = make_config(keys=str(tmp_path / "keys"), bind=bind, skeleton_bind=skeleton_bind)
    with run_in_background(config, QueueSource(), wait_for_subscriber=False) as daemon:
        yield daemon


@pytest.mark.parametrize("setting", ["bind", "skeleton_bind"])
def test_unauthorized_clients_receive_nothing(curve_daemon, create_socket, tmp_path, setting):
    endpoint = getattr(curve_daemon.components.config, setting)
    device = json.loads((tmp_path / "ann.key").read_text())["device"].encode()
    public, secret = zmq.curve_keypair()
    unknown_client = create_socket(
        zmq.SUB, curve_publickey=public, curve_secretkey=secret, curve_serverkey=device
    )
    unauthorized_clients = [unknown_client, create_socket(zmq.SUB)]
    for client in unauthorized_clients:
        client.subscribe("")
        client.connect(endpoint)
    with Subscriber(endpoint, topics="health/", key=tmp_path / "ann.key") as ann:
        wait_for_health(ann, "")
        wait_for_health(ann, "")
    assert not any(client.poll(0) for client in unauthorized_clients)


def test_new_client_needs_no_reload_and_reload_disconnects_a_revoked_one(curve_daemon, tmp_path):
    add_client(tmp_path / "keys", "bob", tmp_path / "bob.key")
    notices = []
    with (
        Subscriber(curve_daemon.endpoint, topics="", key=tmp_path / "ann.key") as ann,
        Subscriber(
            curve_daemon.endpoint, topics="", key=tmp_path / "bob.key", on_notice=notices.append
        ) as bob,
    ):
        wait_for_health(bob, "")
        notices.clear()
        (tmp_path / "keys" / "clients" / "bob.pub").unlink()
        curve_daemon.reload(lambda: curve_daemon.components.config)
        wait_until(lambda: bob.receive(0.05) is None and Silence(curve_daemon.endpoint) in notices)
        while ann.receive(0):
            pass
        assert "refused" not in wait_for_message(ann, "health").state


def test_keys_command_writes_private_files_and_overwrites_nothing(tmp_path):
    assert "--key ann.key" in run_command("kinedge", "keys", "ann", cwd=tmp_path).stdout
    files = {file: file.read_bytes() for file in tmp_path.rglob("*.key")}
    assert [file.stat().st_mode & 0o777 for file in files] == [0o600, 0o600]
    assert "is in use" in get_error_output(run_command("kinedge", "keys", "ann", cwd=tmp_path))
    assert "can't name a client" in get_error_output(
        run_command("kinedge", "keys", "../ann", cwd=tmp_path)
    )
    assert run_command("kinedge", "keys", "bob", cwd=tmp_path).returncode == 0
    assert {file: file.read_bytes() for file in files} == files


def test_wrong_key_type_is_named(tmp_path):
    add_client(tmp_path, "ann", tmp_path / "ann.key")
    with pytest.raises(KinedgeError, match=r"device\.key: is not a client's key"):
        Subscriber(f"ipc://{tmp_path}/s", key=tmp_path / "device.key")
