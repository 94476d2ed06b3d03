"""Softmax over the last axis, in floats and in fixed point."""

import math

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
from cker.sampling import interpolate_int16, sample_range
from cker.types import Array, Namespace, Operand

_ONE = 2**31 - 1  # in Q31
SUM_HEADROOM = 12  # the bits that each exponential gives up before it is added


def softmax(x: Array, beta: float) -> Array:
    powers = np.exp((x - x.max(-1, keepdims=True)) * beta)
    return np.asarray(powers / powers.sum(-1, keepdims=True))


def softmax_8bit(x: Array, powers: Array, dtype: np.dtype) -> Array:
    """`powers` are the `exponentials`. The result spans the whole of `dtype`."""
    numerators = powers[x.max(-1, keepdims=True).astype(np.intp) - x]
    total = rounding_shift(numerators, SUM_HEADROOM).sum(-1, np.int64, keepdims=True)
    return np.asarray(shares(numerators, *inverse_of_total(total), dtype))


def exponentials(step: float) -> Array:
    """exp(-step * d) in Q31, for each distance d below a row's maximum from 0 to 255."""
    exponents, is_near = near_exponents(exponent_multiplier(step))
    return np.where(is_near, _exp_of_negative(exponents), 0)


def exponent_multiplier(step: float) -> Multiplier:
    """It takes a difference of stored values to Q26."""
    return quantize_multiplier(min(step * 2**26, _ONE))


def near_exponents(multiplier: Multiplier) -> tuple[Array, Array]:
    """For each distance from 0 to 255: its negative in Q26 or else 0, and whether that fits."""
    distances = np.arange(256, dtype=np.int32)
    is_near = distances <= (31 << 26) >> max(multiplier.exponent, 0)
    return rescale(-distances * is_near, multiplier), is_near


def inverse_of_total(total: Operand, xp: Namespace = np) -> tuple[Operand, Operand]:
    """The Q31 reciprocal of an int64 sum of exponentials, and that sum's bit length."""
    total = xp.minimum(total, _ONE).astype(np.int32)
    length = bit_length(total, xp)
    return reciprocal_of_doubled(total << (31 - length), xp), length


def shares(
    numerators: Operand, inverse: Operand, length: Operand, dtype: np.dtype, xp: Namespace = np
) -> Operand:
    limits = np.iinfo(dtype)
    bits = length + (SUM_HEADROOM - 1 - limits.bits)
    # Past 31 bits every share is below half a step.
    inverse = xp.where(bits > 31, 0, inverse)
    steps = rounding_shift(high_multiply(numerators, inverse), xp.minimum(bits, 31))
    return narrow(steps + limits.min, (limits.min, limits.max), dtype, xp)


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
    return np.where(x == 0, _ONE, result).astype(np.int32)


def _q31(real: float) -> int:
    return round(real * 2**31)


def _over_1_plus(x: Array) -> Array:
    return np.asarray(1 / (1 + x))


def _saturated(x: Operand, xp: Namespace) -> Operand:
    return narrow(x, (-32768, 32767), np.int16, xp)
