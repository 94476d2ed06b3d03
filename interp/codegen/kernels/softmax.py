"""Softmax of floats. A task is a row. Arguments: the input, the output, and a row's length."""

import operator
from dataclasses import dataclass

from interp.codegen.emit import xp
from interp.codegen.emit.function import Function
from interp.codegen.emit.pointer import Pointer
from interp.codegen.emit.transcendental import exp_of_nonpositive
from interp.codegen.emit.types import FLOAT32
from interp.codegen.emit.value import Value
from interp.codegen.kernels.kernel import Arguments, Kernel
from interp.codegen.kernels.rows import reduce_row, row_maximum

_ROWS_AT_ONCE = 8


@dataclass(frozen=True)
class FloatSoftmax(Kernel):
    """Each pass goes over several rows in turn, so that their chains of operations overlap."""

    beta: float
    lanes: int

    scratch_size = 4 * _ROWS_AT_ONCE

    def emit(self, function: Function, arguments: Arguments) -> None:
        statistics = arguments.pointer(FLOAT32)
        inputs, outputs = arguments.pointer(FLOAT32), arguments.pointer(FLOAT32)
        length, (first, last) = arguments.size(), arguments.tasks
        with function.loop(first, last, _ROWS_AT_ONCE) as group:
            for work in (self._find_maximum, self._exponentiate, self._scale):
                with function.loop(0, xp.minimum(last - group.index, _ROWS_AT_ONCE)) as row:
                    start = (group.index + row.index) * length
                    work(inputs + start, outputs + start, length, statistics + row.index)

    def _find_maximum(self, x: Pointer, y: Pointer, length: Value, highest: Pointer) -> None:
        highest.store(row_maximum(x, length, self.lanes))

    def _exponentiate(self, x: Pointer, y: Pointer, length: Value, statistic: Pointer) -> None:
        """Takes the row's maximum, and leaves the inverse of its sum."""
        highest = statistic.load()

        def power(start: Value) -> Value:
            distance = (x + start).load(self.lanes) - highest
            result = exp_of_nonpositive(distance * self.beta)
            (y + start).store(result)
            return result

        zeros = x.function.constant(0, FLOAT32, self.lanes)
        statistic.store(1 / reduce_row(length, zeros, power, operator.add))

    def _scale(self, x: Pointer, y: Pointer, length: Value, statistic: Pointer) -> None:
        inverse, lanes = statistic.load(), self.lanes
        # The last vector may overlap the one before, so it is read before that is scaled.
        last = y + (length - lanes)
        tail = last.load(lanes)
        with x.function.loop(0, length - lanes, lanes) as loop:
            (y + loop.index).store((y + loop.index).load(lanes) * inverse)
        last.store(tail * inverse)
