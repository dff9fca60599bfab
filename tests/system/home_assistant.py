"""The entities and the documented automation, against Home Assistant's own package.

    uv venv /tmp/ha && uv pip install -p /tmp/ha homeassistant aiohasupervisor paho-mqtt
    cd tests && ../.venv/bin/python -m system.home_assistant /tmp/ha/bin/python

Home Assistant pins its own dependencies, so it runs in a separate environment and process.
"""

import json
import signal
import subprocess
import sys
import textwrap
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread

from cli_helpers import extract_code_blocks
from daemon_helpers import QueueSource, make_config, make_frames, wait_until
from kinedge import Frame
from kinedge.outputs.mqtt_config import MqttConfig
from kinedge.performer import Performer, Step
from kinedge.service.config import FallConfig
from kinedge.service.runner import run_in_background
from mqtt_broker import Broker

# A state trigger on the event entity, which users write although the manual does not show it.
EVENT_AUTOMATION = """
- triggers: [{trigger: state, entity_id: event.hall_action}]
  conditions: ["{{ trigger.to_state.attributes.event_type == 'high_wave' }}"]
  actions: [{action: light.toggle, target: {entity_id: light.event}}]
"""
SETTLE_SECONDS = 2


class HomeAssistant:
    """The host process, and the (name, value) records that it has printed."""

    def __init__(self, python, directory, broker_port):
        self._command = [python, "-P", Path(__file__).with_name("home_assistant_host.py")]
        self._command += [directory, str(broker_port)]
        self.records = []

    def start(self):
        self.process = subprocess.Popen(self._command, stdout=subprocess.PIPE, text=True)
        self.records.append(["host", "starting"])
        records = map(json.loads, self.process.stdout)
        Thread(target=lambda: [self.records.append(record) for record in records]).start()
        self.wait_for_states({"host": "ready"})

    def stop(self):
        self.process.terminate()
        self.process.wait()

    def wait_for_states(self, states):
        wait_until(lambda: states.items() <= dict(self.records).items())

    def expect_toggles(self, count, light="light.hall"):
        wait_until(lambda: self.records.count(["toggle", light]) >= count)
        time.sleep(SETTLE_SECONDS)
        assert self.records.count(["toggle", light]) == count, self.records


@contextmanager
def run_device(broker):
    source = QueueSource()
    config = make_config(
        device="hall", mqtt=MqttConfig(port=broker.port), falls=FallConfig(still_down_seconds=5)
    )
    with run_in_background(config, source, wait_for_subscriber=False):
        yield source


def check_occupancy(host, source):
    occupancy = "binary_sensor.hall_occupancy"
    host.wait_for_states({occupancy: "unknown", "sensor.hall_health": "no frames"})
    source.put_frames(list(make_frames())[:30])
    wait_until(lambda: [occupancy, "on"] in host.records)
    host.wait_for_states({occupancy: "unknown", "sensor.hall_people": "unknown"})
    assert [occupancy, "off"] not in host.records
    source.put_frames([Frame(9.0, {})])
    wait_until(lambda: [occupancy, "off"] in host.records)
    print("A dead source is unknown, and an empty room is off")


def check_fall(host, source):
    frames = list(Performer(start=1000).perform([Step("idle", 3), Step("fall", 8)]).recording)
    source.put_frames(frame for frame in frames if frame.t < 1006)
    host.wait_for_states({"binary_sensor.hall_fall": "on", "binary_sensor.hall_still_down": "on"})
    source.put_frames(frame for frame in frames if frame.t >= 1006)
    source.put_frames(Performer(start=frames[-1].t + 0.03).perform([Step("idle", 4)]).recording)
    wait_until(lambda: dict(host.records)["binary_sensor.hall_fall"] != "on")
    assert ["sensor.hall_posture", "lying"] in host.records
    print("A fall stays on while the source is dead, and ends with the recovery")


def check_automation(host, broker):
    with run_device(broker) as source:
        host.wait_for_states({"sensor.hall_health": "no frames"})
        source.put_frames(make_frames())
        host.expect_toggles(1)
    host.wait_for_states({"sensor.hall_health": "unavailable"})
    with run_device(broker) as source:
        host.wait_for_states({"sensor.hall_health": "no frames"})
        host.expect_toggles(1)
        host.expect_toggles(1, "light.event")
        print("A restart of kinedge fires neither the documented automation nor a state trigger")
        host.stop()
        host.start()
        host.expect_toggles(1)
        source.put_frames(make_frames())
        host.expect_toggles(2)
        print("A restart of Home Assistant does not fire it, and the next gesture does")
        host.process.send_signal(signal.SIGSTOP)
        source.put_frames(make_frames())
        time.sleep(5)
        event_count = host.records.count(["toggle", "light.event"])
        host.process.send_signal(signal.SIGCONT)
        host.expect_toggles(event_count + 1, "light.event")
        host.expect_toggles(2)
        print("An action that arrives 5 s late is ignored")


def main():
    [automation] = extract_code_blocks("messages.md", "yaml")
    with TemporaryDirectory() as name, ExitStack() as cleanup:
        directory = Path(name)
        automations = f"-\n{textwrap.indent(automation, '  ')}{EVENT_AUTOMATION}"
        (directory / "automations.yaml").write_text(automations)
        broker = Broker(directory, cleanup)
        broker.start()
        host = HomeAssistant(sys.argv[1], directory, broker.port)
        cleanup.callback(lambda: host.process.kill())
        with run_device(broker) as source:
            host.start()
            check_occupancy(host, source)
            check_fall(host, source)
        host.wait_for_states({"sensor.hall_health": "unavailable"})
        check_automation(host, broker)


if __name__ == "__main__":
    main()
