"""`interp report`."""

from __future__ import annotations

from pathlib import Path

import click

from interp.cli.files import OUTPUT_FILE, write_atomically
from interp.cli.inputs import InputChoice, input_options
from interp.cli.options import ModelChoice, model_options, runs_option
from interp.tools import report as tool


@click.command(short_help="Write one HTML page on a model's layers, time, memory and ranges.")
@model_options
@input_options
@runs_option
@click.option("-o", "--output", type=OUTPUT_FILE, required=True, help="The .html file to write.")
def report(choice: ModelChoice, inputs: InputChoice, runs: int | None, output: Path) -> None:
    """Profile MODEL, and write a self-contained page about it.

    INPUT is as for `interp run`. With one, the page shows how much of each range is used.

    \b
    Example:
      interp report examples/digits.tflite examples/digit.npy -o report.html
    """
    if output.suffix not in (".html", ".htm"):
        raise click.BadParameter("the name must end in .html", param_hint="-o")
    runner = choice.runner(choice.load())
    arrays = inputs.sample(runner) if inputs.arguments else ()
    page = tool.report(runner, *arrays, title=Path(choice.model).name, runs=runs)
    write_atomically(output, page.encode(errors="replace"))
