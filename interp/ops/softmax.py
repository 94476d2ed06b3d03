"""SOFTMAX and LOG_SOFTMAX."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from cker import softmax
from cker.affine import multiplier_of
from cker.log_softmax import ByteLogSoftmax, LogSoftmax
from cker.rows import over_rows
from interp.ir import TensorType
from interp.ops.node import Node
from interp.ops.plan import Arrays, Copy, Plan, Traced
from interp.ops.registry import operator
from interp.ops.rows import MapRows, expect_output_grid, input_rows

_OUTPUT_TYPES = {"int8": (np.int8, np.int16), "uint8": (np.uint8, np.int16)}


@dataclass(frozen=True, eq=False)
class Softmax(Plan):
    """Of float32, with a positive `beta`."""

    beta: float

    def invoke(self, inputs: Arrays, outputs: Arrays) -> None:
        outputs[0][...] = over_rows(partial(softmax.softmax, beta=self.beta), inputs[0])


@operator(
    "SOFTMAX",
    inputs=("input",),
    options={"beta": 1.0},
    types=(np.float32, np.float16, np.int8, np.uint8, np.int16),
)
def prepare_softmax(node: Node) -> Plan:
    x, y, beta = input_rows(node), node.output, node.options["beta"]
    node.expect_dtype(y, *_OUTPUT_TYPES.get(x.dtype.name, [x.dtype]))
    outputs = (TensorType(x.shape, y.dtype),)
    if not x.size:
        return Copy(outputs, ())
    if x.dtype == np.float32 and beta > 0:
        return Softmax(outputs, beta)
    if x.dtype.kind == "f":
        return Traced(outputs, partial(softmax.softmax, beta=beta))
    if not 0 < beta < math.inf:
        raise node.error(f"beta must be positive, found {beta}")
    step = beta * node.quantization(x).scale
    if x.dtype != np.int16:
        return MapRows(outputs, softmax.ByteSoftmax(y.dtype), softmax.exponentials(step))
    multiplier, tables = multiplier_of(step / (10 / 65535)), softmax.int16_tables()
    return Traced(outputs, partial(softmax.softmax_int16, multiplier=multiplier, tables=tables))


@operator("LOG_SOFTMAX", inputs=("input",), types=(np.float32, np.int8, np.uint8))
def prepare_log_softmax(node: Node) -> Plan:
    x = input_rows(node)
    if x.dtype == np.float32:
        return MapRows((x.type,), LogSoftmax())
    expect_output_grid(node, 1 / 16, np.iinfo(x.dtype).max)
    scale = node.quantization(x).scale
    if scale <= 2**-26:
        raise node.mismatch(x, "a scale above 2**-26", scale)
    function = ByteLogSoftmax(softmax.exponent_multiplier(scale), x.dtype)
    return MapRows((x.type,), function, softmax.exponentials(scale))
