"""`kinedge demo`"""

import click


@click.command()
@click.option(
    "--source",
    metavar="SOURCE",
    default="performer",
    show_default=True,
    help="The animated performer, or any source of `run`, such as webcam.",
)
@click.option(
    "--seconds",
    "duration_seconds",
    metavar="N",
    type=click.FloatRange(min=0),
    help="How long to run.  [default: one round of moves; a camera until Ctrl-C]",
)
def demo(source: str, duration_seconds: float | None) -> None:
    """Watch the starter model recognize a performer, or you."""
    from kinedge.demo.runner import run_demo
    from kinedge.sources.spec import parse_source

    run_demo(parse_source(source), duration_seconds)
