import pytest

from kinedge.cameras import usb
from kinedge.cameras.faults import CaptureError


@pytest.mark.parametrize(
    ("usb_id", "name", "remedy"),
    [
        ("2bc5:0401", "Orbbec Astra", "liborbbec.so"),
        ("2bc5:065b", "Orbbec Astra Mini Pro", "liborbbec.so"),
        ("2bc5:0614", "Orbbec camera 2bc5:0614", "liborbbec.so"),
        ("2bc5:066b", "Orbbec Femto Bolt", "--source /dev/videoN"),
        ("2bc5:0a12", "Orbbec camera 2bc5:0a12", "--source /dev/videoN"),
        ("045e:02ae", "Kinect v1", "libfreenect"),
        ("045e:097c", "Azure Kinect", "kinedge.Tracker"),
        ("8086:0b07", "RealSense D435", "--source realsense"),
        ("03e7:f63b", "Luxonis OAK", "kinedge.Tracker"),
    ],
)
def test_camera_that_openni_does_not_list_is_named(usb_bus, usb_id, name, remedy):
    usb_bus.add_device(usb_id)
    fault = usb.diagnose_missing_camera().fault
    assert fault.name == f"no driver for the {name}"
    assert remedy in fault.remedy


def test_webcam_is_suggested_but_not_substituted(usb_bus):
    usb_bus.add_video_device(0, usb_bus.add_device("046d:0825"), name="C270")
    fault = usb.diagnose_missing_camera().fault
    assert fault.name == "no camera"
    assert "C270 instead, pass --source webcam" in fault.remedy


def test_webcams_exclude_codecs_metadata_and_depth_devices(usb_bus):
    realsense, logitech = usb_bus.add_device("8086:0b07", 5), usb_bus.add_device("046d:0825", 6)
    usb_bus.add_video_device(0, None)
    usb_bus.add_video_device(1, realsense)
    first = usb_bus.add_video_device(8, logitech)
    usb_bus.add_video_device(9, logitech, index=1)
    second = usb_bus.add_video_device(10, usb_bus.add_device("046d:085c", 7))
    assert [webcam.path for webcam in usb.list_webcams()] == [first, second]


def test_color_device_of_an_astra_pro_is_found_among_webcams(usb_bus):
    laptop, astra = usb_bus.add_device("046d:0825", 5), usb_bus.add_device("2bc5:0501", 6)
    usb_bus.add_video_device(0, laptop)
    usb_bus.add_video_device(1, astra, index=1)
    expected_path = usb_bus.add_video_device(2, astra)
    assert usb.find_color_device("2bc5:0403") == str(expected_path)


def test_missing_color_device_is_a_fault_only_for_models_that_have_one(usb_bus):
    assert usb.find_color_device("1d27:0601") is None
    with pytest.raises(CaptureError, match="no colour camera"):
        usb.find_color_device("2bc5:0403")
