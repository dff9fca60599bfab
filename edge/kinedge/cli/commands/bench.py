"""`kinedge bench`"""

import sys
from pathlib import Path

import click

from kinedge.cli.options import (
    config_option,
    json_option,
    model_override,
    runtime_override,
    source_override,
)


@click.command()
@config_option
@model_override
@source_override
@runtime_override
@click.option(
    "--seconds",
    "duration_seconds",
    metavar="N",
    type=click.FloatRange(min=0),
    default=10,
    show_default=True,
    help="How long to read the source.",
)
@json_option
def bench(
    config_path: Path | None, duration_seconds: float, as_json: bool, **overrides: object
) -> None:
    """Time each stage, and recommend a latency budget."""
    from kinedge.benchmark import run_benchmark
    from kinedge.console import print_escaped, print_rows
    from kinedge.service.config import load_config

    config = load_config(config_path, **overrides)
    prompt = f"Reading {config.source_spec} for {duration_seconds:g} s. Stand in view."
    print_escaped(prompt, file=sys.stderr)
    result = run_benchmark(config, duration_seconds, require_source=bool(overrides["source"]))
    rows = (
        {"stage": stage, "people": people, "frames": frames, "p50_ms": ms.p50, "p99_ms": ms.p99}
        for stage, people, frames, ms in result.timings
    )
    print_rows(rows, as_json=as_json)
    budget_ms, is_complete = result.budget_ms, result.source_fault is None
    if as_json:
        print_rows([{"budget_ms": budget_ms, "source_measured": is_complete}], as_json=True)
    elif is_complete:
        verdict = "fits" if budget_ms <= config.budget_ms else "is too tight, and work may be shed"
        print(f"\nThis machine can keep budget_ms = {budget_ms}.")
        print(f"The present budget, {config.budget_ms:g}, {verdict}.")
    else:
        print()
        print_escaped(f"The source was not timed: {result.source_fault}")
        print(f"Given skeletons, this machine can keep budget_ms = {budget_ms}.", end=" ")
        print("A camera adds far more.")
