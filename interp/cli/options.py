"""The arguments that several commands share."""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import click

import interp
from interp.runtime.settings import BACKENDS, PRECISIONS

type Command = Callable[..., None]

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
runs_option = click.option(
    "--runs",
    type=click.IntRange(min=1),
    metavar="N",
    help="Runs to time.  [default: about a second of them]",
)

signature_option = click.option(
    "--signature", metavar="KEY", help="Use this entry point, not the main graph."
)
no_optimize_option = click.option(
    "--no-optimize", is_flag=True, help="Skip the optimisation passes."
)

_MODEL_PARAMETERS = [
    click.argument("model"),
    click.option(
        "--backend",
        type=click.Choice(BACKENDS),
        default="native",
        show_default=True,
        help="Generated machine code, or numpy alone.",
    ),
    click.option(
        "--threads",
        type=click.IntRange(min=1),
        metavar="N",
        help="Threads for one run.  [default: the CPUs available; 1 in each worker of a batch]",
    ),
    click.option(
        "--precision",
        type=click.Choice(PRECISIONS),
        default="float32",
        show_default=True,
        help="What float layers may round their operands to, where that is faster.",
    ),
    signature_option,
    no_optimize_option,
]
_ANSWER_PARAMETERS = [
    click.option("--labels", metavar="FILE", help="The classes' names, one on each line."),
    click.option(
        "--top",
        type=click.IntRange(min=1),
        metavar="K",
        help="How many scores, detections or regions to give.",
    ),
    click.option(
        "--min-score",
        type=float,
        metavar="SCORE",
        help="Leave out detections that score less.  [default: 0.5]",
    ),
]


@dataclass(frozen=True)
class ModelChoice:
    model: str
    backend: str
    threads: int | None
    precision: str
    signature: str | None
    no_optimize: bool

    def load(self, dequantize: bool = False) -> interp.Model:
        optimize = not self.no_optimize
        return interp.load(
            self.model, self.backend, self.threads, optimize, dequantize, self.precision
        )

    def runner(self, dequantize: bool = False) -> interp.Runner:
        return self.load(dequantize).signature(self.signature)


def model_options(command: Command) -> Command:
    """Add MODEL and the options for loading it, which the command receives as a `ModelChoice`."""

    @functools.wraps(command)
    def with_choice(**arguments: Any) -> None:
        choice = ModelChoice(*(arguments.pop(field.name) for field in fields(ModelChoice)))
        command(choice, **arguments)

    return with_parameters(with_choice, _MODEL_PARAMETERS)


def with_parameters(
    command: Command, parameters: Sequence[Callable[[Command], Command]]
) -> Command:
    for parameter in reversed(parameters):
        command = parameter(command)
    return command


class Numbers(click.ParamType[tuple[float, ...]]):
    name = "numbers"

    def convert(self, value: Any, param: Any, ctx: Any) -> tuple[float, ...]:
        try:
            return tuple(map(float, value.split(",")))
        except ValueError:
            self.fail(f"expected numbers with commas between them, found {value!r}", param, ctx)


class Range(Numbers):
    def convert(self, value: Any, param: Any, ctx: Any) -> tuple[float, ...]:
        ends = super().convert(value, param, ctx)
        if len(ends) != 2 or not 0 < abs(ends[1] - ends[0]) < math.inf:
            self.fail(f"expected two different numbers, found {value!r}", param, ctx)
        return ends


def answer_options(command: Command) -> Command:
    """Add the options that `Predictor` takes, under its names."""
    return with_parameters(command, _ANSWER_PARAMETERS)


class OutputFile(click.Path):
    """Its name ends in one of the suffixes, if there are any."""

    def __init__(self, *suffixes: str) -> None:
        super().__init__(dir_okay=False, readable=False, path_type=Path)
        self._suffixes = suffixes

    def convert(self, value: Any, param: Any, ctx: Any) -> Any:
        if self._suffixes and Path(value).suffix not in self._suffixes:
            self.fail(f"the name must end in {' or '.join(self._suffixes)}", param, ctx)
        return super().convert(value, param, ctx)


def output_option(*suffixes: str, help: str, required: bool = True) -> Callable[[Command], Command]:
    return click.option("-o", "--output", type=OutputFile(*suffixes), required=required, help=help)


def folder_option(*names: str, **settings: Any) -> Callable[[Command], Command]:
    folder = click.Path(file_okay=False, path_type=Path)
    return click.option(*names, type=folder, metavar="DIR", **settings)


model_output_option = output_option(
    ".tflite", ".circle", help="The .tflite or .circle file to write."
)
