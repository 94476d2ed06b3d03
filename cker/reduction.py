"""Reductions over axes, and the formulas that turn their totals into results."""

import math
from typing import Any, Literal, NamedTuple

import numpy as np

from cker.affine import Affine, centre, multiplier_of, store
from cker.fixed_point import Multiplier, rescale, rescale_wide
from cker.rows import over_rows
from cker.types import Array, Namespace, Operand, Shape

type Combination = Literal["add", "multiply", "maximum", "minimum"]
"""The name of one of numpy's functions. Of booleans, the maximum is `any` and the minimum `all`."""


def identity(combination: Combination, dtype: np.dtype[Any]) -> float:
    """The total of no elements."""
    if combination in ("add", "multiply"):
        return int(combination == "multiply")
    lowest, highest = (-math.inf, math.inf) if dtype.kind == "f" else (0, 1)
    if dtype.kind in "iu":
        lowest, highest = np.iinfo(dtype).min, np.iinfo(dtype).max
    return lowest if combination == "maximum" else highest


def reduce(x: Array, axes: Shape, combination: Combination, dtype: np.dtype[Any]) -> Array:
    """Combine in `dtype`. The axes are kept, with a size of 1."""
    initial, combine = identity(combination, dtype), getattr(np, combination)

    def along(x: Array, axes: Shape | int) -> Array:
        return np.asarray(combine.reduce(x, axes, dtype, keepdims=True, initial=initial))

    return over_rows(along, x) if axes == (x.ndim - 1,) else along(x, axes)


def average(total: Operand, count: Operand, xp: Namespace = np) -> Operand:
    return total / count


def truncated_average(total: Operand, count: Operand, xp: Namespace = np) -> Operand:
    return xp.floor_divide(xp.where(total < 0, total + (count - 1), total), count)


def mean_multiplier(ratio: float, count: int) -> Multiplier:
    """`ratio / count`, divided in integers as the reference does."""
    mantissa, exponent = multiplier_of(ratio)
    bits = min(count.bit_length() - 1, 32, 31 + exponent)
    return Multiplier((mantissa << bits) // count, exponent - bits)


def rescale_total(
    total: Operand,
    offset: Operand,
    mantissa: Operand,
    exponent: Operand,
    *,
    target: Affine,
    xp: Namespace = np,
) -> Operand:
    """Requantise an int32 sum of stored values, in which the zero points add up to `offset`."""
    return store(rescale(total - offset, Multiplier(mantissa, exponent)), target, xp)


class QuantizedProduct(NamedTuple):
    """The reference rounds after each factor, and gives each an equal share of the rescaling."""

    source: Affine
    target: Affine
    factors: int

    def start(self, first: Operand) -> Operand:
        return centre(first, self.source)

    def step(self, product: Operand, factor: Operand) -> Operand:
        return self._rescaled(product.astype(np.int64) * centre(factor, self.source))

    def finish(self, product: Operand, xp: Namespace = np) -> Operand:
        return store(self._rescaled(product.astype(np.int64)), self.target, xp)

    def _rescaled(self, product: Operand) -> Operand:
        multiplier = multiplier_of(self.source.scale / self.target.scale ** (1 / self.factors))
        return rescale_wide(product, multiplier).astype(np.int32)


def reduced_axes_first(x: Operand, axes: Shape, xp: Namespace = np) -> Operand:
    """As a matrix, with a column for each result."""
    kept = [axis for axis in range(len(x.shape)) if axis not in axes]
    return xp.reshape(xp.transpose(x, (*axes, *kept)), (math.prod(x.shape[i] for i in axes), -1))


def cumulative_sum(x: Array, accumulator: np.dtype[Any], exclusive: bool, reverse: bool) -> Array:
    """Along the middle one of three axes. If `exclusive`, a sum leaves its own element out."""
    direction = np.s_[:, :: -1 if reverse else 1]
    terms, sums = x[direction], np.zeros(x.shape, accumulator)
    sums[:, int(exclusive) :] = terms[:, :-1] if exclusive else terms
    np.add.accumulate(sums, 1, accumulator, out=sums)
    return sums[direction]


def position_of_extreme(x: Array, axis: int, largest: bool) -> Operand:
    """The first position of the largest or smallest value. NaN counts only if all values are."""
    if x.dtype.kind != "f" or not np.isnan(x).any():
        return x.argmax(axis) if largest else x.argmin(axis)
    extreme = (np.fmax if largest else np.fmin).reduce(x, axis, keepdims=True)
    return (x == extreme).argmax(axis)
