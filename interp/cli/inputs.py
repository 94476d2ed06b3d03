"""The INPUT arguments, and the options for reading them.

Arrays alone need none of the tools, which are imported only for other files.
"""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from interp.cli.options import Command, Numbers, Range, with_parameters
from interp.errors import InputError, SetupError
from interp.formats.arrays import array_for, read_arrays
from interp.formats.places import blaming
from interp.ir import Array

if TYPE_CHECKING:
    from interp.api import Runner
    from interp.runtime.ports import Port
    from interp.tools.media.options import Reading

_FILE_DTYPES = ["uint8", "int8", "int16", "int32", "int64", "float16", "float32", "float64"]
_READING_OPTIONS: dict[str, dict[str, Any]] = {
    "range": {"type": Range(), "metavar": "LO,HI", "help": "Scale pixels to these real values."},
    "mean": {"type": Numbers(), "metavar": "M[,M,M]", "help": "Take it from pixels of 0 to 255."},
    "std": {"type": Numbers(), "metavar": "S[,S,S]", "help": "Then divide them by it."},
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
        "help": "What a .bin or text file holds, such as uint8 pixels or float32.",
    },
    "decimal": {"type": click.Choice([".", ","]), "help": "The decimal mark of a text file."},
}


class InputChoice(NamedTuple):
    arguments: tuple[str, ...]
    reading: Reading | None

    def sources(self, ports: Sequence[Port]) -> tuple[list[Array | Path], dict[str, Array | Path]]:
        """The positional and the named inputs that arguments like FILE or NAME=FILE give."""
        names = [port.name for port in ports]
        positional: list[Array | Path] = []
        named: dict[str, Array | Path] = {}
        for argument in self.arguments:
            for name, source in _sources(*_split(argument, names), names):
                if name is None:
                    positional.append(source)
                elif named.setdefault(name, source) is not source:
                    raise InputError(f"input {name!r} is given twice")
        return positional, named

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


def _split(argument: str, names: Sequence[str]) -> tuple[str | None, Path]:
    """Both a name and a path may hold an equals sign."""
    name = max((name for name in names if argument.startswith(f"{name}=")), key=len, default=None)
    if name is None and "=" in argument and not os.path.lexists(argument):
        raise InputError(f"{argument} is no file, and names none of the inputs {list(names)}")
    return name, Path(argument if name is None else argument[len(name) + 1 :])


def _sources(
    name: str | None, path: Path, names: Sequence[str]
) -> Sequence[tuple[str | None, Array | Path]]:
    """Each with the name of its input, or None for the next one. A .npz file may give several."""
    if path.suffix not in (".npy", ".npz"):
        return [(name, path)]
    with blaming(path):
        arrays = read_arrays(path.read_bytes())
        if name is not None:
            return [(name, array_for(name, arrays))]

    def is_unnamed(key: str) -> bool:
        return key not in names and (len(arrays) == 1 or bool(re.fullmatch(r"arr_\d+", key)))

    return [(None if is_unnamed(key) else key, array) for key, array in arrays.items()]
