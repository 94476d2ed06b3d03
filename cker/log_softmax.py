"""The logarithm of softmax over the last axis, in floats and in fixed point."""

import math

import numpy as np

from cker.fixed_point import (
    bit_length,
    high_multiply,
    narrow,
    quantize_multiplier,
    reciprocal_of_doubled,
    rescale,
    rounding_shift,
)
from cker.softmax import SUM_HEADROOM, exponent_multiplier, exponentials, near_exponents
from cker.types import Array, Operand

_ONE = 2**31 - 1  # in Q31
_ROOT_OF_HALF, _FOURTH_ROOT_OF_HALF, _LOG_2 = (
    round(real * 2**31) for real in (0.5**0.5, 0.5**0.25, math.log(2))
)
# The coefficients of a rational approximation to the logarithm around the fourth root of a half.
_CUBIC, _QUADRATIC, _LINEAR, _CONSTANT = (
    round(share * 2**0.25 * 2**31) for share in (11 / 240, 1 / 20, 1 / 4, 2**0.5 - 1)
)


def log_softmax(x: Array) -> Operand:
    lowered = x - x.max(-1, keepdims=True)
    return lowered - np.log(np.exp(lowered).sum(-1, np.float64, keepdims=True))


def log_softmax_8bit(x: Array, *, scale: float) -> Operand:
    """The result has steps of 1/16, and its zero is the type's highest value."""
    multiplier, limits = exponent_multiplier(scale), np.iinfo(x.dtype)
    exponents, is_near = near_exponents(multiplier)
    distances = x.max(-1, keepdims=True).astype(np.intp) - x
    terms = rounding_shift(exponentials(scale), SUM_HEADROOM)[distances]
    logarithm = _logarithm(terms.sum(-1, np.int64, keepdims=True).clip(max=_ONE).astype(np.int32))
    # From this distance on, taking the logarithm off would overflow Q26.
    inverse = quantize_multiplier(2.0 ** (31 - multiplier.exponent) / multiplier.mantissa)
    too_far = -rescale(logarithm + np.int32(-(2**31)), inverse)
    steps = rounding_shift(exponents[distances] - logarithm, 22)
    stored = np.where(is_near[distances] & (distances < too_far), steps + limits.max, limits.min)
    return narrow(stored, (limits.min, limits.max), x.dtype)


def _logarithm(x: Array) -> Operand:
    """From Q19 values of 1 or more to Q26."""
    # x = reduced * 2 ** (a whole or a half power), with `reduced` between the root of 1/2 and 1.
    length, lowered_length = bit_length(x), bit_length(high_multiply(x, _ROOT_OF_HALF))
    by_halves = 2 * high_multiply(x << (31 - length), _ROOT_OF_HALF).astype(np.int64)
    by_wholes = x.astype(np.int64) << (31 - lowered_length)
    reduced = np.minimum(by_halves, by_wholes).clip(max=_ONE)
    quarters = np.maximum(4 * (length - 20) + 1, 4 * (lowered_length - 19) - 1)
    return 2 * (high_multiply(quarters << 23, _LOG_2) + _near_logarithm(reduced))


def _near_logarithm(x: Array) -> Operand:
    """log(x / the fourth root of 1/2), from Q31 to Q25."""
    middle, gap = (x + _FOURTH_ROOT_OF_HALF + 1) >> 1, 2 * (x - _FOURTH_ROOT_OF_HALF)
    square = high_multiply(gap, gap)
    numerator = high_multiply(gap, x) + high_multiply(high_multiply(gap, square), _CUBIC)
    factor = _CONSTANT + gap + high_multiply(square, _QUADRATIC)
    excess = high_multiply(middle, factor) + high_multiply(gap, _LINEAR)
    inverse = reciprocal_of_doubled((excess >> 1) + 2**30)
    return high_multiply(rounding_shift(numerator, 6), inverse)
