"""`interp run`."""

from __future__ import annotations

import io
import itertools
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from interp.cli.files import OUTPUT_FILE, write_atomically, write_outputs
from interp.cli.inputs import InputChoice, input_options
from interp.cli.options import ModelChoice, Range, answer_options, json_option, model_options
from interp.cli.outputs import describe_outputs, echo_outputs
from interp.cli.shortcut import Shortcut
from interp.cli.terminal import echo_json
from interp.errors import ExecutionError, OutputNotReadyError
from interp.formats.places import blaming
from interp.ir import Array

if TYPE_CHECKING:
    from interp.api import Runner

_ARRAY_SUFFIXES = (".npy", ".npz")
_IMAGE_FORMATS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG"}


@click.command(short_help="Run a model on images, sound or numbers, and print or save the result.")
@model_options
@input_options
@click.option("--stream", is_flag=True, help="Feed a clip, or an array's rows, frame by frame.")
@answer_options
@click.option(
    "-o",
    "--output",
    type=OUTPUT_FILE,
    help="Save the one output as .npy, all as .npz, or boxes, a mask or an image as .png or .jpg.",
)
@click.option(
    "--output-range", type=Range(), metavar="LO,HI", help="Black and white in a generated image."
)
@click.option("--dequantize", is_flag=True, help="Turn quantised outputs into float32.")
@click.option(
    "--dump",
    type=click.Path(file_okay=False, path_type=Path),
    help="Save every intermediate tensor in this folder.",
)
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
      interp run classifier.tflite photo.jpg --range -1,1 --labels labels.txt
      interp run detector.tflite photo.jpg -o boxes.png
      interp run model.tflite ids=ids.npy mask=mask.npy -o out.npz
    """
    has_options = inputs.reading or any(value is not None for value in answering.values())
    needs_tools = bool(has_options or (output and output.suffix in _IMAGE_FORMATS))
    model = Shortcut(choice, dequantize, needs_model=bool(needs_tools or dump or check_finite))
    suffix = _checked_suffix(output, len(model.outputs)) if output else None
    positional, named = inputs.sources(model.inputs)
    watched = _watched(model.runner, dump, check_finite) if dump or check_finite else None
    has_files = any(isinstance(source, Path) for source in (*positional, *named.values()))
    # Attached files may be labels. Without any of these, the tools would only cost start-up time.
    if has_files or needs_tools or model.has_attachments:
        from interp.tools.predict import Predictor

        predictor = Predictor(model.runner, reading=inputs.reading, **answering)
        feed = predictor.reader.read(positional, named)
        prediction = predictor.answer(feed, watched or model.runner.run)
        outputs, answers = prediction.outputs, prediction.answers
    else:
        outputs = watched(*positional, **named) if watched else model.run(positional, named)
        answers = []
    if output and suffix in _IMAGE_FORMATS:
        from interp.tools.drawing import draw

        image, stream = draw(model.runner, prediction, output_range), io.BytesIO()
        (image if suffix == ".png" else image.convert("RGB")).save(stream, _IMAGE_FORMATS[suffix])
        write_atomically(output, stream.getvalue())
    elif output:
        write_outputs(output, outputs)
    if as_json:
        described = [answer.describe() for answer in answers]
        echo_json({"outputs": describe_outputs(model.outputs, outputs), "answers": described})
    else:
        echo_outputs(model.outputs, outputs, answers)


def _checked_suffix(output: Path, count: int) -> str:
    if output.suffix not in (*_ARRAY_SUFFIXES, *_IMAGE_FORMATS):
        raise click.BadParameter("the name must end in .npy, .npz, .png or .jpg", param_hint="-o")
    if output.suffix == ".npy" and count != 1:
        message = f"the model has {count} outputs, so use a .npz file"
        raise click.BadParameter(message, param_hint="-o")
    return output.suffix


def _watched(
    runner: Runner, dump: Path | None, check_finite: bool
) -> Callable[..., dict[str, Array]]:
    """`runner.run`, with a trace before each call."""
    from interp.tools import tracing

    frames = itertools.count()

    def call(*positional: Any, **named: Any) -> dict[str, Array]:
        frame = next(frames)
        try:
            trace = runner.trace(*positional, **named)
        except OutputNotReadyError:
            return runner.run(*positional, **named)
        if dump:
            folder = dump / f"frame_{frame}" if frame else dump
            with blaming(folder):
                folder.mkdir(parents=True, exist_ok=True)
            for name, content in tracing.dump_files(trace):
                write_atomically(folder / name, content)
        if check_finite:
            tracing.check_finite(trace)
        outputs = runner.run(*positional, **named)
        for name, array in outputs.items() if check_finite else ():
            if flaws := tracing.count_flaws(array):
                raise ExecutionError(f"output {name!r} holds {flaws}, but only once optimised")
        return outputs

    return call
