from kinedge_export.datasets.sequences import extract_sequences
from kinedge_export.training.validation_split import split_validation
from training_helpers import perform_clip


def test_subject_who_alone_performed_a_label_is_never_held_out():
    samples = [perform_clip("squat", 1), perform_clip("squat", 2), perform_clip("t_pose", 1)]
    sequences = [sequence for sample in samples for sequence in extract_sequences(sample)]
    splits = [split_validation(samples, sequences, seed) for seed in range(8)]
    assert {tuple(split.subjects) for split in splits} == {("2",)}
