"""A real Mosquitto on a free loopback port, and a proxy that simulates a network break."""

import getpass
import select
import shutil
import socket
import subprocess
from contextlib import suppress
from threading import Thread

from paho.mqtt.client import CallbackAPIVersion, Client

from daemon_helpers import find_free_port, wait_until

MOSQUITTO = shutil.which("mosquitto") or shutil.which("mosquitto", path="/usr/sbin")


class MessageLog(dict):
    """The latest payload of each topic. `history` has every (topic, payload), in order."""

    def __init__(self):
        self.history = []

    def record_message(self, _client, _data, message):
        self.history.append((message.topic, message.payload.decode()))
        self[message.topic] = message.payload.decode()

    def get_payloads(self, topic):
        return [payload for other, payload in list(self.history) if other == topic]


class Broker:
    def __init__(self, directory, cleanup):
        self.port = find_free_port()
        self._config_path = directory / "mosquitto.conf"
        self._cleanup = cleanup

    def start(self, *settings):
        lines = [f"user {getpass.getuser()}", f"listener {self.port} 127.0.0.1"]
        lines += settings or ["allow_anonymous true"]
        self._config_path.write_text("\n".join([*lines, ""]))
        command = [MOSQUITTO, "-c", self._config_path]
        self.process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
        self._cleanup.enter_context(self.process)
        self._cleanup.callback(self.process.kill)
        wait_until(self._accepts_connections)

    def subscribe_all(self):
        """Return a `MessageLog` that a background thread keeps up to date."""
        log, acknowledgements = MessageLog(), []
        client = Client(CallbackAPIVersion.VERSION2)
        client.on_connect = lambda *_: client.subscribe("#")
        client.on_subscribe = lambda *_: acknowledgements.append(True)
        client.on_message = log.record_message
        client.connect("127.0.0.1", self.port)
        client.loop_start()
        self._cleanup.callback(client.disconnect)
        wait_until(lambda: acknowledgements)
        return log

    def start_proxy(self):
        proxy = BrokerProxy(self.port)
        self._cleanup.callback(proxy.close)
        return proxy

    def _accepts_connections(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


class BrokerProxy:
    """Forwards to the broker, which does not notice when a client's side is closed."""

    def __init__(self, broker_port):
        self._broker_port = broker_port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self._connections = []
        Thread(target=self._accept_clients, daemon=True).start()

    @property
    def connection_count(self):
        return len(self._connections)

    def break_client_side(self):
        self._connections[-1][0].shutdown(socket.SHUT_RDWR)

    def time_out_broker_side(self, index):
        """Do what the broker's keepalive would eventually do to connection `index`."""
        with suppress(OSError):
            self._connections[index][1].shutdown(socket.SHUT_RDWR)

    def close(self):
        for endpoint in (self._listener, *(end for pair in self._connections for end in pair)):
            with suppress(OSError):
                endpoint.shutdown(socket.SHUT_RDWR)
            endpoint.close()

    def _accept_clients(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                upstream = socket.create_connection(("127.0.0.1", self._broker_port))
                self._connections.append((client, upstream))
                Thread(target=_forward_data, args=(client, upstream), daemon=True).start()


def _forward_data(client, upstream):
    with suppress(OSError, ValueError):
        while data := (ready := select.select([client, upstream], [], [])[0][0]).recv(65536):
            (upstream if ready is client else client).sendall(data)
