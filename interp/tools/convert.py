"""Make a TFLite or Circle file of an ONNX or PyTorch model, and check it against the source."""

import contextlib
import math
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from interp import api
from interp.errors import Error, ExecutionError, InputError, UnsupportedError
from interp.formats import Source, foreign_dialect
from interp.importers import translate_file
from interp.ir import Array, Shape
from interp.ir.cloning import clone_module
from interp.passes.importing import move_channels_last
from interp.passes.importing.layout import TO_CHANNELS_LAST
from interp.runtime.ports import Port
from interp.tools.optimize import optimize_model
from interp.tools.portability import beyond_litert
from interp.tools.recalibration import recalibrate
from interp.tools.samples import made_up_inputs

type Arrays = Mapping[str, Array]
"""Under the model's names, or else in its order as `arr_0`, `arr_1` and so on."""

TOLERANCE = 1e-4


class Converted(NamedTuple):
    content: bytes
    errors: dict[str, float]
    """For each output, the largest difference from the source's, over that output's magnitude."""
    beyond_litert: list[str]
    """Operations in a `.tflite` file that LiteRT lacks for their type."""


def convert_model(
    source: Source,
    *,
    circle: bool = False,
    channels_last: bool = False,
    inputs: Arrays | None = None,
    expected: Arrays | None = None,
    calibration: Arrays | None = None,
    batch_size: int = 32,
) -> Converted:
    """All arrays are in the source's layout.

    Args:
        channels_last: Make the inputs and outputs of rank 4 NHWC.
        inputs: What to check the file with. By default it is checked with random values.
        expected: The source's outputs for `inputs`. By default they come from its nodes, converted
            one for one and run by the reference backend without any pass.
        calibration: Samples along axis 0, from which to estimate BatchNorm's statistics afresh.
    """
    dialect = foreign_dialect(source)
    if dialect is None:
        raise InputError("expected a .onnx or .pt2 file; `interp optimize` rewrites the others")
    if expected and not inputs:
        raise InputError("expected outputs need the inputs that give them")
    module = translate_file(source, dialect)
    if any(tensor.is_variable for tensor in module.main.tensors()):
        raise UnsupportedError("a file cannot update buffers; call eval() on the module")
    [signature] = module.signatures
    if calibration:
        recalibrate(module, _in_order(calibration, signature.inputs), batch_size)
    original = api.load(clone_module(module), backend="reference", optimize=False)
    if inputs:
        given = _in_order(inputs, signature.inputs)
        checks = [(given, expected or original.run(*given))]
    else:
        checks = list(_made_up_checks(original))
    del original  # it holds the weights once more
    move_channels_last(module, at_ports=channels_last)
    content, _, own_operators = optimize_model(module, circle=circle)
    if own_operators:
        raise UnsupportedError(f"the format has no way to hold {', '.join(own_operators)}")
    written = api.load(content, optimize=False)

    def arranged(x: Array) -> Array:
        return x.transpose(TO_CHANNELS_LAST) if channels_last and x.ndim == 4 else x

    errors = {port.name: 0.0 for port in written.outputs}
    for sample, outputs in checks:
        wanted = _in_order(outputs, errors)
        for (name, found), truth in zip(written.run(*map(arranged, sample)).items(), wanted):
            errors[name] = max(errors[name], relative_error(found, arranged(truth)))
    return Converted(content, errors, [] if circle else beyond_litert(written.module))


def relative_error(found: Array, expected: Array) -> float:
    """Infinite if the shapes differ, or the values that are not finite."""
    if found.shape != expected.shape:
        return math.inf
    ours, theirs = found.astype(np.float64), expected.astype(np.float64)
    finite = np.isfinite(ours) & np.isfinite(theirs)
    if not np.array_equal(ours[~finite], theirs[~finite], equal_nan=True):
        return math.inf
    difference = np.abs(ours[finite] - theirs[finite]).max(initial=0)
    return float(difference / (np.abs(theirs[finite]).max(initial=0) or 1))


def _in_order(arrays: Arrays, names: Collection[str]) -> list[Array]:
    for keys in (names, [f"arr_{position}" for position in range(len(names))]):
        if set(keys) == set(arrays):
            return [arrays[key] for key in keys]
    raise InputError(f"expected the arrays {list(names)}, found {list(arrays)}")


def _made_up_checks(model: api.Model) -> Iterator[tuple[list[Array], Arrays]]:
    """Inputs and their outputs: at the placeholder sizes, and with dynamic axes doubled."""
    generator = np.random.default_rng(0)

    def values(port: Port, shape: Shape) -> Array:
        if port.dtype.kind in "biu":  # wide integers are mostly indices, which 0 and 1 always suit
            limit = 128 if port.dtype.kind != "b" and port.dtype.itemsize == 1 else 2
            return generator.integers(limit, size=shape).astype(port.dtype)
        return np.asarray(generator.random(shape)).astype(port.dtype)

    sample = [values(port, port.shape) for port in model.inputs]
    try:
        outputs = model.run(*sample)
    except ExecutionError:  # an integer is a divisor
        sample = list(made_up_inputs(model))
        outputs = model.run(*sample)
    yield sample, outputs
    if any(-1 in port.shape_signature for port in model.inputs):
        with contextlib.suppress(Error):  # the model need not take just any size
            doubled = [values(port, _doubled(port)) for port in model.inputs]
            yield doubled, model.run(*doubled)


def _doubled(port: Port) -> Shape:
    return tuple(2 * n if mark < 0 else n for n, mark in zip(port.shape, port.shape_signature))
