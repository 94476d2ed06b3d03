"""SOFTMAX and LOG_SOFTMAX."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from cker import softmax
from cker.affine import multiplier_of
from cker.log_softmax import log_softmax, log_softmax_8bit
from interp.ir import Array, TensorType
from interp.ops.node import Node
from interp.ops.plan import Arrays, Computed, Plan, Traced
from interp.ops.registry import operator
from interp.ops.rows import expect_output_grid, input_rows

_OUTPUT_TYPES = {"int8": (np.int8, np.int16), "uint8": (np.uint8, np.int16)}


@dataclass(frozen=True, eq=False)
class Softmax(Plan):
    beta: float

    def invoke(self, inputs: Arrays, outputs: Arrays) -> None:
        outputs[0][...] = softmax.softmax(inputs[0], self.beta)


@dataclass(frozen=True, eq=False)
class ByteSoftmax(Plan):
    exponentials: Array
    """int32, for each distance below a row's maximum."""

    def invoke(self, inputs: Arrays, outputs: Arrays) -> None:
        outputs[0][...] = softmax.softmax_8bit(inputs[0], self.exponentials, outputs[0].dtype)


@dataclass(frozen=True, eq=False)
class LogSoftmax(Plan):
    def invoke(self, inputs: Arrays, outputs: Arrays) -> None:
        outputs[0][...] = log_softmax(inputs[0])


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
        return Computed(outputs, np.copy)
    if x.dtype == np.float32:
        return Softmax(outputs, beta)
    if x.dtype == np.float16:
        return Computed(outputs, lambda logits: softmax.softmax(logits.astype(np.float32), beta))
    if not 0 < beta < math.inf:
        raise node.error(f"beta must be positive, found {beta}")
    step = beta * node.quantization(x).scale
    if x.dtype != np.int16:
        return ByteSoftmax(outputs, softmax.exponentials(step))
    multiplier, tables = multiplier_of(step / (10 / 65535)), softmax.int16_tables()
    return Traced(outputs, partial(softmax.softmax_int16, multiplier=multiplier, tables=tables))


@operator("LOG_SOFTMAX", inputs=("input",), types=(np.float32, np.int8, np.uint8))
def prepare_log_softmax(node: Node) -> Plan:
    x = input_rows(node)
    if not x.size:
        return Computed((x.type,), np.copy)
    if x.dtype == np.float32:
        return LogSoftmax((x.type,))
    expect_output_grid(node, 1 / 16, np.iinfo(x.dtype).max)
    scale = node.quantization(x).scale
    if scale <= 2**-26:
        raise node.mismatch(x, "a scale above 2**-26", scale)
    return Computed((x.type,), partial(log_softmax_8bit, scale=scale))
