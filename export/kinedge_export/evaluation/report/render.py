"""Renders an evaluation as one self-contained HTML page, with no script."""

from collections import Counter
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from kinedge.atomic_write import write_atomically
from kinedge_export.evaluation.evaluate import Evaluation, RecordingType
from kinedge_export.evaluation.report.confusion_matrix import (
    build_activity_matrix,
    build_clip_matrix,
    build_stream_matrix,
)
from kinedge_export.evaluation.report.det_curve import build_det_curve
from kinedge_export.evaluation.report.error_analysis import (
    find_confused_pairs,
    find_false_negatives,
    find_false_positives,
)
from kinedge_export.evaluation.summary import summarize

SENSITIVITY_SWEEP = tuple(step / 10 for step in range(11))
"""The sensitivities that the report compares. Pass them to `evaluate_model` as `sweep`."""


def write_report(path: Path, evaluation: Evaluation) -> None:
    """Write the report of `evaluation` to `path`, atomically."""
    streams = evaluation.filter_by_type(RecordingType.STREAM)
    background = evaluation.filter_by_type(RecordingType.BACKGROUND)
    timelines = streams + [result for result in background if result.matches.false_positives]
    environment = Environment(
        loader=PackageLoader(__package__, "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    html = environment.get_template("page.html").render(
        summary=summarize(evaluation),
        file_names=_shorten_paths([result.sample.path for result in evaluation.results]),
        rate=evaluation.model.manifest.rate,
        clip_matrix=build_clip_matrix(evaluation.filter_by_type(RecordingType.CLIP)),
        stream_matrix=build_stream_matrix(streams),
        activity_matrix=build_activity_matrix(evaluation.results),
        curve=build_det_curve(evaluation),
        timelines=sorted(timelines, key=lambda result: -result.matches.error_count),
        confused_pairs=find_confused_pairs(evaluation),
        false_positives=find_false_positives(evaluation),
        false_negatives=find_false_negatives(evaluation),
    )
    write_atomically(path, html.encode(errors="replace"))


def _shorten_paths(paths: list[Path]) -> dict[Path, str]:
    """Map each path to its fewest trailing components that identify it.

    In the layout `label/subject/file`, names repeat. Full paths would disclose more than needed.
    """
    names: dict[Path, str] = {}
    remaining, depth = set(paths), 1
    while remaining:
        candidates = {path: Path(*path.parts[-depth:]).as_posix() for path in remaining}
        counts = Counter(candidates.values())
        names |= {path: name for path, name in candidates.items() if counts[name] == 1}
        remaining -= names.keys()
        depth += 1
    return names
