"""`kinedge-export train`"""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from kinedge.cli.options import mirrored_option
from kinedge.errors import KinedgeError
from kinedge_export.cli.options import (
    check_model_path,
    datasets_argument,
    output_model_option,
    split_comma_list,
)

if TYPE_CHECKING:
    from kinedge_export.descriptors.selection import Selection


@click.command()
@datasets_argument
@output_model_option
@click.option("--subjects", metavar="1,3,5,7", help="Train on these subjects alone.")
@click.option(
    "--recipe", metavar="default|plain|lstm", default="default", help="`plain` has no network."
)
@click.option(
    "--lasting", metavar="LABEL,...", default="", help="Report these as activities, not events."
)
@click.option(
    "--either-side", metavar="LABEL,...", default="", help="Accept their mirror images too."
)
@click.option(
    "--background",
    "background_paths",
    metavar="DATASET",
    multiple=True,
    type=Path,
    help="Recorded motion that should give no event, besides the generated kind.",
)
@click.option(
    "--seed",
    type=click.IntRange(min=0),
    default=0,
    show_default=True,
    help="The same seed gives the same model.",
)
@click.option(
    "--batches",
    "batch_count",
    type=click.IntRange(min=10),
    help="How long to train. By default it suits the data.",
)
@mirrored_option
@click.option("--descriptors", metavar="NAME,...", default="", help="Use only these descriptors.")
@click.option("--joints", metavar="JOINT,...", default="", help="The Distance Descriptor's joints.")
@click.option("--city-block", is_flag=True, help="Rank by that distance.")
@click.option(
    "--bones", metavar="JOINT:JOINT,...", default="", help="The bones whose angles are used."
)
@click.option(
    "--angles", metavar="alpha,phi,theta", default="", help="The Bone Pair Descriptor's angles."
)
def train(
    dataset_paths: tuple[Path, ...],
    output_path: Path,
    subjects: str | None,
    recipe: str,
    lasting: str,
    either_side: str,
    background_paths: tuple[Path, ...],
    seed: int,
    batch_count: int | None,
    mirrored: bool,
    descriptors: str,
    joints: str,
    city_block: bool,
    bones: str,
    angles: str,
) -> None:
    """Train a model on labeled recordings, and export it."""
    from kinedge.console import print_escaped
    from kinedge.progress import show_progress
    from kinedge_export.datasets.loading import load_dataset

    check_model_path(output_path)
    selection = _parse_selection(descriptors, joints, bones, angles, city_block=city_block)
    subject_names = None if subjects is None else subjects.split(",")
    samples = load_dataset(dataset_paths, subject_names, mirrored=mirrored)
    background = load_dataset(background_paths, mirrored=mirrored) if background_paths else []

    # JAX takes a second to load, so bad input is reported first.
    from kinedge_export.training import diagnostics
    from kinedge_export.training.model_backup import save_with_backup
    from kinedge_export.training.train import TrainingOptions, train

    labels = split_comma_list(lasting), split_comma_list(either_side)
    options = TrainingOptions(recipe, *labels, seed, selection, batch_count, background)
    with show_progress() as on_progress:
        result = train(samples, options, on_progress)
    backup_notice = save_with_backup(result.model, output_path)

    counts = result.model.manifest.training.examples
    advice = diagnostics.compose_advice(result, [*samples, *background])
    for line in (
        f"Wrote {output_path}: {len(counts)} labels from {sum(counts.values())} examples. "
        "Its ONNX and TFLite graphs agree with the reference.",
        *filter(None, [backup_notice]),
        *diagnostics.describe_estimate(result),
        *diagnostics.describe_calibration(result),
        *["Advice:"] * bool(advice),
        *(f"  {line}" for line in advice),
    ):
        print_escaped(line)


def _parse_selection(
    descriptors: str, joints: str, bones: str, angles: str, *, city_block: bool
) -> Selection:
    from kinedge_export.descriptors.selection import Selection

    endpoints = [bone.partition(":") for bone in split_comma_list(bones)]
    if not all(start and end for start, _, end in endpoints):
        raise KinedgeError(
            f"--bones: give each as two joints, such as left_elbow:left_wrist, got {bones!r}."
        )
    default = Selection()
    return Selection(
        descriptors=split_comma_list(descriptors) or default.descriptors,
        joints=split_comma_list(joints) or default.joints,
        city_block=city_block,
        bones=tuple((start, end) for start, _, end in endpoints) or default.bones,
        angles=split_comma_list(angles) or default.angles,
    )
