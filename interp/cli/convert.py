"""`interp convert`."""

from pathlib import Path

import click

from interp.cli.options import json_option, model_output_option
from interp.cli.terminal import echo_json, echo_table, echo_warning, echo_written
from interp.formats.arrays import read_arrays
from interp.formats.places import blaming
from interp.ir import Array
from interp.tools.convert import TOLERANCE, convert_model
from interp.tools.files import write_atomically


@click.command(short_help="Write an ONNX or PyTorch model as .tflite or .circle.")
@click.argument("model")
@model_output_option
@click.option("--channels-last", is_flag=True, help="Make inputs and outputs of rank 4 NHWC.")
@click.option("--inputs", metavar="FILE", help="Check with these, not with random values.")
@click.option("--expect", metavar="FILE", help="The outputs that the source gives for --inputs.")
@click.option(
    "--tolerance",
    type=click.FloatRange(min=0),
    metavar="T",
    default=TOLERANCE,
    show_default=True,
    help="The largest error allowed, as a fraction of an output's magnitude.",
)
@click.option("--recalibrate", metavar="DATA", help="Estimate BatchNorm's statistics from these.")
@click.option(
    "--batch-size",
    type=click.IntRange(min=1),
    metavar="N",
    default=32,
    show_default=True,
    help="Samples in a batch of --recalibrate.",
)
@json_option
def convert(
    model: str,
    output: Path,
    channels_last: bool,
    inputs: str | None,
    expect: str | None,
    tolerance: float,
    recalibrate: str | None,
    batch_size: int,
    as_json: bool,
) -> None:
    """Convert MODEL, a .onnx or .pt2 file, and check the result against it. If they disagree,
    nothing is written.

    FILE and DATA are .npy or .npz files in MODEL's own layout.

    \b
    Example:
      interp convert examples/digits.onnx -o digits.tflite --channels-last
    """
    content, errors, beyond_litert = convert_model(
        model,
        circle=output.suffix == ".circle",
        channels_last=channels_last,
        inputs=_arrays(inputs),
        expected=_arrays(expect),
        calibration=_arrays(recalibrate),
        batch_size=batch_size,
    )
    agrees = all(error <= tolerance for error in errors.values())
    if agrees:
        write_atomically(output, content)
    if as_json:
        facts = {"errors": errors, "agrees": agrees, "bytes": len(content)}
        echo_json(facts | {"beyond_litert": beyond_litert})
    else:
        echo_table([("output", "error"), *((name, f"{e:.1e}") for name, e in errors.items())])
    if not agrees:
        raise click.ClickException(f"the result differs from the source by more than {tolerance:g}")
    if not as_json:
        echo_written(output, len(content))
    if beyond_litert:
        echo_warning(
            f"LiteRT cannot run this file, since it lacks {', '.join(beyond_litert)}; "
            "cast such data to int32 or float32 in the source"
        )


def _arrays(path: str | None) -> dict[str, Array]:
    if path is None:
        return {}
    with blaming(path):
        return read_arrays(Path(path).read_bytes())
