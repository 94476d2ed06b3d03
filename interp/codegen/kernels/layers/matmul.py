"""The product of two computed matrices. Nothing is packed, and all three sizes are arguments."""

from dataclasses import dataclass

from interp.codegen.emit import xp
from interp.codegen.emit.function import Function
from interp.codegen.emit.value import Value, multiply_add
from interp.codegen.kernels.kernel import Arguments, Kernel
from interp.codegen.kernels.rows import reduce_row
from interp.codegen.kernels.strided import strided_tasks
from interp.ir import DType


@dataclass(frozen=True)
class MatMul(Kernel):
    """A task is a pair of matrices, and a block is a tile's rows.

    The product has at least `rows` rows and `lanes` columns. It and the right matrix are dense.
    Arguments: the rows, the depth and the columns; the left matrix's two strides; the outer loops.
    """

    dtype: DType
    rows: int
    vectors: int
    lanes: int
    outer_axes: int

    def emit(self, function: Function, arguments: Arguments) -> None:
        rows, depth, columns, row_stride, step = (arguments.size() for _ in range(5))
        zeros = [function.constant(0, self.dtype, self.lanes)] * (self.rows * self.vectors)
        with (
            strided_tasks(arguments, [self.dtype] * 3, self.outer_axes) as (left, right, output),
            function.loop(0, columns, self.vectors * self.lanes) as panel,
            function.loop(*arguments.blocks) as block,
        ):
            row = xp.minimum(block.index * self.rows, rows - self.rows)
            # Each vector steps back on its own, so that a last one that is short wastes little.
            firsts = (panel.index + vector * self.lanes for vector in range(self.vectors))
            starts = [xp.minimum(first, columns - self.lanes) for first in firsts]
            lines = [left + (row + r) * row_stride for r in range(self.rows)]
            with function.loop(0, depth, carried=[function.index(0), right, *zeros]) as loop:
                position, line, *totals = loop.carried
                vectors = [(line + start).load(self.lanes) for start in starts]
                scalars = ((x + position).load().splat(self.lanes) for x in lines)
                products = ((x, vector) for x in scalars for vector in vectors)
                totals = [_accumulate(total, *pair) for total, pair in zip(totals, products)]
                loop.carried = [position + step, line + columns, *totals]
            for number, total in enumerate(loop.carried[2:]):
                r, vector = divmod(number, self.vectors)
                (output + (row + r) * columns + starts[vector]).store(total)


@dataclass(frozen=True)
class DotProducts(Kernel):
    """A task is a pair of matrices, of which the right one is transposed. A block is a column.

    Arguments: the rows, the depth, which is at least `lanes`, and the columns; the outer loops.
    """

    dtype: DType
    lanes: int
    outer_axes: int

    def emit(self, function: Function, arguments: Arguments) -> None:
        (rows, depth, columns), lanes = (arguments.size() for _ in range(3)), self.lanes
        zeros = function.constant(0, self.dtype, lanes)
        with (
            strided_tasks(arguments, [self.dtype] * 3, self.outer_axes) as (left, right, output),
            function.loop(0, rows) as row,
            function.loop(*arguments.blocks) as column,
        ):
            a, b = left + row.index * depth, right + column.index * depth
            total = reduce_row(
                depth, zeros, lambda at: (a + at).load(lanes) * (b + at).load(lanes), xp.add
            )
            (output + (row.index * columns + column.index)).store(total)


def _accumulate(total: Value, a: Value, b: Value) -> Value:
    return multiply_add(a, b, total) if total.is_float else total + a * b
