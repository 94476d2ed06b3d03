"""The geometry of a window that slides over the spatial axes of a channels-last array."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cker.strided import View
from cker.types import Array, Namespace, Operand, Shape


class Tap(NamedTuple):
    """One cell of the window along one axis: at the window's `positions` it lies on `cells`."""

    offset: int
    positions: slice
    cells: slice


class Window(NamedTuple):
    """Each field has one entry for each spatial axis: (height, width), or depth before those.

    At position `i`, tap `t` lies on cell `i * stride + t * dilation - padding`.
    """

    size: Shape
    stride: Shape
    dilation: Shape
    padding: Shape
    """The leading padding only. The trailing padding is whatever the last position needs."""

    @property
    def extent(self) -> Shape:
        """How many cells the dilated window spans."""
        return tuple((size - 1) * gap + 1 for size, gap in zip(self.size, self.dilation))

    def axis_taps(self, axis: int, cells: int, positions: int) -> Iterator[Tap]:
        """The taps along a spatial axis, each cut down to where it lies inside the image."""
        size, stride, dilation, padding = (field[axis] for field in self)
        first_tap = max(0, -((stride * (positions - 1) - padding) // dilation))
        for tap in range(first_tap, min(size, (cells - 1 + padding) // dilation + 1)):
            origin = tap * dilation - padding
            first = max(0, -(origin // stride))
            last = min(positions - 1, (cells - 1 - origin) // stride)
            if first <= last:
                inside = slice(origin + first * stride, origin + last * stride + 1, stride)
                yield Tap(tap, slice(first, last + 1), inside)

    def taps(self, cells: Shape, positions: Shape) -> Iterator[tuple[Tap, ...]]:
        """Every combination of the axes' taps, in row-major order."""
        sizes = enumerate(zip(cells, positions))
        return itertools.product(*(self.axis_taps(axis, *counts) for axis, counts in sizes))

    def padded_size(self, cells: Shape, positions: Shape) -> Shape:
        reaches = zip(cells, self.padding, positions, self.stride, self.extent)
        return tuple(max(n + lead, (m - 1) * step + span) for n, lead, m, step, span in reaches)

    def pad(self, x: Operand, positions: Shape, xp: Namespace = np) -> Operand:
        """`x` with as many zeros around it as the window reaches at these positions."""
        batch, cells, channels = x.shape[0], x.shape[1:-1], x.shape[-1]
        sizes = self.padded_size(cells, positions)
        if sizes == cells:
            return x
        padded = xp.zeros((batch, *sizes, channels), x.dtype)
        padded[:, *(slice(lead, lead + n) for lead, n in zip(self.padding, cells))] = x
        return padded

    def patch_view(self, padded: Shape, positions: Shape) -> View:
        """Of a padded array of that shape, with the axes (batch, *positions, *taps, channels)."""
        batch, *spatial, channel = View.dense(padded).strides
        steps = [
            step * n for steps in (self.stride, self.dilation) for step, n in zip(steps, spatial)
        ]
        shape = (padded[0], *positions, *self.size, padded[-1])
        # A step that is never taken may be too large to be a stride.
        return View(
            shape, tuple(step * (n > 1) for step, n in zip((batch, *steps, channel), shape))
        )

    def patches(self, x: Array, positions: Shape) -> Array:
        padded = np.ascontiguousarray(self.pad(x, positions))
        return self.patch_view(padded.shape, positions).of(padded)
