"""Commands on real videos, from the file to their output."""

import numpy as np
import pytest

import kinedge
from cli_helpers import get_error_output, parse_json_lines, run_command
from vision_fixtures import encode_video, get_data_path, read_video_images

pytestmark = pytest.mark.usefixtures("pose_models")


@pytest.fixture(scope="module")
def clap_video():
    return get_data_path("labelled_videos/gestures/a4_s2_t1.mp4")


def test_spot_finds_the_clap_in_a_video(clap_video):
    events = parse_json_lines(run_command("kinedge", "spot", "starter", clap_video, "--json"))
    assert [event["label"] for event in events] == ["clap"]


def test_classify_reports_a_bystander_on_standard_error(clap_video, tmp_path):
    bystander = read_video_images("labelled_videos/gestures/a3_s1_t1.mp4")[0][:, 200:480]
    images = [np.hstack([image[:, 160:520], bystander]) for image in read_video_images(clap_video)]
    video = encode_video(tmp_path / "pair.mp4", images)
    result = run_command("kinedge", "classify", "starter", video, "--json")
    assert [row["label"] for row in parse_json_lines(result)] == ["clap"]
    assert "pair.mp4: more than one person" in result.stderr


def test_damaged_video_gets_one_line_that_names_it(clap_video, tmp_path):
    (tmp_path / "cut.mp4").write_bytes(clap_video.read_bytes()[:30_000])
    stderr_text = get_error_output(run_command("kinedge", "spot", "starter", tmp_path / "cut.mp4"))
    [message] = [line for line in stderr_text.splitlines() if "Tracking the video" not in line]
    assert "cut.mp4: the video is damaged" in message


def test_python_api_reads_a_video(clap_video):
    frames = list(kinedge.read_recording(clap_video))
    assert [frame.t for frame in frames[:2]] == pytest.approx([0, 1 / 15], abs=1e-5)
    assert all(list(frame.people) == [1] for frame in frames)
