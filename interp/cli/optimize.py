"""`interp optimize`."""

import itertools
from collections.abc import Callable
from pathlib import Path

import click

from interp.cli.options import folder_option, json_option, model_output_option
from interp.cli.terminal import echo_json, echo_table, echo_warning, echo_written
from interp.ir import Module
from interp.ir.text import format_module
from interp.passes import PassResult, Report
from interp.tools.files import write_atomically, write_files
from interp.tools.optimize import optimize_model


@click.command(short_help="Write an optimised copy of a model.")
@click.argument("model")
@model_output_option
@click.option("--composites", is_flag=True, help="Write normalisations as STABLEHLO_COMPOSITE.")
@click.option("--lower", is_flag=True, help="Also decompose what simple targets lack.")
@click.option(
    "--skip", multiple=True, metavar="PASS", help="Leave out a pass or a rule. Repeatable."
)
@folder_option("--dump", help="Save the model's text form after each pass.")
@json_option
def optimize(
    model: str,
    output: Path,
    composites: bool,
    lower: bool,
    skip: tuple[str, ...],
    dump: Path | None,
    as_json: bool,
) -> None:
    """Optimise MODEL, write it with its signatures, metadata and attached files, and print what
    each pass did.

    \b
    Example:
      interp optimize examples/digits.tflite -o digits.circle
    """
    content, report, own_operators = optimize_model(
        model,
        circle=output.suffix == ".circle",
        composites=composites,
        lower=lower,
        skip=skip,
        after_each=_dumper(dump) if dump else None,
    )
    write_atomically(output, content)
    if as_json:
        echo_json(report.describe() | {"bytes": len(content), "own_operators": own_operators})
    else:
        _echo_report(report)
        echo_written(output, len(content))
    if own_operators:
        kinds = ", ".join(f"{kind} ({count}x)" for kind, count in own_operators.items())
        echo_warning(f"only interp can run this file, which holds {kinds}")


def _dumper(folder: Path) -> Callable[[Module, PassResult], None]:
    numbers = itertools.count(1)

    def save(module: Module, result: PassResult) -> None:
        name = f"{next(numbers):02}-{result.name}.txt"
        write_files(folder, [(name, format_module(module).encode())])

    return save


def _echo_report(report: Report) -> None:
    rows: list[tuple[object, ...]] = [
        ("pass", "ms", "operations", "rewrites"),
        ("", "", report.operations_before, ""),
    ]
    for result in report.passes:
        rewrites = ", ".join(f"{name} {count}" for name, count in result.rewrites.items())
        rows.append((result.name, f"{1000 * result.seconds:.1f}", result.operations, rewrites))
        rows += [("", "", "", f"refused: {refusal}") for refusal in result.refusals]
    echo_table(rows, right_aligned={1, 2})
