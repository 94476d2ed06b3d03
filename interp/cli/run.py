"""`interp run`."""

from __future__ import annotations

import textwrap
from pathlib import Path

import click
import numpy as np

from interp.cli.files import read_inputs, write_outputs
from interp.cli.options import ModelChoice, json_option, model_options
from interp.cli.ports import describe_port, quantization_note
from interp.cli.terminal import echo_heading, echo_json, echo_table
from interp.ir import Array
from interp.runtime.inputs import dequantized
from interp.runtime.ports import Port

_TOP_COUNT = 5
_MAX_SHOWN = 64


@click.command(short_help="Run a model, and print or save its outputs.")
@model_options
@click.argument("inputs", nargs=-1, metavar="INPUT...")
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, readable=False, path_type=Path),
    help="Save the one output as .npy, or all of them as .npz.",
)
@click.option("--dequantize", is_flag=True, help="Turn quantised outputs into float32.")
@json_option
def run(
    choice: ModelChoice,
    inputs: tuple[str, ...],
    output: Path | None,
    dequantize: bool,
    as_json: bool,
) -> None:
    """Run MODEL once, and print each output's values or top scores.

    An INPUT is a .npy or .npz file. Give them in the model's order, or as NAME=FILE. Floats given
    for a quantised input are quantised.

    \b
    Examples:
      interp run examples/digits.tflite examples/digit.npy
      interp run model.tflite ids=ids.npy mask=mask.npy -o out.npz
    """
    if output and output.suffix not in (".npy", ".npz"):
        raise click.BadParameter("the name must end in .npy or .npz", param_hint="-o")
    runner = choice.runner(choice.load(dequantize))
    if output and output.suffix == ".npy" and len(runner.outputs) != 1:
        message = f"the model has {len(runner.outputs)} outputs, so use a .npz file"
        raise click.BadParameter(message, param_hint="-o")
    positional, named = read_inputs(inputs, [port.name for port in runner.inputs])
    outputs = runner.run(*positional, **named)
    if output:
        write_outputs(output, outputs)
    results = [
        (_as_returned(port, outputs[port.name]), outputs[port.name]) for port in runner.outputs
    ]
    if as_json:
        echo_json({"outputs": [describe_port(port) | {"values": array} for port, array in results]})
    else:
        for port, array in results:
            _echo_output(port, array)


def _as_returned(port: Port, array: Array) -> Port:
    """A run fixes the shape, and dequantising changes the type."""
    quantization = port.quantization if array.dtype == port.dtype else None
    return Port(port.name, array.shape, array.dtype, quantization, array.shape)


def _echo_output(port: Port, array: Array) -> None:
    echo_heading(f"{port.name}: {port}  {quantization_note(port)}".rstrip())
    real = dequantized(array, port)
    holds_scores = real.dtype.kind == "f" and array.size > _TOP_COUNT and array.size in array.shape
    if array.size <= _MAX_SHOWN or not holds_scores:
        click.echo(textwrap.indent(np.array2string(array, threshold=_MAX_SHOWN), "  "))
    if holds_scores:
        scores = real.ravel()
        # NaN goes first, so that it is never hidden.
        top = np.lexsort((-scores, ~np.isnan(scores)))[:_TOP_COUNT]
        echo_table([("index", "score"), *((i, f"{scores[i]:.6g}") for i in top)], right_aligned={0})
