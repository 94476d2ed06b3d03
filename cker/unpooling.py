"""Pooling that notes where each maximum was, and the unpooling that puts values back there."""

import math

import numpy as np

from cker import primitives
from cker.indexing import expect_within
from cker.types import Clamp, Namespace, Operand, Shape
from cker.window import Window

# Taps are passed on as floats, with this much added so that truncation is safe.
_TAP_MARGIN = np.float32(0.1)


def max_pool_with_taps(
    x: Operand, *, window: Window, size: Shape, clamp: Clamp, xp: Namespace = primitives
) -> list[Operand]:
    """The maxima, and for each the first tap that holds it, counted in row-major order."""
    shape, lowest = (x.shape[0], *size, x.shape[3]), np.array(-np.inf, x.dtype)
    # Until a value beats the lowest, the choice is the first tap that lies within the image.
    down, across = (
        np.maximum(lead - np.arange(n if lead else 1) * step, 0)
        for n, step, lead in zip(size, window.stride, window.padding)
    )
    maxima, chosen = lowest, np.add.outer(down * window.size[1], across).astype(x.dtype)[..., None]
    for row, column in window.taps(x.shape[1:3], size):
        values = x[:, row.cells, column.cells]
        if values.shape != shape:
            inside, values = values, xp.full(shape, lowest)
            values[:, row.positions, column.positions] = inside
        is_better = ~(values <= maxima) & (maxima == maxima)  # the first NaN stays
        maxima = xp.where(is_better, values, maxima)
        chosen = xp.where(is_better, row.offset * window.size[1] + column.offset, chosen)
    return [xp.clip(maxima, *clamp), chosen + _TAP_MARGIN]


def unpool(
    x: Operand, taps: Operand, *, window: Window, size: Shape, xp: Namespace = primitives
) -> list[Operand]:
    """An image of zeros, with each value of `x` under the tap of its window that `taps` names."""
    (batch, *_, channels), width = x.shape, window.size[1]
    xp.expect((taps > -1) & (taps < math.prod(window.size)), primitives.OUT_OF_RANGE)
    taps = taps.astype(np.int32)
    offsets = taps // width, taps - taps // width * width
    place, *indices, channel = np.indices(x.shape, sparse=True)
    for index, tap, cells, step, lead in zip(indices, offsets, size, window.stride, window.padding):
        place = place * cells + expect_within(tap + (index * step - lead), cells, xp)
    places = xp.reshape(place * channels + channel, (math.prod(x.shape),))
    zeros = xp.broadcast_to(np.zeros((), x.dtype), (batch * math.prod(size) * channels, 1))
    return [xp.scatter(zeros, places, xp.reshape(x, (*places.shape, 1)), None)]
