"""Capture faults. Their names appear in `health/`, so they are part of the wire format."""

from msgspec import Struct

NO_CAMERA = "no camera"
NO_PERMISSION = "no permission for the camera"
BUSY = "camera is busy or won't open"
STALLED = "camera stalled"
CRASHED = "camera driver crashed"
HUNG = "camera driver hung"

STOP_SERVICE_REMEDY = "If the service holds it, run `sudo systemctl stop kinedge`."


class CameraFault(Struct, tag=True, frozen=True):
    """Why a camera delivers no usable frames, and what the user can do about it."""

    name: str
    """A few words that stay constant while the fault lasts."""
    remedy: str
    min_retry_delay_seconds: float = 0.0


class CaptureError(Exception):
    """Carries a `CameraFault`. The capture process that raises it exits."""

    def __init__(self, name: str, remedy: str, min_retry_delay_seconds: float = 0.0) -> None:
        super().__init__(f"{name}. {remedy}")
        self.fault = CameraFault(name, remedy, min_retry_delay_seconds)


def make_permission_error(device_path: object) -> CaptureError:
    """Return the error for a `device_path` that this user can't open."""
    return CaptureError(
        NO_PERMISSION,
        f"This user can't write to {device_path}. Run `sudo usermod -aG video $USER` and log in "
        "again. `sudo kinedge install` adds the udev rules, and lets the service open the "
        "devices of its `source`. Then replug the camera.",
    )
