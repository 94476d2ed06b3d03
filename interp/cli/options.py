"""The arguments that several commands share."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any

import click

from interp import api

Command = Callable[..., None]

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")

_MODEL_PARAMETERS = [
    click.argument("model"),
    click.option(
        "--backend",
        type=click.Choice(api.BACKENDS),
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


@dataclass(frozen=True)
class ModelChoice:
    model: str
    backend: str
    threads: int | None
    signature: str | None
    no_optimize: bool

    def load(self, dequantize: bool = False) -> api.Model:
        return api.load(self.model, self.backend, self.threads, not self.no_optimize, dequantize)

    def runner(self, model: api.Model) -> api.Runner:
        return model if self.signature is None else model.signature(self.signature)


def model_options(command: Command) -> Command:
    """Add MODEL and the options for loading it, which the command receives as a `ModelChoice`."""

    @functools.wraps(command)
    def with_choice(**arguments: Any) -> None:
        choice = ModelChoice(*(arguments.pop(field.name) for field in fields(ModelChoice)))
        command(choice, **arguments)

    decorated: Command = with_choice
    for parameter in reversed(_MODEL_PARAMETERS):
        decorated = parameter(decorated)
    return decorated
