"""Reductions over a window that slides along every axis of an array."""

from typing import NamedTuple

import numpy as np

from cker.types import Array, Operand, Shape
from cker.window import Window


class Spread(NamedTuple):
    """Element `i` of an array lies at `i * dilation + start` in one of `shape`, or is cut off."""

    shape: Shape
    dilation: Shape
    start: Shape

    def of(self, x: Array, fill: Array) -> Array:
        result = np.full(self.shape, fill)
        ones = (1,) * x.ndim
        placement = Window(ones, self.dilation, ones, tuple(-start for start in self.start))
        for taps in placement.taps(self.shape, x.shape):
            _, kept, cells = zip(*taps)
            result[cells] = x[kept]
        return result


def reduce_window(
    x: Array, initial: Array, *, spread: Spread, window: Window, size: Shape, combine: np.ufunc
) -> Operand:
    """`initial` starts each reduction, and fills the gaps and the edges that `spread` adds."""
    fill = initial.reshape(())
    if 0 in size:
        return fill
    patches = window.patches(spread.of(x, fill)[None, ..., None], size)[0, ..., 0]
    wide = np.float64 if x.dtype.kind == "f" else None
    totals = combine.reduce(patches, tuple(range(x.ndim, 2 * x.ndim)), wide)
    return combine(totals, fill).astype(x.dtype)
