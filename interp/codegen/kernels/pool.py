"""Pooling, with channels in the lanes."""

from dataclasses import dataclass

import numpy as np

from cker.pool import Statistic, average
from cker.reduction import Combination, identity
from cker.types import Clamp
from cker.window import Window
from interp.codegen.emit import xp
from interp.codegen.emit.function import Function
from interp.codegen.emit.pointer import Pointer
from interp.codegen.emit.types import FLOAT32, FLOAT64, INT32
from interp.codegen.emit.value import Index, Value
from interp.codegen.kernels.kernel import Arguments, Kernel
from interp.ir import DType

# For an average of up to this many bytes, float32 tells every quotient from a tie.
_MOST_CELLS_IN_FLOAT32 = 4096


@dataclass(frozen=True)
class Pool(Kernel):
    """A task is an output row. A block is `lanes` channels, or all of them if there are fewer.

    Arguments: the source, its rows, the output, and its rows.
    """

    dtype: DType
    columns: int
    channels: int
    window: Window
    output_columns: int
    statistic: Statistic
    clamp: Clamp
    lanes: int

    def emit(self, function: Function, arguments: Arguments) -> None:
        source, source_rows = arguments.pointer(self.dtype), arguments.size()
        output, rows = arguments.pointer(self.dtype), arguments.size()
        count = min(self.lanes, self.channels)
        with (
            function.loop(*arguments.tasks) as task,
            function.loop(0, self.output_columns) as column,
        ):
            image = source + task.index.quotient(rows) * source_rows * (
                self.columns * self.channels
            )
            pixel = output + (task.index * self.output_columns + column.index) * self.channels
            top, bottom = self._span(0, task.index.remainder(rows), source_rows)
            left, right = self._span(1, function.index(column.index), self.columns)
            with function.loop(*arguments.blocks) as block:
                channel = xp.minimum(block.index * count, self.channels - count)
                result = self._pool(image + channel, count, (top, bottom), (left, right))
                (pixel + channel).store(xp.clip(result, *self.clamp).astype(self.dtype), count)

    def _span(self, axis: int, position: Value, cells: Index) -> tuple[Value, Value]:
        """The window's cells that lie inside the image."""
        start = position * self.window.stride[axis] - self.window.padding[axis]
        return xp.maximum(start, 0), xp.minimum(start + self.window.size[axis], cells)

    def _pool(
        self, image: Pointer, count: int, rows: tuple[Value, Value], columns: tuple[Value, Value]
    ) -> Value:
        function, accumulator = image.function, self._accumulator
        combination: Combination = "maximum" if self.statistic == "maximum" else "add"
        start = function.constant(identity(combination, accumulator), accumulator, self.lanes)
        combine, squares = getattr(xp, combination), self.statistic == "root mean square"
        # Rows are combined apart, which keeps float sums accurate and the chains short.
        with function.loop(*rows, carried=[start]) as row:
            line = image + row.index * (self.columns * self.channels)
            with function.loop(*columns, carried=[start]) as cell:
                x = (line + cell.index * self.channels).load(count, self.lanes).astype(accumulator)
                cell.carried = [combine(cell.carried[0], x * x if squares else x)]
            row.carried = [combine(row.carried[0], cell.carried[0])]
        total: Value = row.carried[0]
        if self.statistic == "maximum":
            return total
        is_small = self.dtype.itemsize == 1 and np.prod(self.window.size) <= _MOST_CELLS_IN_FLOAT32
        exact = FLOAT32 if accumulator == FLOAT32 or is_small else FLOAT64
        cells = (rows[1] - rows[0]) * (columns[1] - columns[0])
        mean: Value = average(total.astype(exact), cells.astype(exact), self.dtype, xp)
        return xp.sqrt(mean) if squares else mean.astype(accumulator)

    @property
    def _accumulator(self) -> DType:
        mean = FLOAT32 if self.dtype.kind == "f" else INT32
        return {"maximum": self.dtype, "mean": mean, "root mean square": FLOAT64}[self.statistic]
