"""Scoring of activities over time, as the daemon reports them on `activity/`."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import pairwise

from kinedge.labels import BACKGROUND_LABEL
from kinedge.model.manifest import Manifest
from kinedge.recognition.replay import ScoreSequence
from kinedge.recognition.sensitivity import Sensitivity, compute_thresholds
from kinedge.recognition.spotter import Spotter
from kinedge.skeletons.frames import PersonId
from kinedge_export.datasets.annotations import Span

type ActivityConfusion = Mapping[tuple[str, str], float]
"""Seconds by true label and reported label."""


def replay_activities(
    scores: ScoreSequence, manifest: Manifest, sensitivity: Sensitivity
) -> list[Span]:
    """Return the intervals in which a recognizer at `sensitivity` reports each activity."""
    spotter = Spotter(manifest, compute_thresholds(manifest, sensitivity))
    open_spans: dict[PersonId | None, Span] = {}
    closed_spans = []
    for step in scores.steps:
        spotter.push([step])
        labels = (state.label for state in spotter.get_activities() if state.person == step.person)
        label = next(labels, BACKGROUND_LABEL)  # Someone who has left has no activity.
        if (span := open_spans.get(step.person)) and span.label != label:
            closed_spans.append(replace(open_spans.pop(step.person), end=step.t))
        if label != BACKGROUND_LABEL and step.person not in open_spans:
            open_spans[step.person] = Span(label, step.t, step.t, step.person)
    return closed_spans


def compare_activities(reported: Iterable[Span], expected: Iterable[Span]) -> ActivityConfusion:
    """Return the seconds for which each activity was reported as each other, in one recording.

    Labeled time with no report counts as reported `none`, also if nobody was tracked. Reported
    time outside the `expected` spans has the true label `none`. A span that names no person is
    satisfied by anyone.
    """
    reported, expected = list(reported), list(expected)
    edges = sorted({time for span in reported + expected for time in (span.start, span.end)})
    confusion = defaultdict[tuple[str, str], float](float)
    for (start, end), reports, truths in zip(
        pairwise(edges), _bin_spans(reported, edges), _bin_spans(expected, edges), strict=True
    ):
        for truth in truths:
            labels = [span.label for span in reports if truth.person in (None, span.person)]
            label = truth.label if truth.label in labels else next(iter(labels), BACKGROUND_LABEL)
            confusion[truth.label, label] += end - start
        for report in reports:
            if not any(truth.person in (None, report.person) for truth in truths):
                confusion[BACKGROUND_LABEL, report.label] += end - start
    return dict(confusion)


def merge_confusions(confusions: Iterable[ActivityConfusion]) -> ActivityConfusion:
    """Sum the `confusions` of several recordings."""
    total = defaultdict[tuple[str, str], float](float)
    for confusion in confusions:
        for label_pair, seconds in confusion.items():
            total[label_pair] += seconds
    return dict(total)


def _bin_spans(spans: list[Span], edges: list[float]) -> list[list[Span]]:
    """Return the spans that cover each interval between consecutive `edges`."""
    bins: list[list[Span]] = [[] for _ in edges[1:]]
    for span in spans:
        for index in range(bisect_left(edges, span.start), bisect_left(edges, span.end)):
            bins[index].append(span)
    return bins
