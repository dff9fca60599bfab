"""Checks that the aarch64 wheels give the same events as this machine's.

    cd tests && python -m system.platforms [MODEL RECORDING...]

Needs root, Debian's qemu-user and debootstrap, and micromamba for an Arm interpreter.
By default the starter model runs on three performers.
"""

import json
import sys

from kinedge.model.file import STARTER_MODEL
from kinedge.performer import Performer, together
from kinedge.performer.keyframes import STARTER_MOVES
from kinedge.skeletons.recording_file import write_recording
from system.provisioning import (
    PYTHON_VERSION,
    build_wheel,
    create_debian_root,
    create_scratch_directory,
    get_output,
    install_packages,
)

# One core of a Pi 4. Without it, XNNPACK reads the host's description and fails.
CPUINFO = """processor\t: 0
Features\t: fp asimd evtstrm crc32 cpuid
CPU implementer\t: 0x41
CPU architecture: 8
CPU variant\t: 0x0
CPU part\t: 0xd08
CPU revision\t: 3

"""
SCORE_TOLERANCE = 0.0011  # Scores are rounded to three decimals.


def create_arm_python():
    """Return the command that runs an aarch64 Python with kinedge installed."""
    root = create_debian_root("arm64", ["libstdc++6"], "--arch=arm64", "--download-only")
    if not (root / "proc/cpuinfo").exists():
        for package in root.glob("var/cache/apt/archives/*.deb"):
            get_output("dpkg-deb", "--extract", package, root)
        (root / "proc/cpuinfo").write_text(CPUINFO)
    prefix = create_scratch_directory("arm64") / "python"
    options = "-q", "-y", "-c", "conda-forge", "--platform=linux-aarch64", "-p", prefix
    get_output("micromamba", "create", *options, f"python={PYTHON_VERSION}")
    site_packages = prefix / f"lib/python{PYTHON_VERSION}/site-packages"
    platform = "--python-platform=aarch64-manylinux_2_35"
    install_packages(site_packages, PYTHON_VERSION, platform, build_wheel())
    return ["qemu-aarch64", "-cpu", "cortex-a72", "-L", root, prefix / "bin/python"]


def write_default_inputs():
    path = create_scratch_directory("recording") / "performers.csv"
    performers = [Performer(person, person=person) for person in range(3)]
    scene = together(*(performer.perform(["idle", *STARTER_MOVES]) for performer in performers))
    write_recording(path, scene.recording)
    return [STARTER_MODEL, path]


def spot_events(python, inputs):
    """Return the events without their scores, and the scores."""
    lines = get_output(*python, "-m", "kinedge", "spot", *inputs, "--json").splitlines()
    events = [json.loads(line) for line in lines]
    return events, [event.pop("score") for event in events]


def main():
    inputs = sys.argv[1:] or write_default_inputs()
    expected_events, expected_scores = spot_events([sys.executable], inputs)
    assert expected_events, "there must be events to compare"
    events, scores = spot_events(create_arm_python(), inputs)
    assert events == expected_events
    max_error = max(abs(a - b) for a, b in zip(scores, expected_scores, strict=True))
    assert max_error <= SCORE_TOLERANCE, f"scores differ by {max_error}"
    print(f"aarch64 gives the same {len(events)} events, with scores within {max_error:.3f}")


if __name__ == "__main__":
    main()
