"""Pooling of channels-last images. Cells outside the image take no part."""

import math
from typing import Literal, TypeAlias

import numpy as np

from cker.fixed_point import round_half_away
from cker.indexing import expect_within
from cker.types import Array, Namespace, Operand, Shape
from cker.window import Window

Statistic: TypeAlias = Literal["maximum", "mean", "root mean square"]


def max_pool(x: Array, window: Window, size: Shape) -> Array:
    lowest = np.iinfo(x.dtype).min if x.dtype.kind in "iu" else -np.inf
    return _pool(np.maximum, x, window, size, np.asarray(lowest, x.dtype))


def _sum_pool(x: Array, window: Window, size: Shape) -> Array:
    return _pool(np.add, x, window, size, np.zeros((), np.float64))


def average_pool(x: Array, window: Window, size: Shape) -> Array:
    counts = _sum_pool(np.ones((1, *x.shape[1:-1], 1)), window, size)
    return np.asarray(average(_sum_pool(x, window, size), counts, x.dtype))


def l2_pool(x: Array, window: Window, size: Shape) -> Array:
    return np.asarray(np.sqrt(average_pool(np.square(x, dtype=np.float64), window, size)))


def max_pool_with_taps(x: Array, window: Window, size: Shape) -> tuple[Array, Array]:
    """The maxima, and for each the first tap that holds it, counted in row-major order."""
    maxima = max_pool(x, window, size)
    chosen = np.zeros(maxima.shape, np.int64)
    for row, column in reversed([*window.taps(x.shape[1:3], size)]):
        positions = np.s_[:, row.positions, column.positions]
        values = x[:, row.cells, column.cells]
        holds = (values == maxima[positions]) | np.isnan(values)
        chosen[positions][holds] = row.offset * window.size[1] + column.offset
    return maxima, chosen


def unpool(x: Array, taps: Array, window: Window, size: Shape) -> Array:
    """An image of zeros, with each value of `x` under the tap of its window that `taps` names."""
    batch, *positions, channel = np.ix_(*map(range, x.shape))
    offsets = np.divmod(expect_within(taps, math.prod(window.size)), window.size[1])
    placements = zip(positions, window.stride, window.padding, offsets, size)
    cells = [expect_within(i * step - lead + tap, n) for i, step, lead, tap, n in placements]
    image = np.zeros((len(x), *size, x.shape[-1]), x.dtype)
    image[batch, *cells, channel] = x
    return image


def average(total: Operand, count: Operand, dtype: np.dtype, xp: Namespace = np) -> Operand:
    """Of floats that hold the total exactly if `dtype` is an integer. Ties go away from zero."""
    return total / count if dtype.kind == "f" else round_half_away(total / count, xp)


def _pool(combine: np.ufunc, x: Array, window: Window, size: Shape, identity: Array) -> Array:
    """One axis at a time, which takes height + width steps and not their product."""
    for axis, positions in enumerate(size):
        cells, lead = x.shape[1 + axis], (slice(None),) * (1 + axis)
        if positions == 1:
            covered = x[*lead, : window.size[axis] - window.padding[axis]]
            x = combine.reduce(covered, 1 + axis, identity.dtype, keepdims=True)
            continue
        result = np.full((*x.shape[: 1 + axis], positions, *x.shape[2 + axis :]), identity)
        for tap in window.axis_taps(axis, cells, positions):
            part = result[*lead, tap.positions]
            combine(part, x[*lead, tap.cells], out=part)
        x = result
    return x
