"""Reductions over a window that slides along every axis of an array."""

import functools
from typing import NamedTuple

import numpy as np

from cker.types import Array, Namespace, Operand, Shape
from cker.window import Window


class Spread(NamedTuple):
    """Element `i` of an array lies at `i * dilation + start` in one of `shape`, or is cut off."""

    shape: Shape
    dilation: Shape
    start: Shape

    def of(self, x: Operand, fill: Operand, xp: Namespace = np) -> Operand:
        ones = (1,) * len(x.shape)
        if self == (x.shape, ones, (0,) * len(ones)):
            return x
        result = xp.full(self.shape, fill)
        placement = Window(ones, self.dilation, ones, tuple(-start for start in self.start))
        for taps in placement.taps(self.shape, x.shape):
            _, kept, cells = zip(*taps)
            result[cells] = x[kept]
        return result


class WindowReduction(NamedTuple):
    """`initial` starts each reduction, and fills the gaps and the edges that `spread` adds."""

    spread: Spread
    window: Window
    size: Shape
    combination: str
    """The name of one of numpy's functions."""

    def tap_by_tap(self, x: Operand, initial: Operand, *_: Operand, xp: Namespace = np) -> Operand:
        """For a small window."""
        fill, combine = xp.reshape(initial, ()), getattr(xp, self.combination)
        totals = self._cells(x, fill, xp)
        for axis, counts in enumerate(zip(self.spread.shape, self.size)):
            lead = (slice(None),) * axis
            parts = [totals[*lead, tap.cells] for tap in self.window.axis_taps(axis, *counts)]
            totals = functools.reduce(combine, parts)
        return combine(totals, fill).astype(x.dtype)

    def at_once(self, x: Array, initial: Array, *_: Array) -> Operand:
        fill, combine = initial.reshape(()), getattr(np, self.combination)
        if 0 in self.size:
            return fill
        cells = self._cells(x, fill, np)
        patches = self.window.patches(cells[None, ..., None], self.size)[0, ..., 0]
        return combine(combine.reduce(patches, tuple(range(x.ndim, 2 * x.ndim))), fill).astype(
            x.dtype
        )

    def _cells(self, x: Operand, fill: Operand, xp: Namespace) -> Operand:
        rounds = x.dtype.kind == "f" and self.combination in ("add", "multiply")
        cells = self.spread.of(x, fill, xp)
        return cells.astype(np.float64) if rounds else cells
