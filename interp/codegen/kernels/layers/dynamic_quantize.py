"""Quantise each sample of a float tensor by its own range, for a hybrid operator."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from cker.hybrid import asymmetric_grid, symmetric_grid, untruncated_steps
from interp.codegen.emit import xp
from interp.codegen.emit.function import Function
from interp.codegen.emit.pointer import Pointer
from interp.codegen.emit.primitives import combine_lanes, saturate
from interp.codegen.emit.types import FLOAT32, INT32
from interp.codegen.emit.value import Value, split
from interp.codegen.kernels.kernel import Arguments, Kernel
from interp.codegen.kernels.layers.finish import SAMPLE_SCALE, SAMPLE_WORDS, SAMPLE_ZERO
from interp.ir import DType


@dataclass(frozen=True)
class DynamicQuantize(Kernel):
    """A task is a sample, of at least `lanes` elements.

    The lowest step is a byte's lowest value, while int16 steps count from zero.
    Arguments: the floats, a sample's length, the steps, and the samples' scales and zeros.
    """

    dtype: DType
    asymmetric: bool
    lanes: int

    def emit(self, function: Function, arguments: Arguments) -> None:
        floats, length = arguments.pointer(FLOAT32), arguments.size()
        steps, samples = arguments.pointer(self.dtype), arguments.pointer(FLOAT32)
        with function.loop(*arguments.tasks) as loop:
            source, destination = floats + loop.index * length, steps + loop.index * length
            find_grid = asymmetric_grid if self.asymmetric else symmetric_grid
            grid = find_grid(*self._range(source, length), xp)
            zero = function.constant(0, INT32)
            if self.dtype.itemsize == 1:
                zero += np.iinfo(self.dtype).min - grid.lowest.astype(INT32)
            sample = samples + loop.index * SAMPLE_WORDS
            (sample + SAMPLE_SCALE).store(grid.scale)
            (sample + SAMPLE_ZERO).view(INT32).store(zero)
            with function.covering(length, self.lanes) as start:
                x = (source + start).load(self.lanes)
                counted = untruncated_steps(x, grid, xp).astype(INT32) + zero
                if self.dtype.itemsize == 1:
                    counted = saturate(split(counted, function.target.lanes), self.dtype)
                (destination + start).store(counted.astype(self.dtype))

    def _range(self, source: Pointer, length: Value) -> tuple[Value, Value]:
        """The least and the greatest of 0 and the sample. A NaN makes one of them NaN."""
        function = source.function
        # As signed integers, positive floats keep their order. As unsigned ones, negative floats
        # come after them, by magnitude. Either kind of NaN comes last, so none is lost.
        bits = source.view(INT32)
        extremes = [function.constant(-0.0, FLOAT32, self.lanes).view("u4")]
        extremes.append(function.constant(0, INT32, self.lanes))
        with function.loop(0, length, self.lanes, extremes) as loop:
            x = (bits + xp.minimum(loop.index, length - self.lanes)).load(self.lanes)
            loop.carried = [xp.maximum(extreme, x.view(extreme.dtype)) for extreme in loop.carried]
        low, high = (combine_lanes(x, xp.maximum).view(FLOAT32) for x in loop.carried)
        return low, high
