"""Float operators that take one total over each row. Arguments: input, output, a row's length."""

from __future__ import annotations

import operator
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cker.norms import inverse_norm
from interp.codegen.emit import xp
from interp.codegen.emit.function import Function
from interp.codegen.emit.pointer import Pointer
from interp.codegen.emit.types import FLOAT32, FLOAT64
from interp.codegen.emit.value import Value
from interp.codegen.kernels.kernel import Arguments, Kernel
from interp.codegen.kernels.rows import reduce_row
from interp.codegen.kernels.softmax import row_maximum
from interp.ir import DType


@dataclass(frozen=True)
class RowNorm(Kernel):
    lanes: int

    @abstractmethod
    def measure(self, x: Pointer, length: Value) -> Callable[[Value], Value]:
        """Pass over a row, and return what turns its elements into results."""

    def emit(self, function: Function, arguments: Arguments) -> None:
        inputs, outputs = arguments.pointer(FLOAT32), arguments.pointer(FLOAT32)
        length = arguments.size()
        with function.loop(*arguments.tasks) as row:
            x, y = inputs + row.index * length, outputs + row.index * length
            normalized = self.measure(x, length)
            with function.covering(length, self.lanes) as start:
                (y + start).store(normalized((x + start).load(self.lanes)))

    def _sum(
        self, x: Pointer, length: Value, dtype: DType, term: Callable[[Value], Value]
    ) -> Value:
        zeros = x.function.constant(0, dtype, self.lanes)
        return reduce_row(length, zeros, lambda at: term((x + at).load(self.lanes)), operator.add)


class LogSoftmax(RowNorm):
    def measure(self, x: Pointer, length: Value) -> Callable[[Value], Value]:
        highest = row_maximum(x, length, self.lanes, -np.inf)
        total = self._sum(x, length, FLOAT64, lambda v: xp.exp(v - highest).astype(FLOAT64))
        # A sum just above 1 has a small logarithm, all of which its rounding may hold.
        rounded = total.astype(FLOAT32)
        logarithm = xp.log(rounded) + (total - rounded.astype(FLOAT64)).astype(FLOAT32) / rounded
        return lambda values: values - highest - logarithm


class L2Normalize(RowNorm):
    def measure(self, x: Pointer, length: Value) -> Callable[[Value], Value]:
        total = self._sum(x, length, FLOAT64, lambda values: values.astype(FLOAT64) * values)
        gain: Value = inverse_norm(total, xp)
        return lambda values: values * gain
