"""Combine rows into a matrix, at positions that come from data."""

from dataclasses import dataclass

import numpy as np

from interp.codegen.emit.function import Function
from interp.codegen.emit.pointer import Pointer
from interp.codegen.emit.primitives import Combine
from interp.codegen.emit.types import INT64
from interp.codegen.kernels.kernel import Arguments, Kernel
from interp.codegen.kernels.rows import row_lanes
from interp.ir import DType


@dataclass(frozen=True)
class ScatterRows(Kernel):
    """As `cker.primitives.scatter`, in place. There is one task, since the order matters.

    Arguments: the matrix and its height; the positions and their count; the rows.
    """

    dtype: DType
    index: DType
    width: int
    combine: Combine | None

    def emit(self, function: Function, arguments: Arguments) -> None:
        matrix, height = arguments.pointer(self.dtype), arguments.size()
        positions, count = arguments.pointer(self.index), arguments.size()
        rows = arguments.pointer(self.dtype)
        lanes = row_lanes(self.width, function.target.lanes)
        rest = self.width % lanes
        with function.loop(0, count) as loop:
            position = (positions + loop.index).load().astype(INT64)
            # Read as unsigned, a negative position is too large.
            with function.when(position.view(np.uint64) < height.astype(np.uint64)):
                old, new = matrix + position * self.width, rows + loop.index * self.width
                with function.loop(0, self.width - rest, lanes) as columns:
                    self._update(old + columns.index, new + columns.index, lanes)
                # A load cannot take its value straight from a masked store, so none is made.
                while rest:
                    start, part = self.width - rest, row_lanes(rest, lanes)
                    self._update(old + start, new + start, part)
                    rest -= part

    def _update(self, old: Pointer, new: Pointer, lanes: int) -> None:
        update = new.load(lanes)
        old.store(self.combine(old.load(lanes), update) if self.combine else update)
