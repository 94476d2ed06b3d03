"""`interp run`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from interp.cli.inputs import InputChoice, input_options
from interp.cli.options import (
    ModelChoice,
    Range,
    answer_options,
    folder_option,
    json_option,
    model_options,
    output_option,
)
from interp.cli.outputs import describe_outputs, echo_outputs
from interp.cli.shortcut import Shortcut
from interp.cli.terminal import echo_json

if TYPE_CHECKING:
    from interp.tools.outline import Run
    from interp.tools.predict import Answer

_IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg")


@click.command(short_help="Run a model on images, sound or numbers, and print or save the result.")
@model_options
@input_options
@click.option("--stream", is_flag=True, help="Feed a clip, or an array's rows, frame by frame.")
@answer_options
@output_option(
    ".npy",
    ".npz",
    *_IMAGE_SUFFIXES,
    required=False,
    help="Save the one output as .npy, all as .npz, or boxes, a mask or an image as .png or .jpg.",
)
@click.option(
    "--output-range", type=Range(), metavar="LO,HI", help="Black and white in a generated image."
)
@click.option("--dequantize", is_flag=True, help="Turn quantised outputs into float32.")
@folder_option("--dump", help="Save every intermediate tensor in this folder.")
@click.option("--check-finite", is_flag=True, help="Stop at the first NaN or infinity.")
@json_option
def run(
    choice: ModelChoice,
    inputs: InputChoice,
    output: Path | None,
    output_range: tuple[float, float] | None,
    dequantize: bool,
    dump: Path | None,
    check_finite: bool,
    as_json: bool,
    **answering: Any,
) -> None:
    """Run MODEL, and print its labelled scores, detections, regions or values.

    An INPUT is an image, a sound file, .npy, .npz, raw .bin, or numbers in .csv or .txt. Give them
    in the model's order, or as NAME=FILE.

    \b
    Examples:
      interp run examples/digits.tflite examples/digit.npy
      interp run examples/digits.tflite examples/digit.png --labels examples/labels.txt
      interp run detector.tflite photo.jpg --range -1,1 -o boxes.png
      interp run encoder.tflite ids=ids.npy mask=mask.npy -o out.npz
    """
    draws = bool(output and output.suffix in _IMAGE_SUFFIXES)
    is_watched = bool(dump or check_finite)
    model = Shortcut(choice, dequantize, needs_model=is_watched)
    if output and output.suffix == ".npy" and len(model.outputs) != 1:
        message = f"the model has {len(model.outputs)} outputs, so use a .npz file"
        raise click.BadParameter(message, param_hint="-o")
    positional, named = inputs.sources(model.inputs)
    if len(model.inputs) == 1 and (positional[1:] or any(map(os.path.isdir, inputs.arguments))):
        raise click.ClickException("the model takes one input; `interp batch` runs it on many")
    has_files = any(isinstance(source, Path) for source in (*positional, *named.values()))
    has_options = inputs.reading or any(value is not None for value in answering.values())
    answers: list[Answer] = []
    # Attached files may be labels. Without any of these, the tools would only cost start-up time.
    if has_files or has_options or draws or is_watched or model.has_attachments:
        from interp.tools.predict import Predictor

        predictor = Predictor(model.outline(), reading=inputs.reading, **answering)
        feed = predictor.reader.read(positional, named)
        prediction = predictor.answer(feed, _run_for(model, len(feed.frames), dump, check_finite))
        outputs, answers = prediction.outputs, prediction.answers
    else:
        outputs = model.run(*positional, **named)
    if output and draws:
        from interp.tools.drawing import draw, write_image

        write_image(output, draw(model.outline(), prediction, output_range))
    elif output:
        from interp.tools.files import write_arrays

        write_arrays(output, outputs)
    if as_json:
        described = [answer.describe() for answer in answers]
        echo_json({"outputs": describe_outputs(model.outputs, outputs), "answers": described})
    else:
        echo_outputs(model.outputs, outputs, answers)


def _run_for(model: Shortcut, frames: int, dump: Path | None, check_finite: bool) -> Run:
    if dump or check_finite:
        from interp.tools.tracing import watched

        return watched(model.runner, dump, check_finite)
    # An image keeps no state from one frame to the next.
    return model.run if frames == 1 else model.runner.run
