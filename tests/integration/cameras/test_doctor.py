import socket

import cv2
import numpy as np
import pytest

from cli_helpers import get_error_output, parse_json_lines, run_command
from daemon_helpers import make_config
from kinedge.cameras.config import CameraConfig
from kinedge.diagnostics.checks import run_checks
from vision_fixtures import load_five_people_frame

ORANGE, BLUE = (255, 150, 0), (0, 190, 255)


def get_results(**settings):
    return {result.check: result for result in run_checks(make_config(**settings), None)}


def test_working_camera_passes_and_snapshot_colors_the_sides(openni_camera, tmp_path):
    snapshot_path = tmp_path / "now.png"
    options = "--config", openni_camera.write_config_file(), "--snapshot", snapshot_path, "--json"
    lines = parse_json_lines(run_command("kinedge", "doctor", *options))
    assert {tuple(line) for line in lines} == {("check", "state", "detail", "cure")}
    details = {line["check"]: line["detail"] for line in lines}
    assert list(details) == [
        *("pose models", "library", "drivers", "permissions", "camera", "streams", "lens"),
        *("light", "people", "snapshot", "model", "runtime", "port"),
    ]
    assert "color 640×480, 62° wide; depth 640×480" in details["streams"]
    assert details["people"] == "2 tracked, at 1.8 m, 2.0 m"
    image = cv2.imread(str(snapshot_path), cv2.IMREAD_COLOR_RGB)
    np.testing.assert_array_equal(image[:, 200:400], load_five_people_frame()[0][:, 200:400])
    left_column, right_column = (
        np.nonzero((image[:, :200] == color).all(axis=2))[1].mean() for color in (ORANGE, BLUE)
    )
    assert left_column < right_column


def test_missing_camera_fails_with_a_remedy_and_other_checks_still_run(openni_camera):
    openni_camera.set_state("unplugged")
    result = run_command("kinedge", "doctor", "--config", openni_camera.write_config_file())
    lines = [" ".join(line.split()) for line in result.stdout.splitlines()]
    assert result.returncode == 1
    assert lines[lines.index("FAIL camera no camera") + 1].startswith("Plug in")
    assert "skip light needs the camera" in lines
    assert lines[-1].startswith("ok port")


def test_dark_depth_camera_passes_with_a_warning(openni_camera):
    openni_camera.set_state("dark")
    options = "--config", openni_camera.write_config_file(), "--json"
    result = run_command("kinedge", "doctor", *options)
    [light] = [line for line in parse_json_lines(result) if line["check"] == "light"]
    assert (result.returncode, light["state"]) == (0, "warn")
    assert "depth alone" in light["cure"]


def test_lit_camera_without_depth_readings_fails(openni_camera):
    openni_camera.set_state("covered")
    light = get_results(camera=openni_camera.make_config())["light"]
    assert light.state == "fail"
    assert light.detail.startswith("no depth readings")


def test_dark_image_without_depth_and_missing_pose_models_both_fail(openni_camera, tmp_path):
    openni_camera.set_state("dark covered")
    results = get_results(camera=openni_camera.make_config(pose_models=str(tmp_path)))
    assert (results["light"].state, results["people"].state) == ("fail", "skip")
    assert f"kinedge fetch --into {tmp_path}" in results["pose models"].detail


def test_missing_library_missing_model_and_busy_port_all_fail(pose_models, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        results = get_results(
            camera=CameraConfig(library=str(tmp_path / "absent.so")),
            model=str(tmp_path / "absent.kinedge"),
            bind=f"tcp://127.0.0.1:{server.getsockname()[1]}",
        )
    failed_checks = [check for check, result in results.items() if result.state == "fail"]
    assert failed_checks == ["library", "model", "port"]
    assert "libopenni2-0" in results["library"].remedy


@pytest.mark.parametrize(
    ("usb_id", "name", "remedy"),
    [
        ("2bc5:0401", "Orbbec Astra", "liborbbec.so"),
        ("045e:02ae", "Kinect v1", "libfreenect"),
        ("8086:0b07", "RealSense D435", "--source realsense"),
    ],
)
def test_camera_without_a_driver_is_identified_by_usb_id(
    openni_camera, usb_bus, usb_id, name, remedy
):
    openni_camera.set_state("unplugged")
    usb_bus.add_device(usb_id)
    result = get_results(camera=openni_camera.make_config())["drivers"]
    assert result.state == "fail"
    assert name in result.detail
    assert remedy in result.remedy


@pytest.mark.parametrize(("mode", "state"), [(None, "fail"), (0o666, "warn"), (0o660, "ok")])
def test_permissions_check_reads_the_device_node(openni_camera, usb_bus, mode, state):
    openni_camera.set_state("unplugged")
    (openni_camera.directory / "OpenNI2/Drivers/libPS1080.so").touch()
    usb_bus.add_device("1d27:0601", mode=mode)
    results = get_results(camera=openni_camera.make_config())
    permissions = results["permissions"]
    assert (results["drivers"].state, permissions.state) == ("ok", state)
    assert "dev/bus/usb/001/004" in permissions.detail + permissions.remedy


@pytest.mark.parametrize(
    ("usb_id", "name", "remedy"),
    [
        ("2bc5:0800", "Orbbec Gemini 335", "--source /dev/videoN"),
        ("03e7:2485", "Luxonis OAK", "kinedge.Tracker"),
        ("8086:0b5c", "RealSense D455", "--source realsense"),
    ],
)
def test_other_camera_is_named_even_without_openni(pose_models, usb_bus, usb_id, name, remedy):
    usb_bus.add_device(usb_id)
    result = get_results(camera=CameraConfig(library="absent.so"))["usb"]
    assert result.detail.startswith(f"{name} (USB {usb_id})")
    assert remedy in result.remedy


def test_source_without_images_skips_the_camera_checks():
    assert list(get_results(source="performer")) == ["model", "runtime", "port"]


def test_missing_recording_fails(tmp_path):
    result = get_results(source=str(tmp_path / "absent.csv"))["recording"]
    assert result.state == "fail"
    assert "absent.csv" in result.detail


def test_source_without_images_rejects_a_snapshot(tmp_path):
    options = "--source", "performer", "--snapshot", tmp_path / "now.png"
    assert "has no images" in get_error_output(run_command("kinedge", "doctor", *options))
