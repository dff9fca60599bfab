"""An IP camera, as MediaMTX on loopback, fed with H.264 by FFmpeg."""

import shutil
import signal
import subprocess
import time

import cv2
import psutil
import pytest

from camera_fixtures import (
    open_camera_source,
    open_capture_process,
    wait_for_fault,
    wait_for_images,
    wait_for_people,
)
from cli_helpers import require_dependency, run_command
from daemon_helpers import (
    find_free_port,
    start_daemon_process,
    wait_for_health,
    wait_for_message,
    wait_until,
    write_config,
)
from kinedge import Subscriber
from kinedge.cameras.faults import CaptureError
from rtsp_server import SECRET, RtspServer
from vision_fixtures import read_basketball_video


@pytest.fixture(scope="module")
def video_path(pose_models, tmp_path_factory):
    require_dependency(shutil.which("mediamtx"), "mediamtx (from conda-forge) on PATH")
    require_dependency(shutil.which("ffmpeg"), "ffmpeg")
    directory = tmp_path_factory.mktemp("rtsp")
    cv2.imwrite(str(directory / "person.bmp"), read_basketball_video(1)[0][0][..., ::-1])
    options = (
        "-v error -loop 1 -framerate 30 -i person.bmp -t 1 -pix_fmt yuv420p "
        "-c:v libx264 -preset ultrafast -g 10 person.mp4"
    )
    subprocess.run(["ffmpeg", *options.split()], cwd=directory, check=True)
    return directory / "person.mp4"


@pytest.fixture
def server(video_path, tmp_path):
    with RtspServer(tmp_path, video_path) as server:
        yield server


def test_slow_reader_gets_the_newest_frame(server):
    with open_capture_process(server.make_url()) as process:
        wait_for_images(process)
        time.sleep(1)
        request_time = time.monotonic()
        images = wait_for_images(process)
    assert images.color.shape == (480, 640, 3)
    assert images.skipped_count >= 15
    assert images.capture_time > request_time - 0.5


def test_source_names_each_fault_and_recovers(server):
    with open_camera_source(server.make_url()) as source:
        assert wait_for_people(source)
        server.process.send_signal(signal.SIGSTOP)
        assert wait_for_fault(source) == "camera stalled"
        server.stop()
        wait_until(lambda: wait_for_fault(source) == "camera unreachable")
        server.start()
        assert wait_for_people(source)


@pytest.mark.parametrize(
    ("video_filter", "expected_shape"),
    [("scale=2560:1440,setsar=1", (720, 1280, 3)), ("scale=704:576,setsar=16/11", (576, 1024, 3))],
)
def test_large_or_anamorphic_stream_is_resized(video_path, tmp_path, video_filter, expected_shape):
    options = f"-v error -vf {video_filter} -r 5 -g 2 -preset ultrafast"
    command = ["ffmpeg", "-i", video_path, *options.split(), tmp_path / "resized.mp4"]
    subprocess.run(command, check=True)
    with (
        RtspServer(tmp_path, tmp_path / "resized.mp4") as server,
        open_capture_process(server.make_url()) as process,
    ):
        assert wait_for_images(process).color.shape == expected_shape


@pytest.mark.parametrize(
    ("url_parts", "fault", "min_retry_delay_seconds"),
    [
        ({"password": f"{SECRET}-typo"}, "camera rejected the login", 60),
        ({"path": "absent"}, "no stream at that URL", 0),
    ],
)
def test_open_failure_is_named(server, capfd, url_parts, fault, min_retry_delay_seconds):
    with (
        open_capture_process(server.make_url(**url_parts)) as process,
        pytest.raises(CaptureError) as raised,
    ):
        process.wait_until_opened()
    assert raised.value.fault.name == fault
    assert raised.value.fault.min_retry_delay_seconds == min_retry_delay_seconds
    assert SECRET not in str(raised.value) + "".join(capfd.readouterr())


def test_daemon_never_reveals_the_password(server, tmp_path):
    config_path = write_config(tmp_path / "kinedge.toml", source=server.make_url())
    with (
        start_daemon_process("--config", config_path) as process,
        Subscriber(process.endpoint, topics=["health/", "presence/"]) as subscriber,
    ):
        wait_for_message(subscriber, "presence", lambda message: message.people)
        (worker,) = psutil.Process(process.pid).children()
        output = [worker.cmdline(), worker.environ()]
        server.stop()
        output.append(wait_for_health(subscriber, "camera unreachable"))
        process.terminate()
        output += [process.stdout.read(), process.stderr.read()]
    assert "camera unreachable" in output[-1]
    assert SECRET not in repr(output)


@pytest.mark.parametrize("command", ["doctor", "record"])
def test_commands_never_reveal_the_password(pose_models, tmp_path, command):
    url = f"rtsp://admin:{SECRET}@127.0.0.1:{find_free_port()}/live?password={SECRET}"
    arguments = [tmp_path, "wave", "--subject", "Ann"] if command == "record" else []
    result = run_command("kinedge", command, *arguments, "--source", url)
    assert result.returncode == 1
    assert "camera unreachable" in result.stdout + result.stderr
    assert SECRET not in result.stdout + result.stderr
