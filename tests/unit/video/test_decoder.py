import numpy as np
import pytest

from kinedge import KinedgeError
from kinedge.video import decoder
from kinedge.video.decoder import VideoDecoder
from vision_fixtures import run_ffmpeg


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """Four seconds of a 160×120 test pattern, at 10 Hz, with its index before its frames."""
    path = tmp_path_factory.mktemp("videos") / "source.mp4"
    pattern = ["-f", "lavfi", "-i", "testsrc2=s=160x120:r=10:d=4"]
    run_ffmpeg(*pattern, "-pix_fmt", "yuv420p", "-movflags", "faststart", path)
    return path


def decode_video(path, **options):
    with VideoDecoder(path, **options) as video:
        times, images = zip(
            *[(t, video.read_image()) for t in video.iterate_timestamps()], strict=True
        )
    return np.array(times), np.array(images, int)


def assert_similar(images, expected):
    assert images.shape == expected.shape
    assert np.abs(images - expected).mean() < 8


@pytest.mark.parametrize("name", ["a.MOV", "a.avi", "a.mkv", "a.webm", "größe 100%d: 一.mp4"])
def test_container_and_file_name_change_nothing(source, tmp_path, name):
    converted = tmp_path / f"converted.{name.split('.')[-1]}"
    run_ffmpeg("-i", source, "-q:v", 2, "-deadline", "realtime", "-b:v", "1M", converted)
    times, images = decode_video(converted.rename(tmp_path / name))
    np.testing.assert_allclose(times, np.arange(40) / 10, atol=1e-3)
    assert_similar(images, decode_video(source)[1])


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_rotation_tag_is_applied(source, tmp_path, degrees):
    content = bytearray(source.read_bytes())
    cos, sin = (round(f(np.radians(degrees))) << 16 for f in (np.cos, np.sin))
    offset = content.index(b"tkhd") + 44  # the track header's matrix
    content[offset : offset + 20] = np.array([cos, sin, 0, -sin, cos], ">i4").tobytes()
    (tmp_path / "phone.mp4").write_bytes(content)
    expected = np.rot90(decode_video(source)[1], -degrees // 90, axes=(1, 2))
    assert_similar(decode_video(tmp_path / "phone.mp4")[1], expected)


def test_non_square_pixels_are_stretched(source, tmp_path):
    run_ffmpeg("-i", source, "-vf", "scale=120:120", tmp_path / "anamorphic.mp4")
    assert decode_video(tmp_path / "anamorphic.mp4")[1].shape == (40, 120, 160, 3)


def test_mirrored_video_is_flipped(source):
    assert_similar(decode_video(source, mirrored=True)[1], decode_video(source)[1][:, :, ::-1])


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_variable_frame_rate_keeps_its_times_from_zero(source, tmp_path, suffix):
    path, selection = tmp_path / f"variable.{suffix}", "select='lt(n,10)+not(mod(n,3))'"
    run_ffmpeg("-i", source, "-vf", selection, "-fps_mode", "vfr", "-output_ts_offset", 7, path)
    expected = [index / 10 for index in range(40) if index < 10 or index % 3 == 0]
    np.testing.assert_allclose(decode_video(path)[0], expected, atol=1e-3)


def test_video_trimmed_without_encoding_is_not_damaged(source, tmp_path):
    run_ffmpeg("-ss", 2, "-i", source, "-c", "copy", tmp_path / "trimmed.mp4")
    assert_similar(decode_video(tmp_path / "trimmed.mp4")[1], decode_video(source)[1][20:])


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "webm"])
def test_video_with_longer_audio_is_not_damaged(source, tmp_path, suffix):
    path = tmp_path / f"sound.{suffix}"
    run_ffmpeg("-i", source, "-f", "lavfi", "-i", "sine=d=4.7", "-deadline", "realtime", path)
    assert len(decode_video(path)[0]) == 40


@pytest.mark.parametrize("kept_fraction", [0, 0.01, 0.6])
@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_truncated_video_is_rejected(source, tmp_path, suffix, kept_fraction):
    path = tmp_path / f"cut.{suffix}"
    run_ffmpeg("-i", source, "-c", "copy", "-movflags", "faststart", path)
    path.write_bytes(path.read_bytes()[: int(kept_fraction * path.stat().st_size)])
    with pytest.raises(KinedgeError, match=rf"cut\.{suffix}: .*damaged"):
        decode_video(path)


def test_missing_file_is_named(tmp_path):
    with pytest.raises(KinedgeError, match=r"absent\.mp4: can't be read: No such file"):
        VideoDecoder(tmp_path / "absent.mp4")


@pytest.mark.parametrize(
    ("pattern", "expected_message"),
    [
        (f"s={decoder.MAX_SIDE_PIXELS + 2}x16:d=0.1", "8194×16 pixels"),
        ("s=16x16:r=1/600:d=24000", "over 6 hours"),
    ],
)
def test_video_over_a_limit_is_rejected_before_decoding(tmp_path, pattern, expected_message):
    run_ffmpeg("-f", "lavfi", "-i", f"color={pattern}", tmp_path / "large.mp4")
    with pytest.raises(KinedgeError, match=expected_message):
        VideoDecoder(tmp_path / "large.mp4")
