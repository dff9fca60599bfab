"""`kinedge-export evaluate`"""

import sys
from pathlib import Path

import click

from kinedge.cli.options import json_option, mirrored_option, model_argument, sensitivity_option
from kinedge.errors import KinedgeError
from kinedge_export.cli.options import datasets_argument, split_comma_list


@click.command()
@model_argument
@datasets_argument
@click.option("--subjects", metavar="2,4,6,8", help="Test on these subjects alone.")
@sensitivity_option
@click.option(
    "--unscored", metavar="LABEL,...", default="", help="Leave these labels out of the score."
)
@click.option(
    "--report",
    "report_path",
    metavar="FILE.html",
    type=Path,
    help="Also write a page with the details.",
)
@mirrored_option
@json_option
def evaluate(
    model_path: Path,
    dataset_paths: tuple[Path, ...],
    subjects: str | None,
    sensitivity: float,
    unscored: str,
    report_path: Path | None,
    mirrored: bool,
    as_json: bool,
) -> None:
    """Score a model on labeled clips, streams and background motion."""
    from kinedge.model.file import load_model
    from kinedge.progress import track_progress
    from kinedge_export.cli.summary_tables import print_summary
    from kinedge_export.datasets.loading import load_dataset
    from kinedge_export.evaluation.evaluate import evaluate_model
    from kinedge_export.evaluation.report.render import SENSITIVITY_SWEEP, write_report
    from kinedge_export.evaluation.summary import summarize

    if report_path:
        _check_report_path(report_path)
    model = load_model(model_path)
    subject_names = None if subjects is None else subjects.split(",")
    samples = load_dataset(dataset_paths, subject_names, mirrored=mirrored)
    evaluation = evaluate_model(
        model,
        track_progress(samples, "Scoring"),
        sensitivity,
        split_comma_list(unscored),
        SENSITIVITY_SWEEP if report_path else (),
    )
    print_summary(summarize(evaluation), as_json=as_json)
    if report_path:
        write_report(report_path, evaluation)
        print(f"Wrote {report_path}.", file=sys.stderr)


def _check_report_path(path: Path) -> None:
    if path.suffix.lower() not in (".html", ".htm") or not path.parent.is_dir():
        raise KinedgeError(
            f"--report {path}: expected a name that ends in .html, in an existing directory."
        )
