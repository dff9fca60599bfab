"""The selection of what the report shows, on constructed results."""

from pathlib import Path

from kinedge import Event
from kinedge.model.file import STARTER_MODEL, load_model
from kinedge.performer import Performer
from kinedge.recognition.events import ClipPrediction
from kinedge_export.datasets.annotations import LabeledRecording, Span
from kinedge_export.evaluation.evaluate import Evaluation, RecordingResult, RecordingType
from kinedge_export.evaluation.report.det_curve import build_det_curve
from kinedge_export.evaluation.report.error_analysis import (
    find_confused_pairs,
    find_false_positives,
)
from kinedge_export.evaluation.report.render import write_report
from kinedge_export.evaluation.scoring import match_events

RECORDING = Performer().perform(["clap"]).recording


def make_event(label, t=1.0, score=0.9):
    return Event(label, score, 0, (0, 0, 2), t - 1, t, t)


def make_clip(label, predicted_label, score=0.9, *, events=None, path="clip.csv"):
    """`events` maps each sensitivity to the events at it."""
    spans = (Span(label, 0, 2, whole=True),)
    sweep = {level: match_events(e, spans) for level, e in (events or {0.5: []}).items()}
    prediction = ClipPrediction(predicted_label, score, known=score > 0.4)
    sample = LabeledRecording(Path(path), "ann", RECORDING, spans)
    return RecordingResult(sample, RecordingType.CLIP, prediction, sweep[0.5], sweep, 2.0)


def make_evaluation(*results):
    return Evaluation(load_model(STARTER_MODEL), 0.5, frozenset(), list(results))


def test_false_events_in_correctly_classified_clips_are_errors():
    events = [make_event("clap", 1.0), make_event("clap", 2.5)]
    [case] = find_false_positives(make_evaluation(make_clip("clap", "clap", events={0.5: events})))
    assert (case.label_pair, case.start) == (("clap", "clap"), 1.5)


def test_pairs_are_ranked_by_count_with_the_most_confident_example():
    pairs = find_confused_pairs(
        make_evaluation(
            make_clip("bend", "drink", 0.99),
            make_clip("clap", "drink", 0.03),
            make_clip("clap", "drink", 0.05, events={0.5: [make_event("drink", score=0.8)]}),
            make_clip("clap", "clap"),
        )
    )
    assert [(p.example.label_pair, p.count, p.span_count, p.example.score) for p in pairs] == [
        (("clap", "drink"), 2, 3, 0.8),
        (("bend", "drink"), 1, 1, 0.99),
    ]


def test_the_recommended_sensitivity_has_the_least_cost_and_is_nearest_to_the_current():
    correct, false = make_event("clap"), make_event("bend")
    events = {0.1: [], 0.2: [correct], 0.3: [correct], 0.5: [correct, false]}
    curve = build_det_curve(make_evaluation(make_clip("clap", "clap", events=events)))
    assert curve.recommend_point(0.5).sensitivity == 0.3


def test_a_pair_under_the_threshold_is_listed_without_skeletons(tmp_path):
    write_report(tmp_path / "report.html", make_evaluation(make_clip("clap", "drink", 0.03)))
    html = (tmp_path / "report.html").read_text(encoding="utf-8")
    section = html.partition('id="confused-pairs"')[2].partition("</section>")[0]
    assert "<li><bdi>clap</bdi> taken for <bdi>drink</bdi>" in section
    assert "<svg" not in section


def test_files_of_one_name_are_distinguished_by_directory(tmp_path):
    clips = [make_clip("clap", "clap", path=f"/home/data/{name}/1.csv") for name in ("ann", "bo")]
    write_report(tmp_path / "report.html", make_evaluation(*clips))
    html = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "<bdi>ann/1.csv</bdi>" in html
    assert "<bdi>bo/1.csv</bdi>" in html
