"""`interp diff`."""

from dataclasses import replace
from itertools import batched
from typing import Any

import click

from interp.api import Runner
from interp.cli.inputs import InputChoice, input_options
from interp.cli.options import ModelChoice, json_option, model_options
from interp.cli.terminal import echo_heading, echo_json, echo_table
from interp.runtime.inputs import in_port_order
from interp.runtime.settings import BACKENDS
from interp.tools import diff as tool
from interp.tools.diff.comparison import Comparison

_FIRSTS = ("first_different", "first_saturated", "first_wrong")


@click.command(short_help="Compare two models, or two backends, layer by layer.")
@model_options
@click.argument("other")
@input_options
@click.option(
    "--other-backend",
    type=click.Choice(BACKENDS),
    help="The backend for OTHER.  [default: as for MODEL]",
)
@click.option(
    "--min-snr",
    type=float,
    metavar="DB",
    help=f"A layer below this is wrong.  [default: {tool.MIN_SNR_ALIKE:g} if the models have the "
    f"same precision, or else {tool.MIN_SNR_QUANTIZED:g}]",
)
@json_option
def diff(
    choice: ModelChoice,
    other: str,
    inputs: InputChoice,
    other_backend: str | None,
    min_snr: float | None,
    as_json: bool,
) -> None:
    """Compare each layer of OTHER with MODEL's, and name the first that goes wrong.

    INPUT is as for `interp run`. A model with one input takes any number of samples. Without any,
    one is made up.

    \b
    Examples:
      interp diff examples/digits_float.tflite examples/digits.tflite examples/digit.npy
      interp diff examples/digits.tflite examples/digits.tflite --other-backend reference
    """
    choices = choice, replace(choice, model=other, backend=other_backend or choice.backend)
    a, b = (each.runner() for each in choices)
    result = tool.diff(a, b, _samples(inputs, a), min_snr, inputs.reading)
    if as_json:
        echo_json(_document(result))
    else:
        _echo_report(result, is_made_up=not inputs.arguments)


def _samples(inputs: InputChoice, runner: Runner) -> list[list[Any]]:
    arguments = inputs.arguments
    size = 1 if len(runner.inputs) == 1 else len(arguments) or 1
    groups = batched(arguments, size)
    sources = (inputs._replace(arguments=group).sources(runner.inputs) for group in groups)
    return [in_port_order(runner.inputs, *each) for each in sources]


def _document(result: tool.Diff) -> dict[str, Any]:
    firsts = {name: getattr(result, name) for name in _FIRSTS}
    return {
        "layers": [each.describe() for each in result.layers],
        "outputs": [each.describe() for each in result.outputs],
        "unmatched": result.unmatched,
        "min_snr": result.min_snr,
    } | {name: first and first.describe() for name, first in firsts.items()}


def _echo_report(result: tool.Diff, is_made_up: bool) -> None:
    echo_heading("Layers")
    header = "", "model", "other", "matched by", "max error", "RMS error", "SNR dB", "saturated"
    wrong = result.first_wrong
    rows = [_cells(each, each is wrong) for each in result.layers + result.outputs]
    echo_table([header, *rows], right_aligned=range(4, 8))
    echo_heading("Result")
    facts = {
        "unmatched": "{} of the model's layers, {} of the other's".format(
            *map(len, result.unmatched)
        ),
        "first different": _verdict(result.first_different, "none"),
        "first saturated": _verdict(result.first_saturated, "none"),
        "first wrong": _verdict(wrong, f"none is below {result.min_snr:g} dB"),
    }
    if wrong and wrong.note:
        facts["likely cause"] = wrong.note
    if is_made_up:
        facts["input"] = "made up; quantised ranges suit only real inputs"
    echo_table(list(facts.items()))


def _cells(each: Comparison, is_marked: bool) -> tuple[str, ...]:
    return (
        ">" if is_marked else "",
        each.operation,
        each.other_operation,
        each.matched_by,
        f"{each.max_error:.3g}",
        f"{each.rms_error:.3g}",
        f"{each.snr:.1f}" if each.noise else "equal",
        f"{each.saturation:.2%}" if each.clipped else "",
    )


def _verdict(each: Comparison | None, otherwise: str) -> str:
    if each is None:
        return otherwise
    return f"{each.other_operation}, at {each.snr:.1f} dB: {each.other_name}"
