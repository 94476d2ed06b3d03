"""Exponentials, logarithms and sines, good to a few units in the last place."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from interp.codegen.emit.maths import whole
from interp.codegen.emit.types import FLOAT32, FLOAT64, INT32, INT64, NotNative
from interp.codegen.emit.value import Value, multiply_add, where

_MANTISSA_BITS = 23
_EXPONENT_BIAS = 127
# ln 2 in two parts. The first has so few bits that its product with an exponent is exact.
_LN2_HIGH = round(math.log(2) * 2**12) / 2**12
_LN2_LOW = math.log(2) - _LN2_HIGH
# Adding this rounds a float to a whole number, which is left in the sum's lowest bits.
_ROUNDER = 1.5 * 2**_MANTISSA_BITS
# The first bits of 2 / pi, in pieces whose products with a float32 are exact in float64.
_TWO_OVER_PI = (0xA2F9836, 0xE4E4415, 0x29FC275, 0x7D1F534, 0xDDC0DB6, 0x295993C, 0x439041F)
_PIECE_BITS = 28


def exp(x: Value) -> Value:
    if x.dtype == FLOAT64:
        return _wide_exp(x)
    # Past these bounds the result is 0 or infinite anyway.
    power, excess = _reduced(_bounded(x, -104, 89))
    # Two factors, since the whole power of two may not fit a float where the result does.
    half = power >> 1
    first = _power_of_two(half)
    return multiply_add(excess, first, first) * _power_of_two(power - half)


def exp_of_nonpositive(x: Value) -> Value:
    """Cheaper than `exp`, and gives 0 in place of the subnormal numbers that slow a CPU down."""
    power, excess = _reduced(x)
    scale = _power_of_two(power)
    return where(x < -80, 0, multiply_add(excess, scale, scale))


def expm1(x: Value) -> Value:
    return where(x > 80, exp(x), _expm1_of_moderate(_bounded(x, -80, 80)))


def tanh(x: Value) -> Value:
    grown = _expm1_of_moderate(_bounded(x, -10, 10) * 2)
    return grown / (grown + 2)


def log(x: Value) -> Value:
    _expect_float32(x)
    is_subnormal = x < np.finfo(np.float32).tiny
    bits = where(is_subnormal, x * 2.0**_MANTISSA_BITS, x).view(INT32)
    # x = m * 2 ** power, with m between sqrt(1/2) and sqrt(2).
    power = (bits - int(np.float32(math.sqrt(0.5)).view(np.int32))) >> _MANTISSA_BITS
    m = (bits - (power << _MANTISSA_BITS)).view(FLOAT32)
    power = where(is_subnormal, power - _MANTISSA_BITS, power)
    ratio = (m - 1) / (m + 1)  # log m = 2 atanh(ratio)
    series = _polynomial(ratio * ratio, [2 / (2 * term + 1) for term in range(5)])
    result = multiply_add(power.astype(FLOAT32), math.log(2), ratio * series)
    special = where(x == 0, -math.inf, where(x < 0, math.nan, x))
    return where((x > 0) & (x < math.inf), result, special)


def sin(x: Value) -> Value:
    turns = _turns(x)
    folded = where(
        abs(turns) > 0.25, turns.constant(0.5).intrinsic("copysign", turns) - turns, turns
    )
    return where(x == 0, x, _sine_within_a_quarter(folded))


def cos(x: Value) -> Value:
    return _sine_within_a_quarter(0.25 - abs(_turns(x)))


def _turns(x: Value) -> Value:
    """How far an angle of any size lies from a whole number of turns, in float64."""
    _expect_float32(x)
    wide = x.astype(FLOAT64)
    total = wide.constant(0)
    for number, piece in enumerate(_TWO_OVER_PI, 1):
        product = wide * math.ldexp(piece, -2 - _PIECE_BITS * number)
        total += product - whole(product, "rint")
    return total - whole(total, "rint")


def _sine_within_a_quarter(turns: Value) -> Value:
    angle = turns * math.tau
    series = [(-1) ** term / math.factorial(2 * term + 1) for term in range(7)]
    return (angle * _polynomial(angle * angle, series)).astype(FLOAT32)


def _wide_exp(x: Value) -> Value:
    # Past these bounds the result is 0 or infinite anyway.
    x = where(x < -750, -750, where(x > 750, 750, x))
    nearest = whole(where(x == x, x, 0) * (1 / math.log(2)), "rint")
    series = [1 / math.factorial(term) for term in range(14)]
    result = _polynomial(x - nearest * _LN2_HIGH - nearest * _LN2_LOW, series)
    power = nearest.astype(INT32)
    for half in (power >> 1, power - (power >> 1)):
        result *= ((half.astype(INT64) + 1023) << 52).view(FLOAT64)
    return result


def _expm1_of_moderate(x: Value) -> Value:
    power, excess = _reduced(x)
    scale = _power_of_two(power)
    return multiply_add(excess, scale, scale - 1)


def _reduced(x: Value) -> tuple[Value, Value]:
    """`power` and `excess` such that exp x = (1 + excess) * 2 ** power."""
    shifted = multiply_add(x, 1 / math.log(2), _ROUNDER)
    nearest = shifted - _ROUNDER
    rest = multiply_add(nearest, -_LN2_LOW, multiply_add(nearest, -_LN2_HIGH, x))
    series = _polynomial(rest, [1 / math.factorial(term) for term in range(2, 8)])
    power = shifted.view(INT32) - int(np.float32(_ROUNDER).view(np.int32))
    return power, multiply_add(series, rest * rest, rest)


def _power_of_two(power: Value) -> Value:
    return ((power + _EXPONENT_BIAS) << _MANTISSA_BITS).view(FLOAT32)


def _polynomial(x: Value, coefficients: Sequence[float]) -> Value:
    """The lowest power's coefficient comes first."""
    result = x.constant(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        result = multiply_add(result, x, coefficient)
    return result


def _bounded(x: Value, low: float, high: float) -> Value:
    _expect_float32(x)
    x = where(x < low, low, x)
    return where(x > high, high, x)


def _expect_float32(x: Value) -> None:
    if x.dtype != FLOAT32:
        raise NotNative(x.dtype)
