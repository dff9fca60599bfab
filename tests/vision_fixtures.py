"""Pose models and real images for tests of the tracker."""

import functools
import shutil
import subprocess

import cv2
import numpy as np
import pytest
from filelock import FileLock

from cli_helpers import DATA_DIRECTORY, require_dependency
from kinedge.errors import KinedgeError
from kinedge.vision import model_store
from kinedge.vision.geometry import Intrinsics

KINECT_INTRINSICS = Intrinsics(525.0, 525.0, 319.5, 239.5)


@pytest.fixture(scope="session")
def pose_models(shared_directory):
    """Fetches the pose models into this environment if they are missing."""
    try:
        with FileLock(shared_directory / "pose_models.lock"):
            if not model_store.has_pose_models():
                model_store.fetch_pose_models(model_store.DEFAULT_MODEL_DIRECTORY)
    except KinedgeError as error:
        require_dependency(False, f"the pose models: {error}")


@pytest.fixture(scope="session", autouse=True)
def video_cache(tmp_path_factory):
    """Keeps tracked videos out of the user's own cache."""
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setenv("KINEDGE_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


def get_data_path(name):
    path = DATA_DIRECTORY / name
    require_dependency(path.exists(), path)
    return path


def read_video_images(name):
    capture, images = cv2.VideoCapture(str(get_data_path(name))), []
    while (result := capture.read())[0]:
        images.append(cv2.cvtColor(result[1], cv2.COLOR_BGR2RGB))
    return images


def load_five_people_frame():
    """Return a real Kinect frame. All five face away; the outer two are at 1.8 and 2.0 m."""
    color = cv2.imread(str(get_data_path("rgbd/five_people_colour.png")), cv2.IMREAD_COLOR_RGB)
    depth = cv2.imread(str(get_data_path("rgbd/five_people_depth_mm.png")), cv2.IMREAD_UNCHANGED)
    return color, depth


@functools.cache
def read_basketball_video(take):
    """Return (color, depth) pairs of a real 15 Hz video, with synthetic depth on the torso only."""
    depth = np.zeros((480, 640), np.uint16)
    depth[165:275, 310:365] = 2900
    images = read_video_images(f"video/a7_s6_t{take}_color.avi")
    return [(cv2.flip(image, 1), depth) for image in images]


def make_empty_room():
    """Return the color and depth of the video's wall and floor, without the person."""
    color, _ = read_basketball_video(1)[0]
    return cv2.resize(color[:, :240], (640, 480)), np.full((480, 640), 3500, np.uint16)


def load_depth_clip(name):
    """Return the (color, depth) pairs of a real 15 Hz clip. Its background has no depth."""
    depths = np.load(get_data_path(f"labelled_videos/depth/{name}.npz"))["depth_mm"]
    return list(zip(read_video_images(f"labelled_videos/gestures/{name}.mp4"), depths, strict=True))


def run_ffmpeg(*arguments, stdin=None):
    require_dependency(shutil.which("ffmpeg"), "ffmpeg")
    subprocess.run(["ffmpeg", "-v", "error", "-y", *map(str, arguments)], input=stdin, check=True)


def encode_video(path, images, rate_hz=15):
    """Write RGB `images` to `path` as H.264, and return `path`."""
    height, width, _ = images[0].shape
    source = ["-f", "rawvideo", "-pix_fmt", "rgb24", "-s", f"{width}x{height}", "-r", rate_hz]
    codec = ["-c:v", "libx264", "-preset", "veryfast", "-pix_fmt", "yuv420p"]
    run_ffmpeg(*source, "-i", "-", *codec, path, stdin=np.array(images).tobytes())
    return path
