"""`kinedge listen`"""

import sys
from contextlib import suppress
from functools import partial
from pathlib import Path

import click

from kinedge.cli.options import json_option


@click.command()
@click.argument(
    "endpoint",
    metavar="[ENDPOINT]",
    default="tcp://127.0.0.1:5556",
    help="Where the device publishes.  [default: tcp://127.0.0.1:5556]",
)
@json_option
@click.option(
    "--topic",
    "topics",
    metavar="PREFIX",
    multiple=True,
    help="Such as action/wave/ or health/; may be repeated.  "
    "[default: all that changes, or with --json the actions]",
)
@click.option(
    "--key", "key_path", metavar="FILE", type=Path, help="A client's key, from `kinedge keys`."
)
def listen(endpoint: str, as_json: bool, topics: tuple[str, ...], key_path: Path | None) -> None:
    """Print what a device publishes, until interrupted."""
    from kinedge.cli.message_formatter import print_changes, print_json
    from kinedge.console import print_escaped
    from kinedge.messaging.subscriber import Subscriber

    subscriber = Subscriber(
        endpoint,
        topics=topics or ("action/" if as_json else ""),
        key=key_path,
        on_notice=partial(print_escaped, file=sys.stderr),
    )
    with subscriber, suppress(KeyboardInterrupt):
        (print_json if as_json else print_changes)(subscriber)
