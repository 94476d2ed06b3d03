"""`interp batch`."""

import contextlib
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from interp.cli.inputs import reading_options
from interp.cli.options import (
    ModelChoice,
    answer_options,
    json_option,
    model_options,
    output_option,
)
from interp.cli.terminal import echo_json, echo_table, echo_written, printable
from interp.tools import batch as tool
from interp.tools.batch.results import FORMS


@click.command(short_help="Run a model over a folder, a glob, a table or stacked arrays.")
@model_options
@click.argument("data", nargs=-1, required=True)
@output_option(*FORMS, help="The .csv, .jsonl or .npy file to write.")
@reading_options
@answer_options
@click.option(
    "--truth",
    metavar="FILE|folders",
    help="Measure accuracy against the labels in a file, or the names of the samples' folders.",
)
@click.option(
    "--workers",
    type=click.IntRange(min=1),
    metavar="N",
    help="Processes that share the samples.  [default: the CPUs available]",
)
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
@json_option
def batch(
    choice: ModelChoice, data: tuple[str, ...], output: Path, as_json: bool, **options: Any
) -> None:
    """Run MODEL on each sample of DATA, and write the results in order.

    DATA is a folder, a glob, a table or stacked arrays. Give one for each input, in the
    model's order or as NAME=DATA.

    A bad sample is reported and skipped, and the exit status is then 1. After an interruption, the
    same command resumes.

    \b
    Examples:
      interp batch examples/digits.tflite examples/samples -o results.csv
      interp batch encoder.tflite ids=ids.npy mask=mask.npy -o embeddings.npy
    """
    model = replace(choice, threads=choice.threads or 1).load()
    with contextlib.ExitStack() as stack:
        progress = _Progress(stack)
        tally = tool.batch(
            model, data, output, signature=choice.signature, on_progress=progress, **options
        )
    facts: dict[str, Any] = {"samples": tally.total, "skipped": len(tally.failures)}
    accuracy = {"top_1": tally.top_1, "top_5": tally.top_5} if options["truth"] else {}
    if as_json:
        echo_json(facts | accuracy | {"failures": tally.failures})
    else:
        shares = [(name.replace("_", "-"), f"{share:.2%}") for name, share in accuracy.items()]
        echo_table([*facts.items(), *shares], right_aligned={1})
        echo_written(output, output.stat().st_size)
    if tally.failures:
        sys.exit(1)


class _Progress:
    """A bar on a terminal, and anywhere a line for each sample that is skipped."""

    def __init__(self, stack: contextlib.ExitStack) -> None:
        self._stack = stack
        self._bar: Any = None
        self._shown = tool.Tally(0)

    def __call__(self, tally: tool.Tally) -> None:
        if self._bar is None:
            if tally.done:
                click.echo(f"resuming after {tally.done} of {tally.total} samples", err=True)
            bar = click.progressbar(
                length=tally.total - tally.done,
                show_pos=True,
                file=sys.stderr,
                hidden=not sys.stderr.isatty(),
            )
            self._bar = self._stack.enter_context(bar)
        else:
            self._bar.update(tally.done - self._shown.done)
        erase_bar = "\r\x1b[K" if sys.stderr.isatty() else ""
        for failure in tally.failures[len(self._shown.failures) :]:
            click.echo(f"{erase_bar}skipped {printable(failure)}", err=True)
        self._shown = tally
