"""Measures the capture process and the daemon with each kind of camera, on fake devices.

Usage: python benchmarks/capture.py

Needs the test suite's dependencies, with mediamtx and ffmpeg on PATH. One person is in view.
"""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil

sys.path.append(str(Path(__file__).parent.parent / "tests"))

import camera_fixtures as fakes
from daemon_helpers import start_daemon_process, wait_for_message
from kinedge import Subscriber
from rtsp_server import RtspServer
from vision_fixtures import get_data_path, read_basketball_video

SAMPLE_SECONDS = 10


def measure_source(
    name: str, source: str, directory: Path, camera_table: str = "", **environment: str
) -> None:
    config_path = directory / "kinedge.toml"
    config_path.write_text(f'source = "{source}"\nbudget_ms = 60000\n[camera]\n{camera_table}')
    with (
        start_daemon_process("--config", config_path, env=os.environ | environment) as process,
        Subscriber(process.endpoint, topics=["presence/"]) as subscriber,
    ):
        wait_for_message(subscriber, "presence", lambda message: message.people)
        daemon = psutil.Process(process.pid)
        children = daemon.children(recursive=True)
        # The script that stands in for rpicam-vid says nothing about the real program.
        children = [child for child in children if "rpicam_vid" not in str(child.cmdline())]
        start_seconds = read_cpu_seconds(children)
        time.sleep(SAMPLE_SECONDS)
        cpu_percent = 100 * (read_cpu_seconds(children) - start_seconds) / SAMPLE_SECONDS
        memory = [each.memory_info() for each in (daemon, *children)]
    rss_mb = sum(usage.rss for usage in memory) / 1e6
    capture_mb = rss_mb - memory[0].rss / 1e6
    print(f"| {name} | {cpu_percent:.1f} % | {capture_mb:.0f} MB | {rss_mb:.0f} MB |", flush=True)


def read_cpu_seconds(processes: list[psutil.Process]) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def encode_video(path: Path, size: str) -> Path:
    video_path = get_data_path("video/a7_s6_t1_color.avi")
    options = (
        f"-v error -vf scale={size},setsar=1 -r 30 -g 30 -bf 0 -preset veryfast -pix_fmt yuv420p"
    )
    subprocess.run(["ffmpeg", "-i", video_path, *options.split(), path], check=True)
    return path


def main(directory: Path) -> None:
    color, depth = read_basketball_video(1)[0]
    print(
        "| Source | Capture, of one core | Capture, resident | With the daemon |\n"
        + "|---" * 4
        + "|"
    )

    library = fakes.compile_library("v4l2_webcam", directory)
    webcam = fakes.FakeWebcam(directory / "webcam", library, [color])
    measure_source("webcam", webcam.source, directory, **webcam.environment)

    picamera = fakes.FakePiCamera(directory / "picamera")
    picamera.set_state("imx219")
    picamera.set_image(color)
    measure_source("picamera", "picamera", directory, PATH=str(picamera.directory))

    driver = fakes.compile_library("openni_driver", directory)
    openni = fakes.FakeOpenNiCamera(directory / "openni", driver, color, depth)
    measure_source("camera", "camera", directory, f'library = "{openni.library}"')

    recording_path = fakes.record_realsense(directory, color, depth * np.uint16(4))
    python = fakes.FakeRealSense(directory / "realsense", recording_path).config.realsense_python
    measure_source("realsense", "realsense", directory, f'realsense_python = "{python}"')

    for size in ("640x480", "1920x1080"):
        with RtspServer(directory, encode_video(directory / f"{size}.mp4", size)) as server:
            measure_source(f"rtsp, {size}", server.make_url(), directory)


if __name__ == "__main__":
    with TemporaryDirectory() as directory_name:
        main(Path(directory_name))
