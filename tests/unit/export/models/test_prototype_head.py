from dataclasses import replace

import numpy as np

from kinedge_export.models import tcn
from kinedge_export.models.checkpoint import load_checkpoint
from kinedge_export.models.embedding_bank import EmbeddingBank, concatenate_banks, decode_bank
from kinedge_export.models.prototype_head import HeadConfig, fit_prototypes
from kinedge_export.models.streaming_state import StreamingState
from kinedge_export.training.config import CalibrationConfig

CLASSES = np.arange(900) % 3
EMBEDDINGS = np.float32(np.random.default_rng(0).normal(size=(900, 8)) + 2 * np.eye(8)[CLASSES])
BANK = EmbeddingBank.from_rows(EMBEDDINGS, CLASSES)


def fit_head(bank):
    return fit_prototypes(bank, 2, HeadConfig(), np.random.default_rng(0))


def test_class_weight_multiplies_the_odds_against_all_else():
    head = fit_head(BANK)
    weighted = replace(head, class_weights=np.float32([1, 2, 1]))
    before, after = (each.score_rows(EMBEDDINGS)[:, 1] for each in (head, weighted))
    np.testing.assert_allclose(after, 2 * before / (1 + before), atol=1e-5)


def test_embedding_far_from_every_prototype_has_no_score():
    assert fit_head(BANK).score_rows(100 * EMBEDDINGS[:10]).max() < 1e-3


def test_small_taught_group_wins_inside_a_label():
    rows = EMBEDDINGS[CLASSES == 0].mean(axis=0) + 0.05 * EMBEDDINGS[:60]
    taught = EmbeddingBank(rows, np.full(60, 2), np.full(60, 1))
    before, after = (
        fit_head(bank).score_rows(rows) for bank in (BANK, concatenate_banks(BANK, taught))
    )
    assert before[:, 0].min() > 0.5
    assert after[:, 0].max() < min(CalibrationConfig().thresholds)


def test_storing_a_bank_again_loses_nothing_more():
    once = decode_bank(BANK.encode_files())
    np.testing.assert_allclose(once.embeddings, EMBEDDINGS, atol=0.03)
    twice = decode_bank(once.encode_files())
    np.testing.assert_allclose(twice.embeddings, once.embeddings, atol=1e-6)


def test_strided_encoder_gives_every_fourth_embedding():
    weights = load_checkpoint()
    features = np.random.default_rng(0).random((2, 90, len(weights["entry"]["matrix"])), "f")
    full, strided = (tcn.encode_features(weights, features, StreamingState(), n) for n in (1, 4))
    np.testing.assert_allclose(strided, full[:, ::4], atol=1e-4)
