"""Checks of the depth cameras on USB. They need neither a camera library nor OpenCV."""

import stat
from collections.abc import Iterator
from pathlib import Path

from kinedge.cameras import usb
from kinedge.diagnostics.results import CheckResult
from kinedge.sources.spec import SourceSpec


def check_other_cameras(spec: SourceSpec) -> Iterator[CheckResult]:
    """Name each attached depth camera whose depth `spec` does not read, and say what works."""
    cameras_by_name = {camera.model.name: camera for camera in usb.list_depth_cameras()}
    for name, camera in cameras_by_name.items():
        if camera.model.backend != spec.kind:
            detail = f"{name} (USB {camera.usb_id}) is attached; {spec} does not read its depth"
            yield CheckResult("usb", "warn", detail, camera.model.advice)


def check_openni_drivers(library_path: Path, camera: usb.DepthCamera | None) -> CheckResult:
    """Check that the drivers beside `library_path` include one for `camera`, if it is given."""
    directory = library_path.parent / "OpenNI2" / "Drivers"
    paths = directory.glob("lib*.so*")
    names = sorted({path.name.removeprefix("lib").partition(".")[0] for path in paths})
    detail = f"{', '.join(names) or 'none'} in {directory}"
    if camera:
        model = camera.model
        if not (model.openni_driver and any(model.openni_driver in name for name in names)):
            return CheckResult(
                "drivers", "fail", f"none for the {model.name}: {detail}", model.advice
            )
    if not names:
        return CheckResult("drivers", "warn", detail, "Keep OpenNI2/Drivers beside the library.")
    return CheckResult("drivers", "ok", detail)


def check_openni_permissions(camera: usb.DepthCamera | None) -> CheckResult:
    """Check that this user can open the USB device of `camera`, and that not every user can."""
    if not (camera and camera.model.openni_driver):
        return CheckResult("permissions", "skip", "needs a known camera on USB")
    if error := usb.find_permission_error():
        return CheckResult("permissions", "fail", error.fault.name, error.fault.remedy)
    if camera.path.stat().st_mode & stat.S_IWOTH:
        remedy = (
            "`sudo kinedge install` adds a udev rule that limits it to the group `video`. "
            "Remove any vendor's rule in /etc/udev/rules.d that sorts before it, and replug."
        )
        return CheckResult("permissions", "warn", f"every user can open {camera.path}", remedy)
    return CheckResult("permissions", "ok", f"this user can open {camera.path}")
