"""`kinedge record`"""

from pathlib import Path

import click

from kinedge.cli.options import config_option, mirrored_option, source_override

_DEFAULT = click.core.ParameterSource.DEFAULT


@click.command()
@click.argument(
    "dataset_path", metavar="DATASET", type=Path, help="The directory to create or add to."
)
@click.argument("labels", metavar="LABEL...", nargs=-1, required=True, help="What to record.")
@click.option("--subject", metavar="NAME", required=True, help="Who is being recorded.")
@click.option(
    "--takes",
    "clip_count",
    metavar="N",
    type=click.IntRange(1, 1000),
    default=5,
    show_default=True,
    help="Takes of each label.",
)
@source_override
@click.option(
    "--seconds",
    "duration_seconds",
    metavar="N",
    type=click.FloatRange(1, 600),
    help="Record this long, untrimmed: for activities and held poses.",
)
@click.option(
    "--none-seconds",
    "background_seconds",
    metavar="N",
    type=click.IntRange(0, 600),
    default=30,
    help="Length of a take of background motion. 0 skips it.  "
    "[default: 30, or --seconds if `none` is a LABEL]",
)
@click.option(
    "--speed",
    metavar="X",
    type=click.FloatRange(0),
    default=1.0,
    show_default=True,
    help="Times real time, for a file or the performer. 0 is as fast as possible.",
)
@mirrored_option
@config_option
def record(
    dataset_path: Path,
    labels: tuple[str, ...],
    subject: str,
    clip_count: int,
    source: str | None,
    duration_seconds: float | None,
    background_seconds: int | None,
    speed: float,
    mirrored: bool,
    config_path: Path | None,
) -> None:
    """Record examples of your own gestures into a dataset."""
    from kinedge.recorder.session import RecordingPlan, record_session
    from kinedge.service.config import load_config

    if click.get_current_context().get_parameter_source("background_seconds") is _DEFAULT:
        background_seconds = None
    plan = RecordingPlan(labels, subject, clip_count, duration_seconds, background_seconds)
    config = load_config(config_path, source=source)
    record_session(dataset_path, plan, config, speed, mirrored=mirrored)
