from kinedge.demo.metrics import DemoMetrics
from kinedge.demo.performer_demo import format_action
from kinedge.messaging.messages import ActionMessage, ActivityMessage


def test_demo_metrics_count_misses_duplicates_and_wrong_labels():
    metrics = DemoMetrics()
    for index, label in enumerate(["clap", "bend", "drink", "fidget", "walk", "side_kick"]):
        metrics.start_action(label, 1 + 5 * index)
    for label, t in [("clap", 3), ("clap", 4), ("drink", 8), ("bend", 17)]:
        metrics.record_message(ActionMessage(label, 0.9, 0, (0, 0, 3), t - 1, t, t, 1.0))
    for label, since in [("walk", 22), ("walk", 22), ("none", 27)]:
        metrics.record_message(ActivityMessage(0, label, 0.8, since))
    assert [" ".join(format_action(action).plain.split()) for action in metrics.actions] == [
        "(standing) nothing (correct)",
        "clap clap 0.90, clap 0.90 (false)",
        "bend drink 0.90 (false)",
        "drink missed",
        "(fidgeting) bend 0.90 (false)",
        "walk walk 0.80",
        "side_kick ...",
    ]
    assert metrics.format_summary() == "Recognized 2 of 4 moves, with 3 false labels."
