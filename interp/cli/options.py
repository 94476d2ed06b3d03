"""The arguments that several commands share."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import click

import interp
from interp.runtime.settings import BACKENDS

Command = Callable[..., None]

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
runs_option = click.option(
    "--runs",
    type=click.IntRange(min=1),
    metavar="N",
    help="Runs to time.  [default: about a second of them]",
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
        help="Threads for one run.  [default: the CPUs available]",
    ),
    click.option("--signature", metavar="KEY", help="Use this entry point, not the main graph."),
    click.option("--no-optimize", is_flag=True, help="Skip the optimisation passes."),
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
        help="Leave out detections that score less.  [default: 0.5]",
    ),
]


@dataclass(frozen=True)
class ModelChoice:
    model: str
    backend: str
    threads: int | None
    signature: str | None
    no_optimize: bool

    def load(self, dequantize: bool = False) -> interp.Model:
        return interp.load(self.model, self.backend, self.threads, not self.no_optimize, dequantize)

    def runner(self, model: interp.Model) -> interp.Runner:
        return model if self.signature is None else model.signature(self.signature)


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


def _model_path(ctx: click.Context, parameter: click.Parameter, path: Path) -> Path:
    if path.suffix not in (".tflite", ".circle"):
        raise click.BadParameter("expected a name ending in .tflite or .circle")
    return path


model_output_option = click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    callback=_model_path,
    help="The .tflite or .circle file to write.",
)
