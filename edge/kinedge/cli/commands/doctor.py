"""`kinedge doctor`"""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from kinedge.cli.options import (
    config_option,
    json_option,
    model_override,
    runtime_override,
    source_override,
)

if TYPE_CHECKING:
    from kinedge.diagnostics.results import CheckResult


@click.command()
@config_option
@model_override
@source_override
@runtime_override
@click.option(
    "--snapshot",
    "snapshot_path",
    metavar="FILE.png",
    type=Path,
    help="Save a camera image with the skeletons drawn in.",
)
@json_option
def doctor(
    config_path: Path | None,
    model: str | None,
    source: str | None,
    runtime: str | None,
    snapshot_path: Path | None,
    as_json: bool,
) -> None:
    """Check all that `run` needs, and say how to fix each fault."""
    from kinedge.diagnostics.checks import run_checks
    from kinedge.service.config import load_config

    config = load_config(config_path, model=model, source=source, runtime=runtime)
    has_failed = False
    for result in run_checks(config, snapshot_path):
        _print_result(result, as_json=as_json)
        has_failed |= result.state == "fail"
    sys.exit(int(has_failed))


def _print_result(result: CheckResult, *, as_json: bool) -> None:
    import msgspec

    from kinedge.console import print_escaped, print_rows

    if as_json:
        print_rows([msgspec.to_builtins(result)], as_json=True)
        return
    state = result.state.upper() if result.state in ("fail", "warn") else result.state
    print_escaped(f"{state:<5} {result.check:<12} {result.detail}")
    if result.remedy:
        print_escaped(f"{'':<19}{result.remedy}")
    sys.stdout.flush()
