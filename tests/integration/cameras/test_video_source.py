import numpy as np
import pytest

from camera_fixtures import read_all_frames
from cli_helpers import get_error_output, run_command
from daemon_helpers import make_config
from kinedge.cameras.config import CameraConfig
from kinedge.diagnostics.checks import run_checks
from kinedge.video.reader import read_videos
from vision_fixtures import get_data_path

pytestmark = pytest.mark.usefixtures("pose_models")

MIRRORED_CONFIG = CameraConfig(mirrored=True)


@pytest.fixture
def video_path(tmp_path, monkeypatch):
    monkeypatch.setenv("KINEDGE_CACHE", str(tmp_path))
    return get_data_path("video/a7_s6_t1_color.avi")


def test_source_yields_the_frames_that_spot_reads(video_path):
    frames = read_all_frames(video_path, mirrored=True)
    expected_frames = list(read_videos([video_path], mirrored=True)[video_path])
    assert len(frames) > 40
    for frame, expected in zip(frames, expected_frames, strict=True):
        assert frame.t == expected.t
        np.testing.assert_array_equal(frame.people[1], expected.people[1])


def test_doctor_checks_a_video(video_path, tmp_path):
    config = make_config(source=str(video_path), camera=MIRRORED_CONFIG)
    details = {result.check: result.detail for result in run_checks(config, tmp_path / "a.png")}
    assert details["video"].startswith("640×480")
    assert details["people"].startswith("1 tracked")
    assert (tmp_path / "a.png").exists()


def test_run_rejects_a_corrupt_video_by_name(tmp_path):
    (tmp_path / "clip.mp4").write_text("not a video")
    result = run_command("kinedge", "run", "--source", tmp_path / "clip.mp4")
    assert "clip.mp4: the video is damaged" in get_error_output(result)
