"""Running sums down the middle axis of [outer, length, width]."""

from dataclasses import dataclass

from interp.codegen.emit import xp
from interp.codegen.emit.function import Function
from interp.codegen.kernels.kernel import Arguments, Kernel
from interp.ir import DType


@dataclass(frozen=True)
class RunningSum(Kernel):
    """A task is an outer index, and a block is `lanes` of the width.

    Arguments: the first row to add, of the input and of the output; the length; the width; and the
    step from one row to the next.
    """

    dtype: DType
    accumulator: DType
    exclusive: bool
    lanes: int

    def emit(self, function: Function, arguments: Arguments) -> None:
        x, y = arguments.pointer(self.dtype), arguments.pointer(self.dtype)
        length, width, step = (arguments.size() for _ in range(3))
        zeros = function.constant(0, self.accumulator, self.lanes)
        with function.loop(*arguments.tasks) as task, function.loop(*arguments.blocks) as block:
            column = xp.minimum(block.index * self.lanes, width - self.lanes)
            with function.loop(
                0, length, carried=[task.index * length * width + column, zeros]
            ) as row:
                at, before = row.carried
                total = before + (x + at).load(self.lanes)
                (y + at).store((before if self.exclusive else total).astype(self.dtype))
                row.carried = [at + step, total]
