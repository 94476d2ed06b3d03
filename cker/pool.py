"""Pooling of channels-last images. Cells outside the image take no part."""

from typing import Literal

import numpy as np

from cker.fixed_point import round_half_away
from cker.types import Array, Namespace, Operand, Shape
from cker.window import Window

type Statistic = Literal["maximum", "mean", "root mean square"]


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
