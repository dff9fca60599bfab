"""The target of an installation: the running system, or a system image in a directory."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from kinedge.errors import KinedgeError

UNIT_NAME = "kinedge.service"

_SERVICE_GROUP = "kinedge"
_PROFILE_BY_BOARD = {
    "Raspberry Pi 4": "raspberry-pi-4",
    "Compute Module 4": "raspberry-pi-4",
    "Raspberry Pi 5": "raspberry-pi-5",
    "Compute Module 5": "raspberry-pi-5",
    "Orin": "jetson-orin",
}


def run_checked(*command: str | Path) -> str:
    """Run `command` and return its output. If it fails, raise `KinedgeError` with its stderr."""
    result = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if result.returncode:
        raise KinedgeError(f"`{shlex.join(map(str, command))}` failed: {result.stderr.strip()}")
    return result.stdout


class TargetSystem:
    """The files, users and systemd of the system whose root directory is `root`."""

    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self.is_live = self.root == Path("/")
        self._root_options = [] if self.is_live else [f"--root={self.root}"]
        is_booted = Path("/run/systemd/system").is_dir()
        if not shutil.which("systemctl") or (self.is_live and not is_booted):
            raise KinedgeError("The service needs Linux with systemd. Here, use `kinedge run`.")
        if self.is_live and os.geteuid() != 0:
            # sudo has its own PATH, which lacks the user's environment.
            command = shlex.join(["sudo", sys.executable, "-m", "kinedge", *sys.argv[1:]])
            raise KinedgeError(f"Installing needs root. Run: {command}")

    def locate_path(self, absolute_path: str | Path) -> Path:
        """Return where a path of the target is, as seen from this process."""
        return self.root / Path(absolute_path).relative_to("/")

    def find_board_profile(self) -> str | None:
        """Return the name of the board's directory in firmware_config, if it has one."""
        model_path = self.locate_path("/proc/device-tree/model")
        model = model_path.read_text(errors="replace") if model_path.exists() else ""
        return next((profile for name, profile in _PROFILE_BY_BOARD.items() if name in model), None)

    def create_user(self, sysusers_path: Path) -> None:
        """Create the user and group that the file at `sysusers_path` declares, if absent."""
        run_checked("systemd-sysusers", *self._root_options, sysusers_path)

    def assign_service_group(self, path: Path) -> None:
        """Make the service's group own `path`. The id is the target's, which may be an image."""
        if os.geteuid() == 0:
            entries = (
                line.split(":") for line in self.locate_path("/etc/group").read_text().split("\n")
            )
            group_id = next(int(entry[2]) for entry in entries if entry[0] == _SERVICE_GROUP)
            os.chown(path, -1, group_id)

    def start_service(self) -> None:
        """Enable the service and, on a live system, restart it and wait until it is ready."""
        run_checked("systemctl", *self._root_options, "enable", UNIT_NAME)
        if not self.is_live:
            return
        self.reload_system_files()
        try:
            run_checked("systemctl", "restart", UNIT_NAME)
        except KinedgeError as error:
            run_checked("journalctl", "--sync")
            cause = run_checked("journalctl", "--identifier=kinedge", "--lines=1", "--output=cat")
            raise KinedgeError(
                f"The service did not start. Its last log line:\n{cause.strip()}\n"
                "Fix that, or edit /etc/kinedge/kinedge.toml, and install again."
            ) from error

    def is_service_active(self) -> bool:
        """Return whether the service is running. In an image it never is."""
        query = ("systemctl", "show", "--value", "--property=ActiveState", UNIT_NAME)
        return self.is_live and run_checked(*query).strip() == "active"

    def stop_service(self) -> None:
        """Disable the service and, on a live system, stop it."""
        run_checked("systemctl", *(self._root_options or ["--now"]), "disable", UNIT_NAME)

    def reload_system_files(self) -> None:
        """Apply changed units and udev rules, also to a camera that is already plugged in."""
        if self.is_live:
            run_checked("systemctl", "daemon-reload")
            if Path("/run/udev/control").exists():
                run_checked("udevadm", "control", "--reload")
                run_checked("udevadm", "trigger", "--subsystem-match=usb")
