"""Real videos in datasets, in `convert` and in `record`."""

import shutil

import numpy as np
import pytest

from cli_helpers import run_command
from kinedge import JOINTS, KinedgeError, read_recording
from kinedge.performer import Performer
from kinedge_export.datasets.convert import convert_dataset
from kinedge_export.datasets.formats.normalization import ConversionOptions
from kinedge_export.datasets.loading import load_dataset
from synthetic_data import save_recording
from vision_fixtures import get_data_path, read_video_images

pytestmark = pytest.mark.usefixtures("pose_models")

WAVE_VIDEO = "labelled_videos/gestures/a3_s6_t1.mp4"
"""A wave with the right hand."""


@pytest.fixture
def dataset_directory(tmp_path):
    """A dataset with a directory for each label: one video and one CSV recording."""
    for label in ("wave", "squat"):
        (tmp_path / "dataset" / label / "ann").mkdir(parents=True)
    shutil.copy(get_data_path(WAVE_VIDEO), tmp_path / "dataset/wave/ann/1.MP4")
    save_recording(tmp_path / "dataset/squat/ann/1.csv", Performer().perform(["squat"]).recording)
    return tmp_path / "dataset"


def find_moving_side(recording):
    def measure_height_range(side):
        heights = recording.poses[:, JOINTS.index(f"{side}_wrist"), 1]
        return np.nanmax(heights) - np.nanmin(heights)

    return max(("left", "right"), key=measure_height_range)


def test_label_directories_may_mix_videos_and_recordings(dataset_directory):
    squat, wave = load_dataset([dataset_directory])
    assert (squat.spans[0].label, wave.spans[0].label, wave.subject) == ("squat", "wave", "ann")
    assert find_moving_side(wave.recording) == "right"


def test_labels_table_may_name_a_video_and_a_span(dataset_directory):
    table = "file,subject,label,start,end\nwave/ann/1.MP4,bo,hello,0.5,2\n"
    (dataset_directory / "labels.csv").write_text(table)
    [wave] = load_dataset([dataset_directory])
    assert (wave.recording.times[0], wave.spans[0].start, wave.spans[0].end) == (0, 0.5, 2)


def test_mirrored_applies_to_videos_only(dataset_directory):
    squat, wave = load_dataset([dataset_directory], mirrored=True)
    assert find_moving_side(wave.recording) == "left"
    np.testing.assert_array_equal(squat.recording.poses, read_recording(squat.path).poses)


def test_video_next_to_its_recording_is_not_read(dataset_directory):
    (dataset_directory / "squat/ann/1.mp4").write_bytes(b"not a video")
    assert [item.path.name for item in load_dataset([dataset_directory])] == ["1.csv", "1.MP4"]


def test_corrupt_video_is_named(dataset_directory):
    (dataset_directory / "squat/ann/2.mp4").write_bytes(b"not a video")
    with pytest.raises(KinedgeError, match=r"2\.mp4"):
        load_dataset([dataset_directory])


@pytest.mark.parametrize(("mirrored", "expected_side"), [(False, "right"), (True, "left")])
def test_convert_tracks_videos_and_ignores_metadata(dataset_directory, mirrored, expected_side):
    shutil.rmtree(dataset_directory / "squat")
    (dataset_directory / "metadata.json").write_text("{}")
    output_directory = dataset_directory.parent / "out"
    convert_dataset(dataset_directory, output_directory, ConversionOptions(mirrored=mirrored))
    [wave] = load_dataset([output_directory])
    assert (wave.path.suffix, wave.subject, wave.spans[0].label) == (".csv", "ann", "wave")
    assert find_moving_side(wave.recording) == expected_side


@pytest.mark.parametrize(("flags", "expected_side"), [([], "right"), (["--mirrored"], "left")])
def test_record_from_a_video_file(tmp_path, flags, expected_side):
    options = "--subject", "ann", "--takes", 1, "--speed", 0, "--source", get_data_path(WAVE_VIDEO)
    result = run_command("kinedge", "record", tmp_path, "wave", *options, *flags)
    assert result.returncode == 0, result.stderr
    [wave] = load_dataset([tmp_path])
    assert find_moving_side(wave.recording) == expected_side


def test_record_from_a_webcam(webcam, tmp_path):
    webcam.set_images(read_video_images(WAVE_VIDEO)[:2])
    options = "--subject", "ann", "--takes", 1, "--seconds", 1, "--none-seconds", 0
    result = run_command(
        "kinedge", "record", tmp_path / "new", "stand", *options, "--source", webcam.source
    )
    assert result.returncode == 0, result.stderr
    [clip] = load_dataset([tmp_path / "new"])
    assert 2 < np.nanmedian(clip.recording.poses[..., 2]) < 4


def test_record_does_not_hide_a_dataset_of_videos(dataset_directory):
    shutil.rmtree(dataset_directory / "squat")
    options = "--subject", "ann", "--source", "performer"
    assert "would hide" in run_command("kinedge", "record", dataset_directory, "x", *options).stderr
