"""Copy slices from positions that come from data."""

from dataclasses import dataclass

import numpy as np

from cker.primitives import OUT_OF_RANGE
from interp.codegen.emit.function import Function
from interp.codegen.emit.types import INT64, UINT8
from interp.codegen.kernels.kernel import Arguments, Kernel
from interp.codegen.kernels.span import Span
from interp.ir import DType


@dataclass(frozen=True)
class GatherSlices(Kernel):
    """As the `Gather` plan. A task is a batch and outer index, and a block is one slice.

    Arguments: the data, the indices, the output, outer, count, a slice's bytes, and the extents.
    """

    index: DType
    coordinates: int
    span: Span

    faults = (OUT_OF_RANGE,)

    def emit(self, function: Function, arguments: Arguments) -> None:
        data, indices, output = map(arguments.pointer, (UINT8, self.index, UINT8))
        outer, count, size = (arguments.size() for _ in range(3))
        extents = [arguments.size() for _ in range(self.coordinates)]
        with function.loop(*arguments.tasks) as task:
            first_index = task.index.quotient(outer) * count
            with function.loop(*arguments.blocks) as block:
                coordinates = indices + (first_index + block.index) * self.coordinates
                position = task.index
                for axis, extent in enumerate(extents):
                    index = (coordinates + axis).load().astype(INT64)
                    # Read as unsigned, a negative index is too large.
                    function.fail_if(index.view(np.uint64) >= extent.astype(np.uint64))
                    position = position * extent + index
                source = data + position * size
                destination = output + (task.index * count + block.index) * size
                for start in self.span.starts(size):
                    (destination + start).store((source + start).load(self.span.lanes))
