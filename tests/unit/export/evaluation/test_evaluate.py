from dataclasses import replace

import pytest
from msgspec import to_builtins

from kinedge import KinedgeError
from kinedge.model.file import STARTER_MODEL, load_model
from kinedge.performer import Performer, together
from kinedge_export.datasets.annotations import LabeledRecording, Span
from kinedge_export.datasets.loading import load_dataset
from kinedge_export.evaluation.evaluate import evaluate_model
from kinedge_export.evaluation.summary import summarize


def evaluate_starter(samples, **options):
    return summarize(evaluate_model(load_model(STARTER_MODEL), samples, **options))


@pytest.mark.parametrize(("subject", "cause"), [("1", "same names (1)"), (None, "is unknown")])
def test_possible_subject_leakage_marks_the_result_optimistic(mislabeled_dataset, subject, cause):
    summary = evaluate_starter([replace(load_dataset([mislabeled_dataset])[0], subject=subject)])
    assert summary.optimistic
    assert cause in summary.notes[0]


def test_a_clip_is_classified_on_its_labeled_person(tmp_path):
    bystander = Performer(person=1, position=(1, 3)).perform(["idle", "side_kick", "idle"])
    recording = together(bystander, Performer(person=2).perform(["high_wave"])).recording
    span = Span("high_wave", 0, recording.times[-1], person=2, whole=True)
    clip = LabeledRecording(tmp_path, "ann", recording, (span,))
    assert evaluate_starter([clip]).clips.accuracy == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [({"unscored": ["wav"]}, "has a label 'wav'"), ({"sensitivity": 2}, "0 to 1")],
)
def test_invalid_options_are_rejected(mislabeled_dataset, options, message):
    with pytest.raises(KinedgeError, match=message):
        evaluate_starter(load_dataset([mislabeled_dataset]), **options)


def test_summary_attributes_are_named_as_the_json_keys(mislabeled_dataset):
    summary = evaluate_starter(load_dataset([mislabeled_dataset]))
    for section in (summary.clips, summary.streams, summary.false_alarms, summary.activities):
        assert all(hasattr(section, key) for key in to_builtins(section))
