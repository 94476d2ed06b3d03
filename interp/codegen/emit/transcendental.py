"""Exponentials, logarithms and powers, good to a millionth."""

import math

import numpy as np

from interp.codegen.emit.maths import expect_float32, polynomial, whole
from interp.codegen.emit.types import FLOAT32, FLOAT64, INT16, INT32, INT64
from interp.codegen.emit.value import (
    Number,
    Value,
    concatenate,
    multiply_add,
    promote,
    split,
    where,
)

_MANTISSA_BITS = 23
_EXPONENT_BIAS = 127
# ln 2 in two parts. The first has so few bits that its product with an exponent is exact.
_LN2_HIGH = round(math.log(2) * 2**12) / 2**12
_LN2_LOW = math.log(2) - _LN2_HIGH
# Adding this rounds a float to a whole number, which is left in the sum's lowest bits.
_ROUNDER = 1.5 * 2**_MANTISSA_BITS
# A minimax fit of (exp(x) - 1) / x within ln(2) / 2 of zero, which gives exp(x) to 1e-7.
_GROWTH = (1, 0.499992315, 0.166671147, 0.0418901574, 0.0083125203)
_CURRENT_ROUNDING = 4  # in AVX-512's encoding


def exp(x: Value) -> Value:
    if x.dtype == FLOAT64:
        return _wide_exp(x)
    # Past these bounds the result is 0 or infinite anyway.
    rest, exponent = _reduced(_bounded(x, -104, 89))
    return _scaled(_exp_of_small(rest), exponent, factors=2)


def exp_of_nonpositive(x: Value) -> Value:
    """Cheaper than `exp`, and gives 0 in place of the subnormal numbers that slow a CPU down."""
    rest, exponent = _reduced(x)
    return where(x < -80, 0, _scaled(_exp_of_small(rest), exponent))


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
    rest, exponent = _reduced(x)
    scale = _scaled(x.constant(1), exponent)
    return multiply_add(rest * polynomial(rest, _GROWTH), scale, scale - 1)


def _exp_of_small(x: Value) -> Value:
    return polynomial(x, (1, *_GROWTH))


def _reduced(x: Value) -> tuple[Value, Value]:
    """x as `rest + n * ln 2`. Returns `rest`, and the whole number n plus `_ROUNDER`."""
    exponent = multiply_add(x, 1 / math.log(2), _ROUNDER)
    nearest = exponent - _ROUNDER
    return multiply_add(nearest, -_LN2_LOW, multiply_add(nearest, -_LN2_HIGH, x)), exponent


def _scaled(x: Value, exponent: Value, factors: int = 1) -> Value:
    """`x * 2 ** n`, for an exponent from `_reduced`. Two factors serve where 2 ** n overflows."""
    function = x.function
    if "avx512f" in function.target.features and x.lanes % 16 == 0:
        flags = function.constant(-1, INT16), function.constant(_CURRENT_ROUNDING, INT32)
        pairs = zip(split(x, 16), split(exponent - _ROUNDER, 16))
        name = "llvm.x86.avx512.mask.scalef.ps.512"
        return concatenate([function.call(name, [a, n, a, *flags], FLOAT32, 16) for a, n in pairs])
    # The shift into the exponent's field drops the rounder's own bits.
    biased = exponent.view(INT32) + factors * _EXPONENT_BIAS
    for part in [biased] if factors == 1 else [biased >> 1, biased - (biased >> 1)]:
        x *= (part << _MANTISSA_BITS).view(FLOAT32)
    return x


def _bounded(x: Value, low: float, high: float) -> Value:
    expect_float32(x)
    x = where(x < low, low, x)
    return where(x > high, high, x)
