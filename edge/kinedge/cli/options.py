"""Arguments and options that several commands share, as Click decorators."""

from pathlib import Path

import click

from kinedge.sources.spec import SOURCE_SYNTAX

_RUNTIME_METAVAR = "litert|onnxruntime"
_RUNTIME_HELP = "What runs the graph."
_SENSITIVITY_HELP = "From 0 (fewest false events) to 1 (fewest misses)."

model_argument = click.argument(
    "model_path",
    metavar="MODEL",
    type=Path,
    help="A .kinedge file, or `starter` for the bundled one.",
)
recordings_argument = click.argument(
    "recording_paths",
    metavar="FILE...",
    nargs=-1,
    required=True,
    type=Path,
    help="Recordings (CSV) or videos.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")
mirrored_option = click.option(
    "--mirrored", is_flag=True, help="The videos are mirror images, as selfies are."
)
runtime_option = click.option(
    "--runtime", metavar=_RUNTIME_METAVAR, default="litert", show_default=True, help=_RUNTIME_HELP
)
sensitivity_option = click.option(
    "--sensitivity", metavar="X", default=0.5, show_default=True, help=_SENSITIVITY_HELP
)

config_option = click.option(
    "--config", "config_path", metavar="FILE", type=Path, help="A TOML configuration."
)
# These override keys of the configuration, so each is None unless it is given.
model_override = click.option(
    "--model", metavar="MODEL", help="A .kinedge file.  [default: starter model]"
)
source_override = click.option(
    "--source",
    metavar="SOURCE",
    help=f"{SOURCE_SYNTAX}.  [default: camera]",
)
runtime_override = click.option("--runtime", metavar=_RUNTIME_METAVAR, help=_RUNTIME_HELP)
sensitivity_override = click.option(
    "--sensitivity", metavar="X", type=float, help=_SENSITIVITY_HELP
)
