import os
import shutil

import numpy as np
import pytest

from kinedge import KinedgeError
from kinedge.skeletons.recording_file import recording_of
from kinedge.video import batch, cache
from kinedge.video.reader import read_videos
from kinedge.video.tracking import TrackingOptions, track_video
from vision_fixtures import encode_video, make_empty_room, read_video_images


@pytest.fixture(autouse=True)
def empty_cache(pose_models, tmp_path, monkeypatch):
    monkeypatch.setenv("KINEDGE_CACHE", str(tmp_path / "cache"))


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    directory = tmp_path_factory.mktemp("videos")
    images = np.array(read_video_images("labelled_videos/gestures/a3_s1_t1.mp4")[8:20])
    bystander = read_video_images("labelled_videos/gestures/a3_s2_t1.mp4")[0]
    contents = {
        "wave": images,
        "selfie": images[:, :, ::-1],
        "pair": [np.hstack([bystander[:, 180:500], image[:, 160:480]]) for image in images],
        "empty": [make_empty_room()[0]] * 5,
    }
    return {name: encode_video(directory / f"{name}.mp4", v) for name, v in contents.items()}


def read_video(path, **options):
    return read_videos([path], **options)[path]


def assert_same_recording(actual, expected):
    assert list(actual.people) == list(expected.people)
    np.testing.assert_array_equal(actual.times, expected.times)
    np.testing.assert_array_equal(actual.poses, expected.poses)


def test_parallel_tracking_equals_tracking_each_video_alone(videos):
    paths = [videos[name] for name in ("pair", "wave", "selfie")]
    recordings = read_videos(paths)
    assert list(recordings) == paths
    for path in paths:
        assert_same_recording(recordings[path], recording_of(track_video(path, TrackingOptions())))


def test_mirrored_option_restores_left_and_right(videos):
    expected = read_video(videos["wave"]).poses[..., :2]
    errors = [
        np.nanmean(abs(read_video(videos["selfie"], mirrored=mirrored).poses[..., :2] - expected))
        for mirrored in (True, False)
    ]
    assert errors[0] < 0.02 < 0.05 < errors[1]


def test_renamed_copy_is_read_from_the_cache(videos, tmp_path, monkeypatch):
    expected = read_video(videos["pair"])
    monkeypatch.delattr(batch, "track_videos")
    assert_same_recording(read_video(shutil.copy(videos["pair"], tmp_path / "copy.mov")), expected)


def test_replaced_video_is_tracked_again(videos, tmp_path):
    paths = (shutil.copy(videos[name], tmp_path / "clip.mp4") for name in ("wave", "pair"))
    assert [set(read_video(path).people) for path in paths] == [{1}, {1, 2}]


@pytest.mark.parametrize("kept_bytes", [0, 500])
def test_corrupt_cache_entry_is_replaced(videos, kept_bytes):
    expected = read_video(videos["wave"])
    [entry] = cache.get_cache_directory().iterdir()
    entry.write_bytes(entry.read_bytes()[:kept_bytes])
    assert_same_recording(read_video(videos["wave"]), expected)
    assert cache.load_entry(entry)


def test_unwritable_cache_gives_a_warning(videos, tmp_path, caplog):
    (tmp_path / "cache").write_text("a file")
    assert set(read_video(videos["wave"]).people) == {1}
    assert "KINEDGE_CACHE" in caplog.text


def test_least_recently_used_entries_are_evicted():
    directory = cache.get_cache_directory()
    directory.mkdir(parents=True)
    for name, access_time in {"old": 1, "new": 3, "middle": 2}.items():
        (directory / f"{name}.npz").write_bytes(bytes(100))
        os.utime(directory / f"{name}.npz", (access_time, access_time))
    cache.evict_entries(max_bytes=250)
    assert {path.stem for path in directory.iterdir()} == {"new", "middle"}


def test_error_names_every_bad_video_and_the_good_one_is_cached(videos, tmp_path):
    (tmp_path / "text.mp4").write_text("not a video")
    with pytest.raises(KinedgeError, match=r"text\.mp4: .*damaged.*\n.*empty\.mp4: nobody"):
        read_videos([tmp_path / "text.mp4", videos["empty"], videos["wave"]])
    assert cache.compute_entry_path(videos["wave"], mirrored=False).exists()


def test_main_person_is_the_one_who_gestures(videos, caplog):
    recording = read_video(videos["pair"], main_person_only=True)
    assert set(recording.people) == {1}
    assert np.nanmedian(recording.poses[..., 0]) < -0.5  # the right of the image
    assert "pair.mp4: more than one person" in caplog.text
    assert "at the right" in caplog.text
