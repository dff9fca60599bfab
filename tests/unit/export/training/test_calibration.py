import msgspec
import numpy as np
import pytest

from kinedge.model.file import load_model
from kinedge_export.training.calibration import ScoredStream, calibrate_thresholds
from kinedge_export.training.config import CalibrationConfig

MANIFEST = load_model("starter").manifest
MANIFEST = msgspec.structs.replace(MANIFEST, thresholds=dict.fromkeys(MANIFEST.labels, 0.4))
CLAP = MANIFEST.labels.index("clap")
STEPS_PER_STREAM, STREAM_COUNT = 540, 100  # one hour
CONFIG = CalibrationConfig(false_events_per_hour=2, thresholds=(0.3, 0.5, 0.7))


def make_stream(peak=0.0, is_instance=False):
    scores = np.zeros((STEPS_PER_STREAM, len(MANIFEST.labels)), np.float32)
    scores[100:106, CLAP] = peak
    allowed = np.full((STEPS_PER_STREAM, len(MANIFEST.labels) + 1), is_instance)
    joints = np.ones((STEPS_PER_STREAM, 13, 3), np.float32)
    return ScoredStream(joints, joints[..., 0], scores, allowed)


def calibrate(*streams):
    streams = [*streams, *[make_stream()] * (STREAM_COUNT - len(streams))]
    return calibrate_thresholds(streams, MANIFEST, MANIFEST.labels, CONFIG)


@pytest.mark.parametrize(
    ("peaks", "threshold", "false_count"),
    [
        ([], 0.3, 0),
        ([0.4, 0.9], 0.3, 2),
        ([0.4, 0.4, 0.6], 0.5, 1),
        ([0.9, 0.9, 0.9], 0.7, 3),
    ],
)
def test_threshold_is_the_lowest_within_the_budget(peaks, threshold, false_count):
    calibration = calibrate(*map(make_stream, peaks))
    assert calibration.hours == pytest.approx(1)
    assert calibration.thresholds["clap"] == threshold
    assert calibration.false_event_counts["clap"] == false_count
    assert calibration.thresholds["bend"] == 0.3


def test_real_instances_are_counted_and_do_not_raise_the_threshold():
    calibration = calibrate(*[make_stream(0.6, is_instance=True)] * 9)
    assert calibration.thresholds["clap"] == 0.3
    assert (calibration.false_event_counts["clap"], calibration.instance_counts["clap"]) == (0, 9)


def test_activities_keep_their_threshold():
    assert "walk" not in calibrate().thresholds


def test_mirror_images_of_other_labels_raise_the_threshold_but_not_the_rate():
    background = [make_stream()] * STREAM_COUNT
    mirrored = [make_stream(0.6)] * 5
    calibration = calibrate_thresholds(background, MANIFEST, MANIFEST.labels, CONFIG, mirrored)
    assert (calibration.thresholds["clap"], calibration.false_event_counts["clap"]) == (0.7, 0)
