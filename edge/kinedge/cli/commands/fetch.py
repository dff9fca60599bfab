"""`kinedge fetch`"""

from pathlib import Path

import click


@click.command()
@click.option(
    "--wheel",
    "wheel_path",
    metavar="FILE",
    type=Path,
    help="Work offline, from this wheel of mediapipe 0.10.18.",
)
@click.option(
    "--into",
    "output_directory",
    metavar="DIRECTORY",
    type=Path,
    help="Instead of the directory in this Python environment.",
)
@click.option(
    "--lite",
    is_flag=True,
    help="Also get a lighter pose model, for load shedding on a slow board. It needs npm.",
)
@click.option(
    "--lite-archive",
    "lite_archive_path",
    metavar="FILE",
    type=Path,
    help="Like --lite, but offline, from this .tgz of @mediapipe/pose.",
)
def fetch(
    wheel_path: Path | None,
    output_directory: Path | None,
    lite: bool,
    lite_archive_path: Path | None,
) -> None:
    """Get the pose models for cameras and videos. They are in Google's MediaPipe wheel (33 MB)."""
    from kinedge.vision.model_store import (
        DEFAULT_MODEL_DIRECTORY,
        fetch_lite_model,
        fetch_pose_models,
    )

    directory = output_directory or DEFAULT_MODEL_DIRECTORY
    fetch_pose_models(directory, wheel_path)
    if lite or lite_archive_path:
        fetch_lite_model(directory, lite_archive_path)
    print(f"The pose models (Google's BlazePose, Apache-2.0) are in {directory}")
    if output_directory:
        print("Name that directory as `pose_models` under [camera] in the configuration.")
