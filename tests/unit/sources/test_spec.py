import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinedge import KinedgeError
from kinedge.sources.spec import parse_source

SECRET = "s3cret"


@pytest.mark.parametrize(
    ("text", "kind", "target"),
    [
        ("camera", "openni", ""),
        ("camera:1d27/0601@1/4", "openni", "1d27/0601@1/4"),
        ("webcam", "webcam", ""),
        ("webcam:2", "webcam", "2"),
        ("/dev/video12", "webcam", "/dev/video12"),
        ("/dev/v4l/by-path/usb-0:1.2:1.0-video", "webcam", "/dev/v4l/by-path/usb-0:1.2:1.0-video"),
        ("picamera", "picamera", ""),
        ("realsense:0123", "realsense", "0123"),
        ("RTSP://[::1]:8554/a.mp4", "rtsp", "RTSP://[::1]:8554/a.mp4"),
        ("zmq:tcp://127.0.0.1:5557", "zmq", "tcp://127.0.0.1:5557"),
        ("performer", "performer", ""),
        ("performer:sit,fall=40", "performer", "sit,fall=40"),
        ("camera.ONI", "oni", "camera.ONI"),
        (r"C:\clips\webcam.MOV", "video", r"C:\clips\webcam.MOV"),
        ("/dev/shm/a@b=c.csv", "recording", "/dev/shm/a@b=c.csv"),
    ],
)
def test_source_string_is_parsed(text, kind, target):
    spec = parse_source(text)
    assert (spec.kind, spec.target) == (kind, target)
    assert spec.is_file == (kind in ("oni", "video", "recording"))


@pytest.mark.parametrize("text", ["", "webcam:front", "kinect", "clip.gif", "http://host/a.mp4"])
def test_invalid_source_lists_the_valid_forms(text):
    with pytest.raises(KinedgeError, match=r"is not a source\. Use webcam"):
        parse_source(text)


def test_specs_that_differ_only_in_password_are_unequal():
    first, second = (parse_source(f"rtsp://admin:{word}@cam:554/live") for word in "ab")
    assert first != second
    assert str(first) == repr(second) == "rtsp://cam:554"


@given(
    st.sampled_from(["rtsp://", "rtsps://", "rtps://", "http://", "rtsp:/", " rtsp://", ""]),
    st.sampled_from(["admin:{}@cam/live", "cam/?password={}", "cam/user=a_password={}_1.sdp"]),
    st.text("@:/?#%1a ", max_size=4),
    st.text("@:/?#%1a ", max_size=4),
)
def test_password_appears_in_neither_name_nor_error(scheme, template, prefix, suffix):
    try:
        output = str(parse_source(scheme + template.format(prefix + SECRET + suffix)))
    except KinedgeError as error:
        output = str(error)
    assert SECRET not in output


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("webcam", ("char-video4linux",)),
        ("picamera", ("char-video4linux", "char-media", "char-dma_heap")),
        ("rtsp://cam/live", ()),
        ("performer", ()),
    ],
)
def test_source_lists_only_the_devices_that_it_needs(text, expected):
    assert parse_source(text).device_classes == expected
