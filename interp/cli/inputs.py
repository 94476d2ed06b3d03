"""The INPUT arguments, and the options for reading them.

Arrays alone need no reader of media, which is imported only for other files.
"""

import functools
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from interp.cli.options import Command, Numbers, Range, with_parameters
from interp.errors import InputError, SetupError
from interp.formats.arrays import read_arrays
from interp.formats.places import blaming
from interp.ir import Array
from interp.tools.arguments import arrays_by_input, positional_and_named, split_argument

if TYPE_CHECKING:
    from interp.api import Runner
    from interp.runtime.ports import Port
    from interp.tools.media.options import Reading

_FILE_DTYPES = ["uint8", "int8", "int16", "int32", "int64", "float16", "float32", "float64"]
_READING_OPTIONS: dict[str, dict[str, Any]] = {
    "range": {"type": Range(), "metavar": "LO,HI", "help": "Scale black and white to these."},
    "mean": {
        "type": Numbers(),
        "metavar": "M[,M,M]",
        "help": "Subtract this from pixels of 0 to 255.",
    },
    "std": {"type": Numbers(), "metavar": "S[,S,S]", "help": "Then divide them by this."},
    "sample_rate": {
        "type": click.IntRange(1, 1_000_000),
        "metavar": "HZ",
        "help": "The rate at which the model takes sound.",
    },
    "hop": {
        "type": click.IntRange(min=1),
        "metavar": "N",
        "help": "Samples from one frame of a clip to the next.  [default: a frame]",
    },
    "dtype": {
        "type": click.Choice(_FILE_DTYPES),
        "metavar": "TYPE",
        "help": "What a .bin, text or image file holds: uint8 for pixels, or int8, float32...",
    },
    "decimal": {"type": click.Choice([".", ","]), "help": "The decimal mark of a text file."},
    "columns": {
        "metavar": "A,B...|all",
        "help": "A table's columns in the model's order, or all of them in the file's.",
    },
}


class InputChoice(NamedTuple):
    arguments: tuple[str, ...]
    reading: Reading | None

    def sources(self, ports: Sequence[Port]) -> tuple[list[Array | Path], dict[str, Array | Path]]:
        """The positional and the named inputs that arguments like FILE or NAME=FILE give."""
        names = [port.name for port in ports]
        return positional_and_named(
            source for argument in self.arguments for source in _sources(argument, names)
        )

    def sample(self, runner: Runner) -> tuple[Array, ...]:
        """The inputs of one run, which are made up if there are no arguments."""
        from interp.tools.media.reader import Reader
        from interp.tools.samples import made_up_inputs

        if not self.arguments:
            return made_up_inputs(runner)
        return Reader(runner, self.reading).read(*self.sources(runner.inputs)).frames[0]


def reading_options(command: Command) -> Command:
    """Add the options for reading files. The command receives a `Reading`, if any is given."""

    @functools.wraps(command)
    def with_reading(*positional: Any, **arguments: Any) -> None:
        options = {name: arguments.pop(name, None) for name in (*_READING_OPTIONS, "stream")}
        given = {name: value for name, value in options.items() if value}
        command(*positional, reading=_reading(given) if given else None, **arguments)

    options = [
        click.option(f"--{name.replace('_', '-')}", **settings)
        for name, settings in _READING_OPTIONS.items()
    ]
    return with_parameters(with_reading, options)


def input_options(command: Command) -> Command:
    """Add INPUT... and `reading_options`, which the command receives as an `InputChoice`."""

    @functools.wraps(command)
    def with_choice(*positional: Any, inputs: Any, reading: Any, **arguments: Any) -> None:
        command(*positional, inputs=InputChoice(inputs, reading), **arguments)

    argument = click.argument("inputs", nargs=-1, metavar="[INPUT]...")
    return with_parameters(with_choice, [argument, reading_options])


def _reading(options: dict[str, Any]) -> Reading:
    from interp.tools.media.options import Reading

    try:
        return Reading(**options)
    except SetupError as error:
        raise click.UsageError(str(error)) from None


def _sources(argument: str, names: Sequence[str]) -> Sequence[tuple[str | None, Array | Path]]:
    name, file = split_argument(argument, names)
    if name is None and "=" in file and not os.path.lexists(file):
        raise InputError(f"{argument} is no file, and names none of the inputs {list(names)}")
    path = Path(file)
    if path.suffix not in (".npy", ".npz"):
        return [(name, path)]
    with blaming(path):
        return arrays_by_input(name, read_arrays(path.read_bytes()), names)
