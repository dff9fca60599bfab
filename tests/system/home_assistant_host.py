"""Home Assistant's core with MQTT and automations, for `home_assistant.py` to drive.

    HOME_ASSISTANT_PYTHON home_assistant_host.py CONFIG_DIRECTORY BROKER_PORT

Loads `automations.yaml` from the directory once the device is discovered, and prints each state
change and each call of `light.toggle` as a JSON line. It runs no web server.
"""

import asyncio
import json
import logging
import signal
import sys
from pathlib import Path


def print_record(name, value):
    print(json.dumps([name, value]), flush=True)


async def start_core(directory, broker_port):
    from homeassistant import bootstrap, config_entries, core, loader, setup

    hass = core.HomeAssistant(str(directory))
    hass.config.skip_pip = True
    loader.async_setup(hass)
    hass.config_entries = config_entries.ConfigEntries(hass, {})
    await bootstrap.async_load_base_functionality(hass)
    hass.config.components.update(("http", "file_upload"))
    (directory / "configuration.yaml").touch()
    assert await setup.async_setup_component(hass, "homeassistant", {})

    def print_state(event):
        if state := event.data["new_state"]:
            print_record(state.entity_id, state.state)

    hass.bus.async_listen("state_changed", core.callback(print_state))
    hass.services.async_register(
        "light",
        "toggle",
        core.callback(lambda call: print_record("toggle", call.data["entity_id"][0])),
    )
    if hass.config_entries.async_entries("mqtt"):
        assert await setup.async_setup_component(hass, "mqtt", {})
    else:
        entry = config_entries.ConfigEntry(
            domain="mqtt",
            title="broker",
            data={"broker": "127.0.0.1", "port": broker_port, "protocol": "5"},
            options={},
            source="user",
            version=2,
            minor_version=1,
            unique_id=None,
            discovery_keys={},
            subentries_data=None,
        )
        await hass.config_entries.async_add(entry)
    await hass.async_start()
    return hass


async def run_host(directory, broker_port):
    from homeassistant import setup
    from homeassistant.helpers import entity_registry
    from homeassistant.util.yaml import parse_yaml

    hass = await start_core(directory, broker_port)
    while not hass.states.get("sensor.hall_health"):
        await asyncio.sleep(0.1)
    device_id = entity_registry.async_get(hass).async_get("sensor.hall_health").device_id
    text = (directory / "automations.yaml").read_text().replace("DEVICE_ID", device_id)
    assert await setup.async_setup_component(hass, "automation", {"automation": parse_yaml(text)})
    await asyncio.sleep(3)  # Home Assistant batches its subscriptions.
    print_record("host", "ready")
    terminated = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, terminated.set)
    await terminated.wait()
    await hass.async_stop()


if __name__ == "__main__":
    logging.basicConfig(level=logging.WARNING)
    asyncio.run(run_host(Path(sys.argv[1]), int(sys.argv[2])))
