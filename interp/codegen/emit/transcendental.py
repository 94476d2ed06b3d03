"""Exponentials, logarithms and powers, good to a few units in the last place."""

from __future__ import annotations

import math

import numpy as np

from interp.codegen.emit.maths import expect_float32, polynomial, whole
from interp.codegen.emit.types import FLOAT32, FLOAT64, INT32, INT64
from interp.codegen.emit.value import Number, Value, multiply_add, promote, where

_MANTISSA_BITS = 23
_EXPONENT_BIAS = 127
# ln 2 in two parts. The first has so few bits that its product with an exponent is exact.
_LN2_HIGH = round(math.log(2) * 2**12) / 2**12
_LN2_LOW = math.log(2) - _LN2_HIGH
# Adding this rounds a float to a whole number, which is left in the sum's lowest bits.
_ROUNDER = 1.5 * 2**_MANTISSA_BITS


def exp(x: Value) -> Value:
    if x.dtype == FLOAT64:
        return _wide_exp(x)
    # Past these bounds the result is 0 or infinite anyway.
    exponent, excess = _reduced(_bounded(x, -104, 89))
    # Two factors, since the whole power of two may not fit a float where the result does.
    half = exponent >> 1
    first = _power_of_two(half)
    return multiply_add(excess, first, first) * _power_of_two(exponent - half)


def exp_of_nonpositive(x: Value) -> Value:
    """Cheaper than `exp`, and gives 0 in place of the subnormal numbers that slow a CPU down."""
    exponent, excess = _reduced(x)
    scale = _power_of_two(exponent)
    return where(x < -80, 0, multiply_add(excess, scale, scale))


def expm1(x: Value) -> Value:
    return where(x > 80, exp(x), _expm1_of_moderate(_bounded(x, -80, 80)))


def tanh(x: Value) -> Value:
    grown = _expm1_of_moderate(_bounded(x, -10, 10) * 2)
    return grown / (grown + 2)


def log(x: Value) -> Value:
    expect_float32(x)
    is_subnormal = x < np.finfo(np.float32).tiny
    normal = where(is_subnormal, x * 2.0**_MANTISSA_BITS, x)
    result = _log_of_normal(normal, 5, where(is_subnormal, np.int32(-_MANTISSA_BITS), 0))
    special = where(x == 0, -math.inf, where(x < 0, math.nan, x))
    return where((x > 0) & (x < math.inf), result, special)


def power(base: Number, exponent: Number) -> Value:
    """An integer's exponent must not be negative."""
    x, y = promote(base, exponent)
    if x.dtype.kind == "i":
        result = x.constant(1)
        for bit in range(8 * x.dtype.itemsize - 1):
            result, x = where((y & (1 << bit)) != 0, result * x, result), x * x
        return result
    expect_float32(x)
    magnitude = where((y == 0) | (abs(x) == 1), 1, _power_of_magnitude(abs(x), y))
    is_whole, is_even = (whole(part, "trunc") == part for part in (y, y * 0.5))
    signed = where(is_whole & ~is_even, magnitude.intrinsic("copysign", x), magnitude)
    return where((x < 0) & (x > -math.inf) & ~is_whole, math.nan, signed)


def _power_of_magnitude(x: Value, y: Value) -> Value:
    """In float64, since the exponent magnifies the logarithm's rounding."""
    # The logarithm of zero, infinity or NaN comes out finite, which this factor makes up for.
    factor = where(x == 0, y * math.inf, where(x < math.inf, y, y * x))
    logarithm = _log_of_normal(x.astype(FLOAT64), 6) * factor
    return _wide_exp(logarithm, 9).astype(FLOAT32)


def _log_of_normal(x: Value, terms: int, doublings: Number = 0) -> Value:
    """Of `x * 2 ** doublings`. Each term of the series is worth five bits."""
    mantissa_bits, integer = np.finfo(x.dtype).nmant, np.dtype(f"i{x.dtype.itemsize}")
    bits = x.view(integer)
    # x = m * 2 ** exponent, with m between sqrt(1/2) and sqrt(2).
    exponent = (bits - int(x.dtype.type(math.sqrt(0.5)).view(integer))) >> mantissa_bits
    m = (bits - (exponent << mantissa_bits)).view(x.dtype)
    ratio = (m - 1) / (m + 1)  # log m = 2 atanh(ratio)
    series = polynomial(ratio * ratio, [2 / (2 * term + 1) for term in range(terms)])
    total = exponent.astype(INT32) + doublings
    return multiply_add(total.astype(x.dtype), math.log(2), ratio * series)


def _wide_exp(x: Value, terms: int = 14) -> Value:
    # Past these bounds the result is 0 or infinite anyway.
    x = where(x < -750, -750, where(x > 750, 750, x))
    nearest = whole(where(x == x, x, 0) * (1 / math.log(2)), "rint")
    series = [1 / math.factorial(term) for term in range(terms)]
    result = polynomial(x - nearest * _LN2_HIGH - nearest * _LN2_LOW, series)
    exponent = nearest.astype(INT32)
    for half in (exponent >> 1, exponent - (exponent >> 1)):
        result *= ((half.astype(INT64) + 1023) << 52).view(FLOAT64)
    return result


def _expm1_of_moderate(x: Value) -> Value:
    exponent, excess = _reduced(x)
    scale = _power_of_two(exponent)
    return multiply_add(excess, scale, scale - 1)


def _reduced(x: Value) -> tuple[Value, Value]:
    """`exponent` and `excess` such that exp x = (1 + excess) * 2 ** exponent."""
    shifted = multiply_add(x, 1 / math.log(2), _ROUNDER)
    nearest = shifted - _ROUNDER
    rest = multiply_add(nearest, -_LN2_LOW, multiply_add(nearest, -_LN2_HIGH, x))
    series = polynomial(rest, [1 / math.factorial(term) for term in range(2, 8)])
    exponent = shifted.view(INT32) - int(np.float32(_ROUNDER).view(np.int32))
    return exponent, multiply_add(series, rest * rest, rest)


def _power_of_two(exponent: Value) -> Value:
    return ((exponent + _EXPONENT_BIAS) << _MANTISSA_BITS).view(FLOAT32)


def _bounded(x: Value, low: float, high: float) -> Value:
    expect_float32(x)
    x = where(x < low, low, x)
    return where(x > high, high, x)
