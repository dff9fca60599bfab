"""Entry point of `kinedge-export`."""

from kinedge.cli.app import CommandGroup
from kinedge.extras import require_extra
from kinedge_export.cli import commands

cli = CommandGroup("kinedge-export", "Train, evaluate and export kinedge models.", commands)
cli.callback = lambda: require_extra("export", "This command")


def main() -> None:
    cli.run_program()
