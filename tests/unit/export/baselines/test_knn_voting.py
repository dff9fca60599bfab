import pytest

from kinedge_export.baselines.knn_voting import vote_by_inverse_label, vote_by_majority


@pytest.mark.parametrize(
    ("labels", "expected_majority", "expected_weighted"),
    [
        ([4], 4, 4),
        ([4, 2], 4, 2),
        ([2, 4, 4], 4, 4),
        ([4, 4, 0], 4, 0),
        ([0, 1, 1], 1, 1),
        ([9, 3, 3, 5, 5], 9, 3),
    ],
)
def test_voting_rules(labels, expected_majority, expected_weighted):
    assert vote_by_majority(labels) == expected_majority
    assert vote_by_inverse_label(labels) == expected_weighted
