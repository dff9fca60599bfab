"""A live camera, as a fake driver under the real OpenNI2."""

import itertools
import os
import time

import numpy as np
import psutil
import pytest

from camera_fixtures import (
    open_camera_source,
    open_capture_process,
    wait_for_capture,
    wait_for_fault,
    wait_for_images,
)
from daemon_helpers import start_daemon_process, wait_for_health, wait_for_message, wait_until
from kinedge import KinedgeError, Subscriber, Tracker
from kinedge.cameras.config import CameraConfig
from kinedge.cameras.registry import BACKENDS
from vision_fixtures import KINECT_INTRINSICS, load_five_people_frame

FAULT_BY_STATE = {
    "unplugged": "no camera",
    "crash": "camera driver crashed",
    "stall": "camera stalled",
    "dark covered": "too dark",
    "stall hang-on-stop": "camera stalled",
}
CYCLE_COUNT = int(os.environ.get("KINEDGE_CAMERA_CYCLES", len(FAULT_BY_STATE) + 3))


@pytest.fixture(scope="module")
def expected_people(pose_models):
    return Tracker().track(*load_five_people_frame(), KINECT_INTRINSICS, 0).people


@pytest.mark.parametrize("state", ["", "stuck-mirror", "tenths padded"])
def test_mode_mirroring_units_and_fov_do_not_change_skeletons(
    openni_camera, expected_people, state
):
    openni_camera.set_state(f"calibrated {state}")
    with open_camera_source("camera:test://0", openni_camera.make_config()) as source:
        people = wait_for_capture(source).frame.people
    assert people.keys() == expected_people.keys() == {1, 2}
    for person, pose in people.items():
        np.testing.assert_allclose(pose, expected_people[person], atol=0.001)


@pytest.mark.parametrize(
    ("state", "fov_degrees", "focal_pixels", "has_warning"),
    [
        ("", None, 532.6, True),
        ("", 90, 320, True),
        ("orbbec", None, 570, True),
        ("calibrated", None, 525, False),
    ],
)
def test_depth_lens_reported_for_color_is_replaced_on_ps1080(
    openni_camera, state, fov_degrees, focal_pixels, has_warning
):
    openni_camera.set_state(state)
    config = openni_camera.make_config(color_fov_degrees=fov_degrees)
    with open_capture_process("camera", config) as process:
        assert bool(process.wait_until_opened().fov_warning) == has_warning
        fx, fy, _, _ = wait_for_images(process).intrinsics
    assert [fx, fy] == pytest.approx([focal_pixels] * 2, abs=0.1)


def test_slow_reader_gets_the_newest_frame_and_dropped_frames_are_counted(openni_camera):
    with open_camera_source("camera", openni_camera.make_config()) as source:
        first = wait_for_capture(source)
        time.sleep(0.5)
        request_time = time.monotonic()
        second = wait_for_capture(source)
    assert request_time - 0.04 < second.capture_time < time.monotonic()
    assert second.frame.t - first.frame.t > 0.45
    assert source.dropped_frame_count >= 2


def test_frames_within_the_minimum_interval_are_skipped(openni_camera):
    with open_capture_process("camera", openni_camera.make_config()) as process:
        first, second = (wait_for_images(process, 0.3) for _ in range(2))
    assert second.timestamp - first.timestamp > 0.28
    assert second.skipped_count >= 2


def test_last_degradation_level_tracks_one_person_and_is_reversible(openni_camera):
    with open_camera_source("camera", openni_camera.make_config()) as source:
        assert list(wait_for_capture(source).frame.people) == [1, 2]
        source.set_degradation_level(len(source.degradation_levels))
        wait_until(lambda: len(wait_for_capture(source).frame.people) == 1)
        source.set_degradation_level(0)
        wait_until(lambda: len(wait_for_capture(source).frame.people) == 2)


@pytest.mark.parametrize(
    ("state", "source_text", "fault", "remedy"),
    [
        ("no-color", "camera", "camera has no colour stream", "uvc ="),
        ("no-registration", "camera", "camera can't register depth to colour", "vendor's"),
        ("busy", "camera", "camera is busy or won't open", "systemctl stop kinedge"),
        ("covered", "camera", "no depth readings", "Uncover"),
        ("", "camera:test://7", "no camera at that URI", "camera:test://0"),
    ],
)
def test_fault_is_named_and_its_remedy_logged(
    openni_camera, caplog, state, source_text, fault, remedy
):
    openni_camera.set_state(state)
    with open_camera_source(source_text, openni_camera.make_config()) as source:
        assert wait_for_fault(source) == fault
    assert remedy in source.remedy
    assert remedy in caplog.text


def test_driver_that_hangs_while_opening_is_killed(openni_camera, monkeypatch):
    openni_camera.set_state("hang-on-open")
    other_children = set(psutil.Process().children())
    monkeypatch.setitem(BACKENDS, "openni", BACKENDS["openni"]._replace(open_timeout_seconds=1))
    with open_camera_source("camera", openni_camera.make_config()) as source:
        (hung_process,) = set(psutil.Process().children()) - other_children
        assert wait_for_fault(source) == "camera driver hung"
        openni_camera.set_state("")
        assert wait_for_capture(source).frame.people
        assert not hung_process.is_running()


def test_missing_library_is_an_error_at_startup(pose_models, tmp_path):
    with pytest.raises(KinedgeError, match=r"absent\.so.*apt install libopenni2-0"):
        open_camera_source("camera", CameraConfig(library=str(tmp_path / "absent.so")))


def test_color_comes_from_a_webcam_until_it_is_unplugged(openni_camera, webcam, expected_people):
    openni_camera.set_state("no-color stuck-mirror")
    config = openni_camera.make_config(uvc=webcam.source, color_fov_degrees=62.7)
    with open_camera_source("camera", config) as source:
        people = wait_for_capture(source).frame.people
        for person, pose in expected_people.items():
            np.testing.assert_allclose(people[person][:4], pose[:4], atol=0.05)
        webcam.set_state("unplugged")
        assert wait_for_fault(source) == "colour camera stalled"


@pytest.mark.timeout(120 + 20 * CYCLE_COUNT)
def test_daemon_reports_and_recovers_from_each_fault_without_leaks(openni_camera):
    openni_camera.set_state("unplugged")
    with (
        start_daemon_process("--config", openni_camera.write_config_file()) as process,
        Subscriber(process.endpoint, topics=["health/", "presence/"]) as subscriber,
    ):
        daemon = psutil.Process(process.pid)
        wait_for_health(subscriber, "no camera")
        handle_counts, resident_bytes, recovery_seconds = set(), [], []
        for state, fault in itertools.islice(itertools.cycle(FAULT_BY_STATE.items()), CYCLE_COUNT):
            openni_camera.set_state(state)
            wait_for_health(subscriber, fault)
            wait_for_message(subscriber, "health", lambda message: not message.tracking)
            openni_camera.set_state("")
            repair_time = time.time()
            presence = wait_for_message(subscriber, "presence", lambda message: message.people)
            recovery_seconds.append(presence.time - repair_time)
            (worker,) = daemon.children()
            handle_counts.add((daemon.num_fds(), daemon.num_threads()))
            resident_bytes.append(daemon.memory_info().rss)
        wait_for_message(
            subscriber, "health", lambda message: message.fps and fault not in message.state
        )
    # The first dark frame allocates the buffers for shaded depth, once.
    growth_bytes = resident_bytes[-1] - resident_bytes[len(FAULT_BY_STATE) - 1]
    print(f"slowest recovery {max(recovery_seconds):.1f} s; memory growth {growth_bytes} bytes")
    assert max(recovery_seconds) < 10
    assert len(handle_counts) == 1
    assert growth_bytes < 3e6
    wait_until(lambda: not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE)


def test_timeout_while_loading_the_driver_is_retried(openni_camera, pose_models, monkeypatch):
    monkeypatch.setattr("kinedge.cameras.worker_client._LOAD_TIMEOUT_SECONDS", 0)
    with open_camera_source("camera:test://0", openni_camera.make_config()) as source:
        assert source.fault == "camera driver hung"
        monkeypatch.undo()
        assert wait_for_capture(source).frame.people
