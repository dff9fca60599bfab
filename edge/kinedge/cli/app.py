"""Entry point of `kinedge`, and the command group that `kinedge-export` also uses."""

import os
import pkgutil
import sys
from importlib import import_module
from types import ModuleType
from typing import Any, override

import click

from kinedge.cli import commands
from kinedge.errors import KinedgeError

_EXIT_INTERRUPTED = 130  # 128 + SIGINT, as a shell reports it


class CommandGroup(click.Group):
    """One command for each module of `package`, imported only when it is needed."""

    def __init__(self, name: str, description: str, package: ModuleType) -> None:
        super().__init__(
            name, help=description, context_settings={"help_option_names": ["-h", "--help"]}
        )
        self._package = package
        click.version_option(package_name="kinedge", message="%(prog)s %(version)s")(self)

    @override
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [module.name for module in pkgutil.iter_modules(self._package.__path__)]

    @override
    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        module = import_module(f"{self._package.__name__}.{cmd_name}")
        command: click.Command = getattr(module, cmd_name)
        return command

    @override
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except click.NoSuchCommand as error:
            if error.ctx is not ctx:
                raise
            # Click suggests only from the commands that are loaded.
            names = self.list_commands(ctx)
            raise click.NoSuchCommand(error.command_name, possibilities=names, ctx=ctx) from None
        except KinedgeError as error:
            sys.exit(f"{self.name}: {error}")
        except KeyboardInterrupt:
            sys.exit(_EXIT_INTERRUPTED)

    def run_program(self) -> None:
        """Run the process's command line, and exit."""
        # The matrices are small, and OpenBLAS's threads busy-wait: beside one other busy process,
        # they make `teach` four times slower. NumPy reads this when a command imports it.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        self.main(prog_name=self.name)


cli = CommandGroup("kinedge", "Recognize people's actions from their skeletons.", commands)


def main() -> None:
    cli.run_program()
