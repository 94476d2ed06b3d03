"""The geometry of a window that slides over the spatial axes of a channels-last array."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cker.types import Array, Shape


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

    def pad(self, x: Array, positions: Shape) -> Array:
        """`x` with as many zeros around it as the window reaches at these positions."""
        cells = x.shape[1:-1]
        reaches = zip(cells, self.padding, positions, self.stride, self.extent)
        sizes = tuple(max(n + lead, (m - 1) * step + span) for n, lead, m, step, span in reaches)
        if sizes == cells:
            return x
        padded = np.zeros((len(x), *sizes, x.shape[-1]), x.dtype)
        padded[:, *(slice(lead, lead + n) for lead, n in zip(self.padding, cells))] = x
        return padded

    def patches(self, x: Array, positions: Shape) -> Array:
        """A view of zero-padded `x` with the axes (batch, *positions, *taps, channels)."""
        padded = self.pad(x, positions)
        batch, *spatial, channel = padded.strides
        steps = [
            step * n for steps in (self.stride, self.dilation) for step, n in zip(steps, spatial)
        ]
        shape = (len(x), *positions, *self.size, x.shape[-1])
        # A step that is never taken may be too large to be a stride.
        strides = [step * (n > 1) for step, n in zip((batch, *steps, channel), shape)]
        return np.lib.stride_tricks.as_strided(padded, shape, strides)
