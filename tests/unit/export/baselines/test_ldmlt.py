import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.linalg import eigvalsh, inv
from pytest import approx

from kinedge_export.baselines.dtw import compute_distance_matrix
from kinedge_export.baselines.features import ClipFeatures
from kinedge_export.baselines.triplet_mining import ClipTripletMiner
from kinedge_export.models.ldmlt import apply_logdet_update, learn_metric


def make_miner(clips):
    return ClipTripletMiner(clips, lambda: None)


def make_noisy_clips(seed, noise):
    """Three classes that differ in the first feature, beside two features of noise."""
    rng, labels = np.random.default_rng(seed), np.repeat(np.arange(3), 16)
    frames = [
        np.float32(rng.normal((label, 0, 0), (0.1, noise, noise), (rng.integers(3, 7), 3)))
        for label in labels
    ]
    return ClipFeatures(frames, labels)


@given(st.integers(0, 10**6), st.integers(2, 8), st.floats(1e-4, 1))
def test_update_equals_two_woodbury_steps_and_stays_definite(seed, size, gamma):
    rng = np.random.default_rng(seed)
    root, p, q = (rng.normal(size=(size, columns)) for columns in (20, 5, 7))
    metric = root @ root.T / np.square(root).sum()
    eta = gamma / np.trace(inv(np.eye(size) - metric) @ metric @ q @ q.T)
    half = metric - eta * metric @ p @ inv(np.eye(5) + eta * p.T @ metric @ p) @ p.T @ metric
    full = half + eta * half @ q @ inv(np.eye(7) - eta * q.T @ half @ q) @ q.T @ half
    stepped = apply_logdet_update(metric, p, q, gamma)
    assert stepped == approx(full / np.trace(full))
    assert eigvalsh(stepped).min() > 0


def test_coincident_negative_leaves_metric_unchanged():
    metric = np.eye(2) / 2
    assert apply_logdet_update(metric, np.ones((2, 1)), np.zeros((2, 1)), 0.5) == approx(metric)


def test_metric_emphasizes_discriminative_feature():
    train_set, test_set = make_noisy_clips(0, noise=4), make_noisy_clips(1, noise=4)

    def compute_accuracy(metric):
        nearest = compute_distance_matrix(metric, test_set.frames, train_set.frames).argmin(axis=1)
        return np.mean(train_set.labels[nearest] == test_set.labels)

    metric = learn_metric(make_miner(train_set))
    assert np.trace(metric) == approx(3)
    assert compute_accuracy(np.eye(3)) < 0.7
    assert compute_accuracy(metric) > 0.95


def test_separated_classes_keep_euclidean_metric():
    assert learn_metric(make_miner(make_noisy_clips(0, noise=0.01))) == approx(np.eye(3))


def test_triplets_skip_three_most_extreme_clips():
    # Pairs of clips have the values 0, 1 and 8 in one class, and 5, 20 and 21 in the other.
    values = np.float32([0, 1, 8, 5, 20, 21]).repeat(2)
    clips = ClipFeatures(list(values[:, None, None]), np.repeat([0, 1], 6))
    triplets, disorder = make_miner(clips).select_triplets(np.eye(1), factor=2)
    # Inversions: 0 and 1 have one, 8 has two, 5 has six, 20 and 21 have one.
    assert disorder == 2 * (1 + 1 + 2 + 6 + 1 + 1)
    assert [triplet for triplet in triplets if triplet[0] == 0] == [(0, 3, 9)]
    assert [triplet[1:] for triplet in triplets if triplet[0] == 6] == [
        (9, 3),
        (6, 3),
        (9, 0),
        (6, 0),
    ]
