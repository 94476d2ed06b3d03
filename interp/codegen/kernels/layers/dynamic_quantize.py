"""Quantise each sample of a float tensor by its own range, for a hybrid operator."""

from dataclasses import dataclass

import numpy as np

from cker.hybrid import asymmetric_grid, symmetric_grid, untruncated_steps
from interp.codegen.emit import xp
from interp.codegen.emit.function import Function
from interp.codegen.emit.pointer import Pointer
from interp.codegen.emit.primitives import combine_lanes, saturate
from interp.codegen.emit.types import FLOAT32, INT32
from interp.codegen.emit.value import Value, concatenate, split, where
from interp.codegen.kernels.kernel import Arguments, Kernel
from interp.codegen.kernels.layers.finish import SAMPLE_SCALE, SAMPLE_WORDS, SAMPLE_ZERO
from interp.ir import DType

PIECE = 8192  # elements; a sample's last piece takes what is left over as well


@dataclass(frozen=True)
class PieceRanges(Kernel):
    """A task is a sample and a block is a piece of it, whose two extremes this stores.

    Arguments: the floats, a sample's length, and the extremes.
    """

    lanes: int

    def emit(self, function: Function, arguments: Arguments) -> None:
        floats, length = arguments.pointer(FLOAT32), arguments.size()
        extremes = arguments.pointer(FLOAT32)
        with function.loop(*arguments.tasks) as sample, function.loop(*arguments.blocks) as piece:
            start, count = _span(length, piece.index, piece.index + 1)
            found = _range(floats + sample.index * length + start, count, self.lanes)
            pair = extremes + 2 * (sample.index * length.quotient(PIECE) + piece.index)
            pair.store(concatenate(found))


@dataclass(frozen=True)
class DynamicQuantize(Kernel):
    """A task is a sample, of at least `lanes` elements.

    The lowest step is a byte's lowest value, while int16 steps count from zero.
    Arguments: the floats, a sample's length, the steps, the samples' scales and zeros, and if it
    works in pieces, the results of `PieceRanges`.
    """

    dtype: DType
    asymmetric: bool
    lanes: int
    in_pieces: bool = False
    """Whether a block is a piece, so that threads can share a sample."""

    def emit(self, function: Function, arguments: Arguments) -> None:
        floats, length = arguments.pointer(FLOAT32), arguments.size()
        steps, samples = arguments.pointer(self.dtype), arguments.pointer(FLOAT32)
        extremes = arguments.pointer(FLOAT32) if self.in_pieces else None
        first, count = _span(length, *arguments.blocks) if extremes else (function.index(0), length)
        with function.loop(*arguments.tasks) as loop:
            start = loop.index * length + first
            source, destination = floats + start, steps + start
            if extremes:
                row = 2 * length.quotient(PIECE)
                low, high = _range(extremes + loop.index * row, row, function.target.lanes)
            else:
                low, high = _range(source, length, self.lanes)
            grid = (asymmetric_grid if self.asymmetric else symmetric_grid)(low, high, xp)
            zero = function.constant(0, INT32)
            if self.dtype.itemsize == 1:
                zero += np.iinfo(self.dtype).min - grid.lowest.astype(INT32)
            with function.when(first == 0):
                sample = samples + loop.index * SAMPLE_WORDS
                (sample + SAMPLE_SCALE).store(grid.scale)
                (sample + SAMPLE_ZERO).view(INT32).store(zero)
            with function.covering(count, self.lanes) as at:
                x = (source + at).load(self.lanes)
                counted = untruncated_steps(x, grid, xp).astype(INT32) + zero
                if self.dtype.itemsize == 1:
                    counted = saturate(split(counted, function.target.lanes), self.dtype)
                (destination + at).store(counted.astype(self.dtype))


def _span(length: Value, first: Value, last: Value) -> tuple[Value, Value]:
    """Where some pieces of a sample start, and how many elements they have."""
    end = where(last == length.quotient(PIECE), length, last * PIECE)
    return first * PIECE, end - first * PIECE


def _range(source: Pointer, length: Value, lanes: int) -> tuple[Value, Value]:
    """The least and the greatest of 0 and the floats. A NaN makes one of them NaN."""
    function = source.function
    # As signed integers, positive floats keep their order. As unsigned ones, negative floats
    # come after them, by magnitude. Either kind of NaN comes last, so none is lost.
    bits = source.view(INT32)
    extremes = [function.constant(-0.0, FLOAT32, lanes).view("u4")]
    extremes.append(function.constant(0, INT32, lanes))
    with function.loop(0, length, lanes, extremes) as loop:
        x = (bits + xp.minimum(loop.index, length - lanes)).load(lanes)
        loop.carried = [xp.maximum(extreme, x.view(extreme.dtype)) for extreme in loop.carried]
    low, high = (combine_lanes(x, xp.maximum).view(FLOAT32) for x in loop.carried)
    return low, high
