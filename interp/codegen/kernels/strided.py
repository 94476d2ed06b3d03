"""The outer loops of a kernel over strided operands, whose extents and strides are arguments."""

import contextlib
from collections.abc import Iterator, Sequence

from interp.codegen.emit import xp
from interp.codegen.emit.pointer import Pointer
from interp.codegen.emit.value import Value
from interp.codegen.kernels.kernel import Arguments
from interp.ir import DType


@contextlib.contextmanager
def strided_tasks(
    arguments: Arguments, dtypes: Sequence[DType], axes: int
) -> Iterator[list[Pointer]]:
    """Visit each task, an index into the outer axes, with a pointer to it in each operand.

    Arguments: the extent of each axis; for each operand, its pointer and its stride on each axis.
    """
    extents = [arguments.size() for _ in range(axes)]
    operands = [(arguments.pointer(dtype), [arguments.size() for _ in extents]) for dtype in dtypes]
    first, last = arguments.tasks
    function = first.function
    # Divide once for each run of tasks along the last axis, and only add within it.
    with function.repeat([first], enters=first < last) as run:
        [task] = run.carried
        position = _unravel(task, extents)
        count = xp.minimum(extents[-1] - position[-1], last - task)
        starts = [
            origin + sum(index * stride for index, stride in zip(position, strides))
            for origin, strides in operands
        ]
        with function.loop(0, count, carried=starts) as loop:
            yield loop.carried
            loop.carried = [at + strides[-1] for at, (_, strides) in zip(loop.carried, operands)]
        run.carried, run.again = [task + count], task + count < last


def _unravel(task: Value, extents: Sequence[Value]) -> list[Value]:
    position = []
    for extent in reversed(extents[1:]):
        position.append(task.remainder(extent))
        task = task.quotient(extent)
    return [task, *reversed(position)]
