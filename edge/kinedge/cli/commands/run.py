"""`kinedge run`"""

import sys
from pathlib import Path

import click

from kinedge.cli.options import (
    config_option,
    mirrored_option,
    model_override,
    runtime_override,
    sensitivity_override,
    source_override,
)
from kinedge.errors import KinedgeError

_DEFAULT_VIEW_PORT = 5558
_EXIT_INVALID_CONFIG = 78  # EX_CONFIG, after which the systemd unit does not restart


@click.command()
@config_option
@model_override
@source_override
@mirrored_option
@click.option(
    "--bind", metavar="ENDPOINT", help="Where to publish.  [default: tcp://127.0.0.1:5556]"
)
@click.option(
    "--speed",
    metavar="X",
    default=1.0,
    show_default=True,
    help="Play a file X times as fast; 0 is full speed.",
)
@click.option("--wait-for-subscriber", is_flag=True, help="Read nothing until someone listens.")
@runtime_override
@sensitivity_override
@click.option("--view", is_flag=True, help=f"Serve the live view on port {_DEFAULT_VIEW_PORT}.")
@click.option("--view-port", metavar="PORT", type=int, help="Serve the live view on this port.")
@click.option("--check", is_flag=True, help="Check the configuration and the model, and exit.")
def run(
    config_path: Path | None,
    mirrored: bool,
    speed: float,
    wait_for_subscriber: bool,
    view: bool,
    check: bool,
    **overrides: object,
) -> None:
    """Recognize actions and publish them. SIGHUP reloads the configuration and the model."""
    from msgspec.structs import replace

    from kinedge.outputs.zeromq import BindError
    from kinedge.service.components import check_config
    from kinedge.service.config import Config, load_config
    from kinedge.service.log_handler import log_to_journal
    from kinedge.service.runner import run_in_foreground

    if view and overrides["view_port"] is None:
        overrides["view_port"] = _DEFAULT_VIEW_PORT

    def reload_config() -> Config:
        config = load_config(config_path, **overrides)
        return replace(config, camera=replace(config.camera, mirrored=True)) if mirrored else config

    if check:
        check_config(reload_config())
        print("The configuration and the model are sound.")
        return
    try:
        with log_to_journal():
            run_in_foreground(reload_config, speed=speed, wait_for_subscriber=wait_for_subscriber)
    except KinedgeError as error:
        print(f"kinedge: {error}", file=sys.stderr)
        sys.exit(1 if isinstance(error, BindError) else _EXIT_INVALID_CONFIG)
