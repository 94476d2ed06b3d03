"""Apply a `RowFunction`: a pass that adds each row up, and a pass that makes its results."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from cker.rows import LookUp, RowFunction, distances
from interp.codegen.emit import xp
from interp.codegen.emit.function import Function
from interp.codegen.emit.pointer import Pointer
from interp.codegen.emit.tables import TABLE_SIZE, look_up
from interp.codegen.emit.types import FLOAT64, INT32, INT64
from interp.codegen.emit.value import Value, concatenate
from interp.codegen.kernels.kernel import Arguments, Kernel
from interp.codegen.kernels.rows import reduce_row, row_maximum
from interp.ir import DType

_PLANES = 3  # the maxima; and the totals, whose place the first statistic takes; and the second


@dataclass(frozen=True)
class RowMap(Kernel):
    """A task is a row. Arguments: the input, the output, a row's length, and the table."""

    function: RowFunction
    input: DType
    output: DType
    lanes: int
    group: int
    """How many rows take each pass in turn, so that their statistics fill a vector."""

    @property
    def scratch_size(self) -> int:
        return _PLANES * self.group * INT64.itemsize

    def emit(self, function: Function, arguments: Arguments) -> None:
        scratch = arguments.pointer(INT64)
        inputs, outputs = arguments.pointer(self.input), arguments.pointer(self.output)
        length, (first, last) = arguments.size(), arguments.tasks
        table = functools.partial(look_up, arguments.pointer(INT32), TABLE_SIZE)
        maxima, *planes = (scratch + plane * self.group for plane in range(_PLANES))
        maxima = maxima.view(self.input)
        totals = planes[0].view(FLOAT64 if self.input.kind == "f" else INT64)
        with function.loop(first, last, self.group) as group:

            def rows() -> Iterator[_Row]:
                with function.loop(0, xp.minimum(last - group.index, self.group)) as loop:
                    start = (group.index + loop.index) * length
                    pointers = inputs + start, outputs + start, maxima + loop.index
                    yield _Row(self, loop.index, *pointers, length, table)

            for row in rows() if self.function.takes_distances else ():
                row.highest.store(row_maximum(row.x, length, self.lanes))
            for row in rows():
                (totals + row.index).store(row.total(totals.dtype))
            # In a last group that is short, the further lanes compute on whatever lies there.
            statistics = self.function.statistics(totals.load(self.group), xp)
            planes = [plane.view(values.dtype) for plane, values in zip(planes, statistics)]
            for plane, values in zip(planes, statistics, strict=True):
                plane.store(values)
            for row in rows():
                row.finish(tuple((plane + row.index).load() for plane in planes))


@dataclass(frozen=True)
class ShortRowMap(Kernel):
    """With a row in each lane. A task is `lanes` rows, and the last one may step back.

    Arguments: the input, the output, the number of rows, and the table.
    """

    function: RowFunction
    input: DType
    output: DType
    lanes: int
    length: int

    def emit(self, function: Function, arguments: Arguments) -> None:
        inputs, outputs = arguments.pointer(self.input), arguments.pointer(self.output)
        rows, lanes, length = arguments.size(), self.lanes, self.length
        table = functools.partial(look_up, arguments.pointer(INT32), TABLE_SIZE)
        with function.loop(*arguments.tasks) as task:
            start = xp.minimum(task.index * lanes, rows - lanes) * length
            block = (inputs + start).load(lanes * length)
            columns = [block[column::length] for column in range(length)]
            if self.function.takes_distances:
                highest = functools.reduce(xp.maximum, columns)
                columns = [distances(x, highest) for x in columns]
            total = sum(self.function.term(x, table, xp) for x in columns)
            statistics = self.function.statistics(total, xp)
            results = concatenate([self.function.result(x, statistics, table, xp) for x in columns])
            order = (column * lanes + row for row in range(lanes) for column in range(length))
            (outputs + start).store(results.shuffle(order))


@dataclass
class _Row:
    kernel: RowMap
    index: Value
    """Within its group."""
    x: Pointer
    y: Pointer
    highest: Pointer
    length: Value
    table: LookUp

    def total(self, dtype: DType) -> Value:
        load, term = self._loader(), self.kernel.function.term
        zeros = self.x.function.constant(0, dtype, self.kernel.lanes)
        return reduce_row(self.length, zeros, lambda at: term(load(at), self.table, xp), xp.add)

    def finish(self, statistics: tuple[Value, ...]) -> None:
        load, result = self._loader(), self.kernel.function.result
        with self.y.function.covering(self.length, self.kernel.lanes) as at:
            (self.y + at).store(result(load(at), statistics, self.table, xp))

    def _loader(self) -> Callable[[Value], Value]:
        if not self.kernel.function.takes_distances:
            return lambda at: (self.x + at).load(self.kernel.lanes)
        highest = self.highest.load()
        return lambda at: distances((self.x + at).load(self.kernel.lanes), highest)
