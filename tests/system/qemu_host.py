"""Boots Debian 12 under QEMU, with no network, and runs qemu_guest.py under its real systemd.

    cd tests && python -m system.qemu_host [RELEASED_REVISION]

Needs root, Debian's qemu-system-x86, debootstrap and e2fsprogs, and a relocatable interpreter, such
as uv's or conda's. The guest gets a copy of it in a private home directory. With a git revision,
the guest first installs that version under Debian's Python, and upgrades it.
"""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np

from camera_fixtures import FakeOpenNiCamera, compile_library
from kinedge.vision.model_store import DEFAULT_MODEL_DIRECTORY
from system.provisioning import (
    PYTHON_VERSION,
    SCRATCH_DIRECTORY,
    build_wheel,
    create_debian_root,
    get_output,
    install_packages,
)

DEBIAN_PACKAGES = [
    *("systemd", "systemd-sysv", "udev", "dbus", "linux-image-cloud-amd64"),
    *("python3-venv", "sudo", "procps", "libopenni2-0"),
]
DEBIAN_PYTHON_VERSION = "3.11"
HOME = "home/pi"
TEST_UNIT = f"""[Service]
ExecStart=/{HOME}/venv/bin/python -u /qemu_guest.py
ExecStopPost=systemctl poweroff --force
StandardOutput=tty
TTYPath=/dev/ttyS0
"""
KERNEL_OPTIONS = (
    "root=/dev/vda rw console=ttyS0 quiet panic=-1 systemd.wants=test.service "
    "systemd.mask=serial-getty@ttyS0.service systemd.default_timeout_start_sec=600"
)


def create_environment(root, name, python, version, requirement):
    get_output("chroot", root, python, "-m", "venv", "--without-pip", f"/{HOME}/{name}")
    site_packages = root / HOME / name / f"lib/python{version}/site-packages"
    install_packages(site_packages, version, "--compile-bytecode", requirement)


def create_home(root, released_revision):
    shutil.rmtree(root / HOME, ignore_errors=True)
    shutil.copytree(sys.base_prefix, root / HOME / "python", symlinks=True)
    python = f"/{HOME}/python/bin/python{PYTHON_VERSION}"
    create_environment(root, "venv", python, PYTHON_VERSION, f"{build_wheel()}[camera,mqtt]")
    pose_directory = root / HOME / "venv" / DEFAULT_MODEL_DIRECTORY.relative_to(sys.prefix)
    get_output(sys.executable, "-m", "kinedge", "fetch", "--into", pose_directory)
    if released_revision:
        wheel = build_wheel(released_revision)
        create_environment(root, "released", "/usr/bin/python3", DEBIAN_PYTHON_VERSION, wheel)
    (root / HOME).chmod(0o700)


def add_vendor_driver(directory):
    """Install the test driver, whose camera shows a bright, empty room."""
    shutil.rmtree(directory, ignore_errors=True)
    color, depth = np.full((480, 640, 3), 128, np.uint8), np.full((480, 640), 3000, np.uint16)
    FakeOpenNiCamera(directory, compile_library("openni_driver", SCRATCH_DIRECTORY), color, depth)


def build_disk(root, released_revision):
    create_home(root, released_revision)
    add_vendor_driver(root / "opt/vendor")
    shutil.copy(Path(__file__).with_name("qemu_guest.py"), root)
    (root / "etc/hostname").write_text("guest\n")
    (root / "etc/systemd/system/test.service").write_text(TEST_UNIT)
    disk = SCRATCH_DIRECTORY / "guest.img"
    disk.unlink(missing_ok=True)
    get_output("mkfs.ext4", "-q", "-m", 0, "-d", root, disk, "4G")
    return disk


def main(released_revision=None):
    root = create_debian_root("guest", DEBIAN_PACKAGES)
    disk = build_disk(root, released_revision)
    command = [
        *("qemu-system-x86_64", "-cpu", "Nehalem", "-m", "1536", "-nographic", "-no-reboot"),
        *("-nic", "none", "-drive", f"file={disk},format=raw,if=virtio,cache=unsafe"),
        *("-kernel", next(root.glob("boot/vmlinuz-*")), "-initrd", next(root.glob("boot/initrd*"))),
        *("-append", KERNEL_OPTIONS),
    ]
    has_passed = False
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE}
    with subprocess.Popen(["timeout", "2400", *command], errors="replace", **pipes) as guest:
        for line in guest.stdout:
            print(re.sub(r"\x1b(c|\[[?\d;]*\w)", "", line), end="", flush=True)
            has_passed |= "Every check passed." in line
    disk.unlink()
    sys.exit(not has_passed)


if __name__ == "__main__":
    main(*sys.argv[1:])
