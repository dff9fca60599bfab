"""`kinedge-export inspect`"""

from pathlib import Path

import click

from kinedge.cli.options import model_argument


@click.command()
@model_argument
@click.option(
    "--extract",
    "output_directory",
    metavar="DIRECTORY",
    type=Path,
    help="Write out the graphs, the manifest and a test vector.",
)
def inspect(model_path: Path, output_directory: Path | None) -> None:
    """Show a model's labels, thresholds and tensors."""
    from kinedge.console import print_escaped, print_rows
    from kinedge.labels import make_natural_sort_key
    from kinedge.model.file import load_model

    model = load_model(model_path)
    manifest, training = model.manifest, model.manifest.training
    for name, value in {
        "format": manifest.format,
        "recipe": f"{training.recipe}, seed {training.seed}, kinedge {training.kinedge}",
        "rate": f"{manifest.rate} steps a second",
        "subjects": ", ".join(sorted(manifest.subjects, key=make_natural_sort_key)) or "unknown",
        "taught": ", ".join(training.taught) or "nothing",
        "joints": ", ".join(manifest.step.joints),
        "inputs": _format_tensors(manifest.step.inputs),
        "outputs": _format_tensors(manifest.step.outputs),
    }.items():
        print_escaped(f"{name:9} {value}")
    print()
    rows = [
        {
            "label": label,
            "kind": "activity" if label in manifest.lasting else "action",
            "threshold": manifest.thresholds[label],
            "seconds": manifest.durations[label],
            "examples": training.examples.get(label, 0),
            "either side": label in training.either_side,
        }
        for label in manifest.labels
    ]
    print_rows(rows, as_json=False)
    if output_directory:
        from kinedge_export.graphs.extraction import extract_model_files

        filenames = ", ".join(extract_model_files(model, output_directory))
        print()
        print_escaped(f"Wrote {filenames} to {output_directory}.")


def _format_tensors(shapes: dict[str, tuple[int, ...]]) -> str:
    return "  ".join(
        f"{name}{list(shape)}".replace("-1", "people") for name, shape in shapes.items()
    )
