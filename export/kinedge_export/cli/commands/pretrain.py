"""`kinedge-export pretrain`"""

from pathlib import Path

import click

from kinedge_export.cli.options import datasets_argument


@click.command()
@datasets_argument
@click.option(
    "--output",
    "-o",
    "output_directory",
    metavar="DIRECTORY",
    required=True,
    type=click.Path(exists=True, file_okay=False, writable=True, path_type=Path),
    help="Where to write the two files.",
)
@click.option(
    "--batches",
    "batch_count",
    type=click.IntRange(min=100),
    default=5000,
    show_default=True,
    help="How long to pretrain the encoder.",
)
@click.option(
    "--hold-out",
    "held_out_divisor",
    metavar="N",
    type=click.IntRange(min=2),
    help="Leave out the subjects whose number is divisible by N.",
)
def pretrain(
    dataset_paths: tuple[Path, ...],
    output_directory: Path,
    batch_count: int,
    held_out_divisor: int | None,
) -> None:
    """Rebuild the bundled motion prior and pretrained encoder."""
    from kinedge.console import print_escaped
    from kinedge.progress import show_progress
    from kinedge_export.datasets.loading import load_dataset
    from kinedge_export.training.pretrain import pretrain
    from kinedge_export.training.validation_split import is_subject_multiple

    samples = [
        sample
        for sample in load_dataset(dataset_paths)
        if not (held_out_divisor and is_subject_multiple(sample, held_out_divisor))
    ]
    with show_progress() as on_progress:
        paths = pretrain(samples, output_directory, batch_count, on_progress)
    print_escaped(f"Wrote {' and '.join(map(str, paths))}, from {len(samples)} recordings.")
