"""`interp report`."""

from pathlib import Path

import click

from interp.cli.inputs import InputChoice, input_options
from interp.cli.options import ModelChoice, json_option, model_options, output_option, runs_option
from interp.cli.terminal import echo_json, echo_written
from interp.tools import report as tool
from interp.tools.files import write_atomically


@click.command(short_help="Write one HTML page on a model's layers, time, memory and ranges.")
@model_options
@input_options
@runs_option
@output_option(".html", ".htm", help="The .html file to write.")
@json_option
def report(
    choice: ModelChoice, inputs: InputChoice, runs: int | None, output: Path, as_json: bool
) -> None:
    """Profile MODEL, and write a self-contained page about it.

    INPUT is as for `interp run`. With one, the page shows how much of each range is used.

    \b
    Example:
      interp report examples/digits.tflite examples/digit.npy -o report.html
    """
    runner = choice.runner()
    arrays = inputs.sample(runner) if inputs.arguments else ()
    page = tool.report(runner, *arrays, title=Path(choice.model).name, runs=runs)
    content = page.encode(errors="replace")
    write_atomically(output, content)
    if as_json:
        echo_json({"bytes": len(content)})
    else:
        echo_written(output, len(content))
