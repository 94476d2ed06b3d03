"""The `interp` command."""

import atexit
import gc
import importlib
from typing import Any

import click

from interp.errors import Error

# Each is the function of that name in the file of that name, which is imported only when needed.
COMMANDS = [
    "run",
    "inspect",
    "bench",
    "profile",
    "diff",
    "report",
    "batch",
    "optimize",
    "convert",
    "export",
    "cache",
]

_OBJECTS_BETWEEN_COLLECTIONS = 100_000


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = getattr(
            importlib.import_module(f"{__name__}.{cmd_name}"), cmd_name
        )
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except Error as error:
            from interp.cli.terminal import printable  # `start` has to come before numpy's import

            raise click.ClickException(printable(str(error))) from None
        except MemoryError as error:
            raise click.ClickException(f"out of memory. {error}") from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="interp")
def main() -> None:
    """Run TFLite and Circle models, and see into them.

    Exits with 0 on success, 1 for a bad model or input, and 2 for bad usage.

    \b
    Example:
      interp run examples/digits.tflite examples/digit.npy
    """


def start() -> None:
    """Run the command as a process of its own."""
    # Imports and compiling make many objects and few cycles, and the exit frees them all anyway.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    main(prog_name="interp")
