"""Softmax over the last axis, in floats and in fixed point."""

import math
from dataclasses import dataclass

import numpy as np

from cker.fixed_point import (
    Multiplier,
    bit_length,
    high_multiply,
    narrow,
    quantize_multiplier,
    reciprocal_of_doubled,
    rescale,
    rounding_shift,
)
from cker.rows import LookUp, RowFunction
from cker.sampling import interpolate_int16, sample_range
from cker.types import Array, Namespace, Operand

ONE = 2**31 - 1  # in Q31
_SUM_HEADROOM = 12  # the bits that each exponential gives up before it is added


def softmax(x: Operand, axis: int = -1, *, beta: float, xp: Namespace = np) -> Operand:
    x = x if x.dtype == np.float32 else x.astype(np.float32)
    powers = xp.exp((x - xp.max(x, axis=axis, keepdims=True)) * beta)
    return powers / xp.sum(powers, axis=axis, keepdims=True)


@dataclass(frozen=True)
class ByteSoftmax(RowFunction):
    """Its table is the `exponentials`. The result spans the whole of `dtype`."""

    dtype: np.dtype

    def term(self, x: Operand, table: LookUp, xp: Namespace) -> Operand:
        return summable_exponential(x, table)

    def statistics(self, total: Operand, xp: Namespace) -> tuple[Operand, ...]:
        """The total's Q31 reciprocal, and the shift that goes with it."""
        total = xp.minimum(total, ONE).astype(np.int32)
        length = bit_length(total, xp)
        bits = length + (_SUM_HEADROOM - 1 - np.iinfo(self.dtype).bits)
        # Past 31 bits every share is below half a step.
        inverse = xp.where(bits > 31, 0, reciprocal_of_doubled(total << (31 - length), xp))
        return inverse, xp.minimum(bits, 31)

    def result(
        self, x: Operand, statistics: tuple[Operand, ...], table: LookUp, xp: Namespace
    ) -> Operand:
        (inverse, bits), limits = statistics, np.iinfo(self.dtype)
        steps = rounding_shift(high_multiply(table(x), inverse), bits)
        return narrow(steps + limits.min, (limits.min, limits.max), self.dtype, xp)


def summable_exponential(distance: Operand, table: LookUp) -> Operand:
    """In Q19, from a table of `exponentials`."""
    return (table(distance).astype(np.int64) + (1 << _SUM_HEADROOM >> 1)) >> _SUM_HEADROOM


def exponentials(step: float) -> Array:
    """exp(-step * d) in Q31, for each distance d below a row's maximum from 0 to 255."""
    multiplier, distances = exponent_multiplier(step), np.arange(256, dtype=np.int32)
    is_near = distances <= farthest_distance(multiplier)
    return np.where(is_near, _exp_of_negative(rescale(-distances * is_near, multiplier)), 0)


def exponent_multiplier(step: float) -> Multiplier:
    """It takes a difference of stored values to Q26."""
    return quantize_multiplier(min(step * 2**26, ONE))


def farthest_distance(multiplier: Multiplier) -> int:
    """The last that fits Q26."""
    return int((31 << 26) >> max(multiplier.exponent, 0))


def int16_tables() -> tuple[Array, Array]:
    """exp on [-10, 0], and 1 / (1 + v) on [0, 1]."""
    tables = sample_range(np.exp, -10.0, 0.0, 2**15), sample_range(_over_1_plus, 0.0, 1.0, 2**15)
    powers, inverses = (narrow(table, (-32768, 32767), np.int16) for table in tables)
    return powers, inverses


def softmax_int16(
    x: Operand, *, multiplier: Multiplier, tables: tuple[Array, Array], xp: Namespace = np
) -> Operand:
    """`multiplier` takes a step of `x` to steps of 10 / 65535."""
    distances = rescale(x.astype(np.int32) - xp.max(x, axis=-1, keepdims=True), multiplier)
    powers = interpolate_int16(_saturated(distances + 32767, xp), table=tables[0], xp=xp)
    numerators = powers.astype(np.int64)
    total = xp.sum(numerators, axis=-1, keepdims=True)
    length = bit_length(total, xp).astype(np.int64)
    excess = rounding_shift((total << 32) >> (length + 1), 14) - 98304
    inverse = interpolate_int16(_saturated(excess, xp), table=tables[1], xp=xp)
    return narrow(rounding_shift(numerators * inverse, length - 1), (0, 32767), np.int16, xp)


def _exp_of_negative(x: Array) -> Array:
    """From Q26 to Q31: a series for the last quarter, and a factor for each bit above it."""
    rest = x % 2**24 - 2**24
    offset = 32 * rest + 2**28
    square = high_multiply(offset, offset)
    higher = rounding_shift(high_multiply(square, square), 2) + high_multiply(square, offset)
    series = offset + rounding_shift(high_multiply(higher, _q31(1 / 3)) + square, 1)
    result = _q31(math.exp(-1 / 8)) + high_multiply(series, _q31(math.exp(-1 / 8)))
    for bit in range(7):
        factor = _q31(math.exp(-(2.0 ** (bit - 2))))
        result = np.where((rest - x) >> (24 + bit) & 1, high_multiply(result, factor), result)
    return np.asarray(np.where(x == 0, ONE, result), np.int32)


def _q31(real: float) -> int:
    return round(real * 2**31)


def _over_1_plus(x: Array) -> Array:
    return np.asarray(1 / (1 + x))


def _saturated(x: Operand, xp: Namespace) -> Operand:
    return narrow(x, (-32768, 32767), np.int16, xp)
