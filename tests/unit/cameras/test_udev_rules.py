import re
from pathlib import Path

import pytest

from cli_helpers import ROOT, require_dependency
from kinedge.cameras.usb_models import MODELS

RULES_PATH = ROOT / "firmware_config/60-kinedge.rules"
DEBIAN_RULES_PATH = Path("/lib/udev/rules.d/60-libopenni2-0.rules")


def is_covered(usb_id):
    pattern = r'idVendor\}=="([\w|]+)"(?:, ATTR\{idProduct\}=="([\w|]+)")?, GOTO="kinedge_camera"'
    return any(
        re.fullmatch(f"({vendors}):({products or '.*'})", usb_id)
        for vendors, products in re.findall(pattern, RULES_PATH.read_text())
    )


def test_rules_cover_every_camera_with_a_backend():
    assert [key for key, model in MODELS.items() if model.backend and not is_covered(key)] == []


@pytest.mark.parametrize("usb_id", ["045e:0745", "8086:0a2b", "046d:0825"])
def test_rules_do_not_cover_other_devices(usb_id):
    assert not is_covered(usb_id)


def test_rules_override_the_world_writable_mode_of_debian():
    require_dependency(DEBIAN_RULES_PATH.exists(), "libopenni2-0")
    pattern = r'idProduct\}=="(\w+)", ATTR\{idVendor\}=="(\w+)", MODE:="0666"'
    devices = re.findall(pattern, DEBIAN_RULES_PATH.read_text())
    assert devices
    assert all(is_covered(f"{vendor}:{product}") for product, vendor in devices)
    assert RULES_PATH.name < DEBIAN_RULES_PATH.name
    assert 'GROUP:="video", MODE:="0660"' in RULES_PATH.read_text().splitlines()
