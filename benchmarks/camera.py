"""The cost of the camera path, beside MediaPipe Pose. It needs ffmpeg and $KINEDGE_DATA.

    python3.11 -m venv /tmp/mediapipe && /tmp/mediapipe/bin/pip install mediapipe==0.10.18
    python benchmarks/camera.py /tmp/mediapipe/bin/python [video] [call] [dataset] [daemon]

Times are processor times. The two take turns, so that other load affects both alike.
"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil

sys.path.append(str(Path(__file__).parent.parent / "tests"))

from camera_fixtures import FakeOpenNiCamera, FakeWebcam, compile_library
from daemon_helpers import start_daemon_process, wait_for_message
from kinedge import Subscriber
from kinedge.video.decoder import VideoDecoder
from kinedge.video.reader import read_videos
from kinedge.video.tracking import TrackingOptions, track_frames
from kinedge.vision import model_store
from kinedge.vision.blazepose import Detector, Landmarker
from kinedge.vision.detector_scheduler import compute_tiles
from vision_fixtures import (
    encode_video,
    get_data_path,
    load_five_people_frame,
    make_empty_room,
    read_video_images,
)

ROUND_COUNT = 2
VIDEO_SECONDS = 10
DAEMON_SECONDS = 15
NOISE_LEVELS = 3
LIMB_LANDMARKS = [*range(11, 17), *range(23, 29)]


def run_peer(mode: str, video: Path) -> tuple[float, list[float], list]:
    command = [sys.argv[1], Path(__file__).with_name("mediapipe_baseline.py")]
    result = subprocess.run(
        command, input=f"{mode} {video}\n", capture_output=True, text=True, check=True
    )
    return tuple(json.loads(result.stdout))


def read_gesture_images() -> list[np.ndarray]:
    """Return consecutive 15 Hz gestures of one person. At 30 Hz, no two frames are the same."""
    names = [f"labelled_videos/gestures/a{action}_s2_t1.mp4" for action in range(1, 10)]
    return [image for name in names for image in read_video_images(name)][: 30 * VIDEO_SECONDS]


def write_static_video(path: Path, image: np.ndarray) -> Path:
    rng = np.random.default_rng(0)
    noise = (rng.normal(0, NOISE_LEVELS, (*image.shape[:2], 1)) for _ in range(30 * VIDEO_SECONDS))
    return encode_video(path, [(image + each).clip(0, 255).astype(np.uint8) for each in noise], 30)


def print_comparison(name: str, rounds_ms: list[tuple[float, float]]) -> None:
    kinedge_ms, peer_ms = np.array(rounds_ms).T
    ratios = kinedge_ms / peer_ms
    print(
        f"{name}: kinedge {kinedge_ms.mean():.1f} ms, MediaPipe {peer_ms.mean():.1f} ms; ratio "
        f"{kinedge_ms.mean() / peer_ms.mean():.3f} ({ratios.min():.3f} to {ratios.max():.3f})",
        flush=True,
    )


@contextmanager
def pin_to_one_core() -> Iterator[None]:
    """MediaPipe's threads would otherwise add the time that they spend waiting for each other."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    yield
    os.sched_setaffinity(0, cores)


@pin_to_one_core()
def compare_video_cost(directory: Path) -> None:
    seated = read_video_images("labelled_videos/gestures/a24_s2_t1.mp4")[0]
    videos = {
        "gesturing": encode_video(directory / "gesturing.mp4", read_gesture_images(), 30),
        "sitting still": write_static_video(directory / "still.mp4", seated),
        "empty room": write_static_video(directory / "empty.mp4", make_empty_room()[0]),
    }
    tracker = TrackingOptions().create_tracker()
    for name, video in videos.items():
        rounds_ms = []
        for _ in range(ROUND_COUNT):
            start = time.process_time()
            frames = list(track_frames(VideoDecoder(video), tracker))
            seconds = time.process_time() - start, run_peer("tracking", video)[0]
            rounds_ms.append(np.multiply(seconds, 1000 / VIDEO_SECONDS))
        occupancy = np.mean([bool(frame.people) for frame in frames])
        print_comparison(f"a second of video, {name} (a person in {occupancy:.0%})", rounds_ms)


@pin_to_one_core()
def compare_pose_call(directory: Path) -> None:
    """Time `Tracker.track` at 1 Hz, where it can skip nothing, and compare the landmarks."""
    video = get_data_path("video/a7_s6_t1_color.avi")
    images = read_video_images(video)
    tracker = TrackingOptions(max_people=1).create_tracker()
    levels = {"full": 0}
    if "use the lite pose model" in tracker.degradation_levels:
        levels["lite"] = len(tracker.degradation_levels)
    rounds_ms = {name: [] for name in levels}
    for _ in range(ROUND_COUNT):
        peer_ms = 1000 * np.mean(run_peer("tracking", video)[1][1:])
        for name, level in levels.items():
            tracker.reset()
            tracker.set_degradation_level(level)
            tracker.track(images[0], None, None, 0)
            start = time.process_time()
            for t, image in enumerate(images[1:], 1):
                tracker.track(image, None, None, t)
            kinedge_ms = 1000 * (time.process_time() - start) / (len(images) - 1)
            rounds_ms[name].append((kinedge_ms, peer_ms))
    for name in levels:
        print_comparison(f"one pose call, {name} model", rounds_ms[name])

    models = model_store.DEFAULT_MODEL_DIRECTORY
    detector = Detector(model_store.read_pose_model(models, model_store.DETECTOR_FILE))
    landmarker = Landmarker(model_store.read_pose_model(models, model_store.LANDMARKS_FILE))
    [tile] = compute_tiles(640, 480)
    pixels = [
        landmarker.estimate_landmarks(image, detector.detect_people(image, tile)[0].roi).pixels
        for image in images
    ]
    offsets = np.array(pixels)[:, :33] - run_peer("static", video)[2]
    distances = np.linalg.norm(offsets[:, LIMB_LANDMARKS], axis=-1)
    mean, percentile = distances.mean(), np.percentile(distances, 95)
    print(f"limb landmarks: {mean:.2f} px apart, 95 % within {percentile:.2f} px")


def measure_dataset_speed(directory: Path) -> None:
    os.environ["KINEDGE_CACHE"] = str(directory)
    paths = sorted(get_data_path("labelled_videos/gestures").glob("*.mp4"))
    for name in ("first read", "cached"):
        wall_start, processor_start = time.perf_counter(), time.process_time()
        video_seconds = sum(recording.times[-1] for recording in read_videos(paths).values())
        print(
            f"{len(paths)} videos, {video_seconds:.0f} s, {name}: "
            f"{time.perf_counter() - wall_start:.2f} s on {os.process_cpu_count()} cores, "
            f"{time.process_time() - processor_start:.2f} s of processor time"
        )


def measure_daemon(name: str, *arguments: object, **options: object) -> None:
    with (
        start_daemon_process(*arguments, **options) as daemon,
        Subscriber(daemon.endpoint, topics=["health/"]) as subscriber,
    ):
        wait_for_message(subscriber, "health", lambda health: health.fps > 5)
        processes = [psutil.Process(daemon.pid), *psutil.Process(daemon.pid).children()]
        start = sum(sum(process.cpu_times()[:2]) for process in processes)
        time.sleep(DAEMON_SECONDS)
        seconds = sum(sum(process.cpu_times()[:2]) for process in processes) - start
        megabytes = " + ".join(f"{process.memory_info().rss / 1e6:.0f}" for process in processes)
        health = wait_for_message(
            subscriber, "health", lambda health: health.time > time.time() - 1
        )
    print(
        f"{name}: {seconds / DAEMON_SECONDS:.1%} of a core, {megabytes} MB resident, "
        f"{health.fps:.0f} frames a second, median latency {health.latency_ms.p50:.1f} ms"
    )


def measure_daemon_cost(directory: Path) -> None:
    driver = compile_library("openni_driver", directory)
    for name, images in {"empty": make_empty_room(), "still": load_five_people_frame()}.items():
        camera = FakeOpenNiCamera(directory / name, driver, *images)
        measure_daemon(f"depth camera, {name}", "--config", camera.write_config_file())
    library = compile_library("v4l2_webcam", directory)
    webcam = FakeWebcam(directory / "webcam", library, read_gesture_images()[:60])
    environment = os.environ | webcam.environment
    measure_daemon("webcam, gesturing", "--source", webcam.source, env=environment)


BENCHMARKS = {
    "video": compare_video_cost,
    "call": compare_pose_call,
    "dataset": measure_dataset_speed,
    "daemon": measure_daemon_cost,
}

if __name__ == "__main__":
    for benchmark_name in sys.argv[2:] or BENCHMARKS:
        with TemporaryDirectory() as directory_name:
            BENCHMARKS[benchmark_name](Path(directory_name))
