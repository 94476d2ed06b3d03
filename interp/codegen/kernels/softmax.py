"""Softmax, a row at a time. Arguments: the input, the output, a row's length, and any table."""

from __future__ import annotations

import operator
from dataclasses import dataclass

import numpy as np

from cker.fixed_point import rounding_shift
from cker.softmax import SUM_HEADROOM, inverse_of_total, shares
from interp.codegen.emit import xp
from interp.codegen.emit.function import Function
from interp.codegen.emit.pointer import Pointer
from interp.codegen.emit.types import FLOAT32, INT32, INT64
from interp.codegen.emit.value import Value
from interp.codegen.kernels.kernel import Arguments, Kernel
from interp.codegen.kernels.rows import reduce_row
from interp.ir import DType


@dataclass(frozen=True)
class FloatSoftmax(Kernel):
    beta: float
    lanes: int

    def emit(self, function: Function, arguments: Arguments) -> None:
        inputs, outputs = arguments.pointer(FLOAT32), arguments.pointer(FLOAT32)
        length, lanes = arguments.size(), self.lanes
        with function.loop(*arguments.tasks) as row:
            x, y = inputs + row.index * length, outputs + row.index * length
            highest = _row_maximum(x, length, lanes, -np.inf)

            def power(start: Value) -> Value:
                result = xp.exp(((x + start).load(lanes) - highest) * self.beta)
                (y + start).store(result)
                return result

            inverse = 1 / reduce_row(
                length, function.constant(0, FLOAT32, lanes), power, operator.add
            )
            # The last vector may overlap the one before, so it is read before that is scaled.
            last = y + (length - lanes)
            tail = last.load(lanes)
            with function.loop(0, length - lanes, lanes) as loop:
                (y + loop.index).store((y + loop.index).load(lanes) * inverse)
            last.store(tail * inverse)


@dataclass(frozen=True)
class ByteSoftmax(Kernel):
    input: DType
    output: DType
    lanes: int

    def emit(self, function: Function, arguments: Arguments) -> None:
        inputs, outputs = arguments.pointer(self.input), arguments.pointer(self.output)
        length, exponentials, lanes = arguments.size(), arguments.pointer(INT32), self.lanes
        with function.loop(*arguments.tasks) as row:
            x, y = inputs + row.index * length, outputs + row.index * length
            highest = _row_maximum(x, length, lanes, np.iinfo(self.input).min)
            highest = highest.astype(function.index_dtype)

            def numerators(start: Value) -> Value:
                logits = [(x + start + lane).load() for lane in range(lanes)]
                return exponentials.gather([highest - logit for logit in logits])

            def term(start: Value) -> Value:
                shifted: Value = rounding_shift(numerators(start), SUM_HEADROOM)
                return shifted.astype(INT64)

            total = reduce_row(length, function.constant(0, INT64, lanes), term, operator.add)
            inverse = inverse_of_total(total, xp)
            with function.covering(length, lanes) as start:
                (y + start).store(shares(numerators(start), *inverse, self.output, xp))


def _row_maximum(x: Pointer, length: Value, lanes: int, lowest: float) -> Value:
    identity = x.function.constant(lowest, x.dtype, lanes)
    return reduce_row(length, identity, lambda start: (x + start).load(lanes), xp.maximum)
