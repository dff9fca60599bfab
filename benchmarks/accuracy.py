"""Prints the accuracy table: python benchmarks/accuracy.py DATA

DATA holds the public datasets that docs/benchmarks.md lists. Every metric comes through the
exported graph and the device's own spotter.
"""

import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import fmean

import click
from accuracy_experiments import EXPERIMENTS, Context


@click.command()
@click.argument("data_directory", metavar="DATA", type=Path)
@click.option("--only", default=",".join(EXPERIMENTS), show_default=True, help="The experiments.")
@click.option("--recipe", default="default")
@click.option("--seeds", default="0,1,2")
@click.option("--models", "model_root", type=Path, help="Keep models here, and reuse them.")
@click.option("--validate", is_flag=True, help="Use no test data, for choosing settings.")
def main(data_directory, only, recipe, seeds, model_root, validate):
    metrics = defaultdict(list)
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = (model_root or Path(temporary_directory)) / (
            "validation" if validate else "test"
        )
        directory.mkdir(parents=True, exist_ok=True)
        for seed in map(int, seeds.split(",")):
            context = Context(data_directory, directory, recipe, seed, validate)
            for name in only.split(","):
                for metric, value in EXPERIMENTS[name](context):
                    metrics[metric].append(value)
                    print(f"{recipe} seed {seed} | {metric} | {value:.3f}", file=sys.stderr)
    print("| Metric | Mean | Range over seeds |\n|---|---|---|")
    for metric, values in metrics.items():
        print(f"| {metric} | {fmean(values):.3g} | {min(values):.3g} to {max(values):.3g} |")


if __name__ == "__main__":
    main()
