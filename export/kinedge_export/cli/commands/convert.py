"""`kinedge-export convert`"""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from kinedge_export.datasets.convert import ConversionResult


@click.command()
@click.argument(
    "source",
    type=Path,
    help="A file or directory: videos, .csv, .tsv, .txt, .json, .bvh, .npy, .mat or .skeleton.",
)
@click.option(
    "--output",
    "-o",
    "output_directory",
    metavar="DATASET",
    type=Path,
    required=True,
    help="A new directory.",
)
@click.option(
    "--layout", metavar="NAME", help="kinect-v1, kinect-v2, openni, azure-kinect or mediapipe."
)
@click.option("--units", metavar="m|cm|mm|in|ft", help="Of positions.  [default: the layout's]")
@click.option(
    "--rate", "rate_hz", metavar="HZ", type=float, help="The frame rate of files without times."
)
@click.option("--time-units", metavar="s|ms|us|ns", help="Of the time column.  [default: s]")
@click.option("--axes", metavar="-x,-y,z", help="The file's axes that point across, up and away.")
@click.option("--mirrored", is_flag=True, help="The tracker or video saw a mirror image: undo it.")
@click.option(
    "--labels",
    "labels_path",
    metavar="TABLE",
    type=Path,
    help="Labels and subjects, as in labels.csv.",
)
@click.option(
    "--pattern", help="Labels and subjects from file names, as in '{label}_s{subject}_*'."
)
def convert(
    source: Path,
    output_directory: Path,
    layout: str | None,
    units: str | None,
    rate_hz: float | None,
    time_units: str | None,
    axes: str | None,
    mirrored: bool,
    labels_path: Path | None,
    pattern: str | None,
) -> None:
    """Convert other trackers' files or videos to a dataset."""
    from kinedge.console import print_escaped
    from kinedge_export.datasets.convert import convert_dataset
    from kinedge_export.datasets.formats.layouts import get_layout
    from kinedge_export.datasets.formats.normalization import ConversionOptions

    options = ConversionOptions(
        None if layout is None else get_layout(layout), units, time_units, rate_hz, axes, mirrored
    )
    result = convert_dataset(source, output_directory, options, labels_path, pattern)
    for line in _format_result(result, output_directory):
        print_escaped(line)


def _format_result(result: ConversionResult, output_directory: Path) -> Iterator[str]:
    labels = {row.label for row in result.rows}
    subjects = {row.subject for row in result.rows} - {None}
    yield (
        f"Wrote {output_directory}. Recordings: {result.recording_count}, labels: {len(labels)}, "
        f"subjects: {len(subjects)}."
    )
    if paths := result.skipped_paths:
        yield f"Not converted, being of another format: {len(paths)}, such as {paths[0]}."
    if paths := result.empty_paths:
        yield f"Left out, with nobody seen: {len(paths)}, such as {paths[0]}."
    if paths := result.unlabeled_paths:
        yield (
            f"Without a label: {len(paths)}, such as {paths[0]}. "
            "To train on them, convert with --labels or --pattern."
        )
    if result.facing_away_count > result.recording_count / 2:
        yield "Most people face away from the sensor. If they didn't, reverse x with --axes."
