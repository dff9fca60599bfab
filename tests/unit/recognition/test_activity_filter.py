from kinedge.model.manifest import SpotterConfig
from kinedge.recognition.activity_filter import ActivityFilter


def test_activity_survives_short_gap_and_ends_after_long_gap():
    activity_filter, labels = ActivityFilter({0: 0.5}, SpotterConfig(), 15, 0.0), []
    for step, score in enumerate([0.9] * 45 + [0.0] * 15 + [0.9] * 30 + [0.0] * 45):
        activity_filter.push(step / 15, [score])
        labels.append(activity_filter.label_index)
    assert labels[15:100] == [0] * 85
    assert labels[0] is labels[-1] is None
