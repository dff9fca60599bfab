"""The branches for macOS and Windows. OpenCV's Linux build can't open their capture APIs."""

import sys

import pytest

from kinedge import KinedgeError
from kinedge.cameras.config import CameraConfig
from kinedge.cameras.faults import CaptureError
from kinedge.cameras.webcam import Webcam
from kinedge.sources.camera import start_capture_process
from kinedge.sources.spec import parse_source

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="would open a real camera")


@pytest.mark.parametrize(
    ("platform", "target", "message"),
    [
        ("darwin", "", "Webcam 0 .* System Settings > Privacy & Security > Camera"),
        ("win32", "1", "Webcam 1 .* Settings > Privacy & security > Camera"),
        ("win32", "/dev/video0", "Use webcam:INDEX"),
    ],
)
def test_webcam_failure_has_the_platform_remedy(monkeypatch, platform, target, message):
    monkeypatch.setattr(sys, "platform", platform)
    with pytest.raises(CaptureError, match=message):
        Webcam(target, None)


@pytest.mark.parametrize("source", ["camera", "picamera", "a.oni"])
def test_linux_only_source_is_rejected_elsewhere(monkeypatch, source):
    monkeypatch.setattr(sys, "platform", "darwin")
    with pytest.raises(KinedgeError, match=r"only on Linux.*--source webcam"):
        start_capture_process(parse_source(source), CameraConfig())
