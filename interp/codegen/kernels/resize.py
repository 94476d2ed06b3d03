"""Resize images through tables of rows and columns, with channels in the lanes."""

from collections.abc import Callable
from dataclasses import dataclass

from interp.codegen.emit import xp
from interp.codegen.emit.function import Function
from interp.codegen.emit.pointer import Pointer
from interp.codegen.emit.types import FLOAT32, INT32, INT64
from interp.codegen.emit.value import Index, Value
from interp.codegen.kernels.kernel import Arguments, Kernel
from interp.codegen.kernels.span import Span
from interp.ir import DType


@dataclass(frozen=True)
class Resample(Kernel):
    """A task is an output row. Without a `blend`, each pixel is a copy of one source pixel.

    Arguments: the source, the elements of one of its images, the output, its rows, columns and
    channels, and the tables for rows and for columns, which hold the offset of each neighbour.
    A blend has two neighbours on each axis, and then takes the fractions of rows and of columns.
    """

    dtype: DType
    span: Span
    blend: Callable[..., Value] | None = None
    fraction_for_each_channel: bool = False
    """There is one column, whose channels are really those of a whole row of pixels."""

    def emit(self, function: Function, arguments: Arguments) -> None:
        source, image_size = arguments.pointer(self.dtype), arguments.size()
        output = arguments.pointer(self.dtype)
        rows, columns, channels = (arguments.size() for _ in range(3))
        row_offsets, column_offsets = arguments.pointer(INT64), arguments.pointer(INT64)
        fraction = INT32 if self.dtype.kind == "i" else FLOAT32
        downs, acrosses = arguments.pointer(fraction), arguments.pointer(fraction)
        lanes = self.span.lanes
        with function.loop(*arguments.tasks) as task:
            image, row = source + task.index.quotient(rows) * image_size, task.index.remainder(rows)
            lines = [image + offset for offset in self._neighbours(row_offsets, row)]
            down = (downs + row).load().splat(lanes) if self.blend else None
            with function.loop(0, columns) as column:
                sides = self._neighbours(column_offsets, column.index)
                corners = [line + side for side in sides for line in lines]
                pixel = output + (task.index * columns + column.index) * channels
                for start in self.span.starts(channels):
                    values = [(corner + start).load(lanes) for corner in corners]
                    if self.blend:
                        across = self._across(acrosses + column.index, start)
                        values = [self.blend(*values, down, across, xp=xp)]
                    (pixel + start).store(values[0])

    def _neighbours(self, offsets: Pointer, position: Value) -> list[Value]:
        count = 2 if self.blend else 1
        return [(offsets + position * count + side).load() for side in range(count)]

    def _across(self, fractions: Pointer, channel: Index) -> Value:
        if self.fraction_for_each_channel:
            return (fractions + channel).load(self.span.lanes)
        return fractions.load().splat(self.span.lanes)
