"""A copy whose source and output are contiguous along different axes, in blocks of registers."""

from dataclasses import dataclass

from interp.codegen.emit import xp
from interp.codegen.emit.function import Function
from interp.codegen.emit.primitives import transposed
from interp.codegen.emit.value import concatenate
from interp.codegen.kernels.kernel import Arguments, Kernel
from interp.codegen.kernels.strided import strided_tasks
from interp.ir import DType


@dataclass(frozen=True)
class Transpose(Kernel):
    """A task is a matrix of at least `rows` by `columns`. A block is that many of its columns.

    Arguments: the source's rows, columns and row stride; the output's row stride; the outer loops.
    """

    dtype: DType
    rows: int
    columns: int
    outer_axes: int
    is_narrow: bool = False
    """Whether the matrix has just `rows` rows, and the output's rows follow one another."""

    def emit(self, function: Function, arguments: Arguments) -> None:
        rows, columns, source_stride, output_stride = (arguments.size() for _ in range(4))
        with (
            strided_tasks(arguments, [self.dtype] * 2, self.outer_axes) as (source, output),
            function.loop(*arguments.blocks) as block,
            function.covering(self.rows if self.is_narrow else rows, self.rows) as row,
        ):
            column = xp.minimum(block.index * self.columns, columns - self.columns)
            corner = source + (source_stride * row + column)
            loaded = [(corner + source_stride * r).load(self.columns) for r in range(self.rows)]
            corner = output + (output_stride * column + row)
            if self.is_narrow:
                order = (
                    r * self.columns + c for c in range(self.columns) for r in range(self.rows)
                )
                corner.store(concatenate(loaded).shuffle(order))
            else:
                for c, vector in enumerate(transposed(loaded)):
                    (corner + output_stride * c).store(vector)
