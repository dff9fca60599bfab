"""The service's life cycle, checked from inside the guest that qemu_host.py boots.

The checks run in order, and each starts from the state that the previous one left.
"""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

from kinedge import Subscriber
from kinedge.model.file import STARTER_MODEL

CONFIG = Path("/etc/kinedge/kinedge.toml")
STATE_DIRECTORY = Path("/var/lib/kinedge")
KINEDGE = f"{sys.executable} -m kinedge"
RELEASED_PYTHON = Path("/home/pi/released/bin/python")
TIMEOUT_SECONDS = 300


def run_shell(command, should_succeed=True):
    result = subprocess.run(command, shell=True, capture_output=True, text=True)
    output = (result.stdout + result.stderr).strip()
    assert (result.returncode == 0) == should_succeed, f"{command}: {output}"
    return output


def get_unit_property(name):
    return run_shell(f"systemctl show kinedge --value --property={name}")


def wait_for_message(topic, condition=lambda message: True, **options):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    with Subscriber(topics=topic, on_notice=lambda notice: None, **options) as subscriber:
        while message := subscriber.receive(deadline - time.monotonic()):
            if condition(message):
                return message
    raise AssertionError(f"no matching message on {topic} in {TIMEOUT_SECONDS} s")


def edit_config(old_text, new_text):
    assert old_text in CONFIG.read_text()
    CONFIG.write_text(CONFIG.read_text().replace(old_text, new_text))


def read_user_files():
    return {path: path.read_bytes() for path in CONFIG.parent.rglob("*") if path.is_file()}


def check_upgrade_from_released_version():
    if not RELEASED_PYTHON.exists():
        return "skipped"
    released = f"{RELEASED_PYTHON} -m kinedge"
    CONFIG.parent.mkdir()
    CONFIG.write_text("model = 'model.kinedge'\nsource = 'performer'\n")
    run_shell(f"{released} install")
    run_shell(f"cd /root && {released} keys old --folder /etc/kinedge/keys")
    CONFIG.write_text(CONFIG.read_text() + "keys = 'keys'\n")
    run_shell("systemctl reload kinedge")
    before, user_files = wait_for_message("health/", key="/root/old.key"), read_user_files()

    assert "History:   off" in run_shell(f"{KINEDGE} install")
    assert wait_for_message("action/", key="/root/old.key").run != before.run
    assert read_user_files() == user_files
    assert not list(STATE_DIRECTORY.iterdir())
    run_shell(f"{KINEDGE} install --uninstall && rm -r {CONFIG.parent}")
    return None


def check_new_installation():
    assert "History:   on" in run_shell(f"{KINEDGE} install --source performer")
    assert get_unit_property("ActiveState") == "active"
    assert get_unit_property("UnitFileState") == "enabled"
    assert run_shell(f"ps -o user= -p {get_unit_property('MainPID')}") == "kinedge"
    assert "60-kinedge.rules:" not in run_shell("journalctl -u systemd-udevd")
    assert "char-usb_device" not in get_unit_property("DeviceAllow")


def check_security_rating():
    return run_shell("systemd-analyze security --threshold=20 kinedge").splitlines()[-1]


def check_reload():
    before = wait_for_message("health/")
    shutil.copy(STARTER_MODEL, CONFIG.with_name("second.kinedge"))
    edit_config('"model.kinedge"', '"second.kinedge"')
    run_shell("systemctl reload kinedge")
    assert wait_for_message("health/", lambda message: "second" in message.model).run == before.run
    edit_config('"second.kinedge"', '"model.kinedge"')
    return wait_for_message("action/").label


def check_reload_refuses_invalid_model():
    before = wait_for_message("health/")
    CONFIG.with_name("bad.kinedge").write_text("junk")
    edit_config('"model.kinedge"', '"bad.kinedge"')
    run_shell("systemctl reload kinedge", should_succeed=False)
    assert wait_for_message("action/").run == before.run
    edit_config('"bad.kinedge"', '"model.kinedge"')


def check_restart_after_sigkill():
    before = wait_for_message("health/")
    os.kill(int(get_unit_property("MainPID")), signal.SIGKILL)
    wait_for_message("action/", lambda message: message.run != before.run)


def check_history_is_private():
    assert '"kind":"action"' in run_shell(f"kinedge history --config {CONFIG} --json")
    run_shell(f"sudo -u nobody ls {STATE_DIRECTORY}", should_succeed=False)


def check_watchdog_restarts_hung_loop():
    """Only the loop hangs, reading a pipe that nobody writes to. Other threads keep running."""
    before, backup = wait_for_message("health/"), CONFIG.rename(CONFIG.with_suffix(".backup"))
    os.mkfifo(CONFIG)
    os.kill(int(get_unit_property("MainPID")), signal.SIGHUP)
    with CONFIG.open("w"):
        backup.replace(CONFIG)
        wait_for_message("action/", lambda message: message.run != before.run)
    log = run_shell("journalctl -u kinedge")
    assert "Watchdog timeout" in log
    assert "in load_config" in log, "the journal must show where the loop hung"


def check_clock_jumps_and_full_disk():
    before = wait_for_message("health/")
    for offset in ("+1 year", "-2 years"):
        run_shell(f"date --set '{offset}'")
        assert wait_for_message("action/").run == before.run
    run_shell("fallocate --length 10G /filler || cat /dev/zero >> /filler", should_succeed=False)
    run_shell("echo x > /one-more", should_succeed=False)
    run_shell("systemctl reload kinedge")
    assert wait_for_message("action/").run == before.run
    run_shell("rm /filler")


def check_ipc_with_keys():
    endpoint = "ipc:///run/kinedge/labels"
    run_shell("cd /root && kinedge keys ann --folder /etc/kinedge/keys")
    edit_config("tcp://127.0.0.1:5556", endpoint)
    edit_config('# keys = "keys"', 'keys = "keys"')
    run_shell("systemctl reload kinedge")
    wait_for_message("action/", endpoint=endpoint, key="/root/ann.key")
    run_shell("sudo -u nobody cat /etc/kinedge/keys/device.key", should_succeed=False)
    run_shell("sudo -u nobody test -w /run/kinedge/labels", should_succeed=False)
    edit_config(endpoint, "tcp://127.0.0.1:5556")
    edit_config('keys = "keys"', '# keys = "keys"')


def check_reinstallation_by_launcher_allows_the_camera():
    edit_config('source = "performer"', 'source = "camera"')
    config_text = CONFIG.read_text()
    run_shell(f"kinedge install --model {STARTER_MODEL}")
    assert CONFIG.read_text() == config_text
    assert "char-usb_device" in get_unit_property("DeviceAllow")
    wait_for_message("health/", lambda message: "no camera" in message.state)


def check_vendor_driver():
    CONFIG.write_text(CONFIG.read_text() + "[camera]\nlibrary = '/opt/vendor/libOpenNI2.so.0'\n")
    run_shell("systemctl reload kinedge")
    wait_for_message("health/", lambda message: message.fps > 0)


def check_rollback_without_camera_extra():
    metadata_directory = next(Path(sys.prefix).glob("lib/*/site-packages/opencv*.dist-info"))
    hidden_directory = metadata_directory.rename("/root/opencv")
    output = run_shell(f"{KINEDGE} install", should_succeed=False)
    hidden_directory.rename(metadata_directory)
    assert "'camera' extra" in output, output
    wait_for_message("health/", lambda message: message.fps > 0)


def check_clean_stop():
    run_shell("systemctl stop kinedge")
    assert (get_unit_property("Result"), get_unit_property("ExecMainStatus")) == ("success", "0")


def check_invalid_config_prevents_restart():
    edit_config("sensitivity = 0.5", "sensitivty = 0.5")
    run_shell("systemctl start kinedge", should_succeed=False)
    assert get_unit_property("SubState") == "failed"
    assert "Did you mean `sensitivity`?" in run_shell("journalctl --sync; journalctl -t kinedge")


def check_uninstallation():
    run_shell("kinedge install --uninstall")
    assert get_unit_property("LoadState") == "not-found"
    assert CONFIG.exists()
    assert not Path("/usr/local/lib/kinedge").exists()


def main():
    assert socket.gethostname() == "guest", "this fills the disk and sets the clock"
    # Under emulation, loading the pose models can take longer than the unit's watchdog allows.
    drop_in = Path("/etc/systemd/system/kinedge.service.d/90-emulation.conf")
    drop_in.parent.mkdir()
    drop_in.write_text("[Service]\nWatchdogSec=90\n")
    try:
        for name, check in list(globals().items()):
            if name.startswith("check_"):
                print("ok:", name, check() or "")
    finally:
        print(run_shell("journalctl -u kinedge --output=cat"))
    print("Every check passed.")


if __name__ == "__main__":
    main()
