"""Voting rules for k nearest neighbors. Each takes the neighbors' labels, nearest first."""

from collections import Counter
from collections.abc import Callable, Sequence
from fractions import Fraction


def vote_by_majority(labels: Sequence[int]) -> int:
    """Return the most frequent label, or the nearest neighbor's if there is a tie."""
    (winner, vote_count), *runners_up = Counter(labels).most_common(2)
    return labels[0] if runners_up and runners_up[0][1] == vote_count else winner


def vote_by_inverse_label(labels: Sequence[int]) -> int:
    """Return the winner when a vote for the nth class counts 1/n. Ties go to the later class.

    This rule favors the classes that are listed first, and reproduces Table 2.
    """
    return max(labels, key=lambda label: (Fraction(labels.count(label), label + 1), label))


VOTING_RULES: dict[str, Callable[[Sequence[int]], int]] = {
    "1/label": vote_by_inverse_label,
    "majority": vote_by_majority,
}
