"""Copy an array to or from a position that comes from data."""

from dataclasses import dataclass

from interp.codegen.emit import xp
from interp.codegen.emit.function import Function
from interp.codegen.kernels.kernel import Arguments, Kernel
from interp.codegen.kernels.span import Span
from interp.codegen.kernels.strided import strided_tasks
from interp.ir import DType


@dataclass(frozen=True)
class MoveSlice(Kernel):
    """A task is a contiguous row of the slice.

    Arguments: the starts; each axis's last start and stride; a row's length; the outer loops.
    """

    dtype: DType
    index: DType
    rank: int
    span: Span
    outer_axes: int
    reads: bool
    """Whether the position is in the source, and not in the destination."""

    def emit(self, function: Function, arguments: Arguments) -> None:
        starts, offset = arguments.pointer(self.index), function.index(0)
        for axis in range(self.rank):
            last, stride = arguments.size(), arguments.size()
            offset += xp.clip((starts + axis).load(), 0, last) * stride
        length = arguments.size()
        with strided_tasks(arguments, [self.dtype] * 2, self.outer_axes) as (source, destination):
            if self.reads:
                source += offset
            else:
                destination += offset
            for start in self.span.starts(length):
                (destination + start).store((source + start).load(self.span.lanes))
