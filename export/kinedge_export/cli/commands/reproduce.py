"""`kinedge-export reproduce`"""

import sys
from pathlib import Path

import click

from kinedge.cli.options import json_option
from kinedge.errors import KinedgeError
from kinedge_export.cli.options import split_comma_list

_PART_NAMES = "table1 (dtw, ldmlt, bilstm, fcn), table2, confusion, recipes (default, plain, lstm)"


@click.command()
@click.argument("directory", metavar="UTD_MHAD_DIRECTORY", type=Path, help="Its .mat files.")
@click.option("--only", metavar="PART,...", default="", help=f"Any of {_PART_NAMES}.")
@click.option(
    "--convention", metavar="sensor-ray|true-bone", help="Use only one Bone Pair convention."
)
@click.option(
    "--epochs",
    "max_epochs",
    metavar="N",
    type=click.IntRange(min=1),
    help="Stop the BiLSTM and the FCN after this many.",
)
@json_option
def reproduce(
    directory: Path, only: str, convention: str | None, max_epochs: int | None, as_json: bool
) -> None:
    """Reproduce Warchoł and Kapuściński's tables.

    Then measure kinedge's recipes on the same split.
    """
    from msgspec import to_builtins

    from kinedge.console import print_rows
    from kinedge.progress import show_progress
    from kinedge_export.baselines.experiments import PARTS, ExperimentRunner, select_experiments
    from kinedge_export.baselines.features import CONVENTIONS
    from kinedge_export.cli.paper_tables import print_part

    if convention not in (None, *CONVENTIONS):
        raise KinedgeError(f"--convention: choose {' or '.join(CONVENTIONS)}, not {convention!r}.")
    parts = select_experiments(split_comma_list(only) or list(PARTS))
    runner = ExperimentRunner(directory, [convention] if convention else CONVENTIONS, max_epochs)
    for part, experiments in parts.items():
        part_results = []
        for run_experiment in experiments:
            with show_progress() as runner.on_progress:
                results = list(run_experiment(runner))
            if as_json:
                print_rows([{"part": part, **to_builtins(row)} for row in results], as_json=True)
            part_results += results
            sys.stdout.flush()
        if not as_json:
            print_part(part, part_results)
