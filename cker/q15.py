"""The 16-bit fixed-point logistic and tanh of integer LSTMs, which follow gemmlowp's rounding.

Qn has n fractional bits. Results are Q15. Each table is indexed by the input read as uint16.
"""

import functools
import math

import numpy as np

from cker.fixed_point import rounding_shift
from cker.types import Array, Namespace, Operand

ONE = 2**15 - 1
GATE_INTEGER_BITS = 3


def saturate(x: Operand, xp: Namespace = np) -> Operand:
    return xp.minimum(xp.maximum(x, -ONE - 1), ONE)


def multiply(a: Operand, b: Operand) -> Operand:
    """The product of Q15 numbers held in int32, with ties rounded up."""
    return (a * b + (1 << 14)) >> 15


def logistic(x: Operand, xp: Namespace = np) -> Operand:
    """Of Q12 values within int16."""
    return xp.take(logistic_table(), x, mode="wrap").astype(np.int32)


def tanh(x: Operand, integer_bits: int = GATE_INTEGER_BITS, xp: Namespace = np) -> Operand:
    return xp.take(tanh_table(integer_bits), x, mode="wrap").astype(np.int32)


@functools.cache
def logistic_table() -> Array:
    positive = saturate(2 * _reciprocal_of_mean_with_one(_exp_of_negated(GATE_INTEGER_BITS)))
    return _mirrored(1 << 14, positive, ONE - positive)


@functools.cache
def tanh_table(integer_bits: int) -> Array:
    # One more integer bit doubles the argument: tanh(x) = 2 / (1 + exp(-2x)) - 1.
    reciprocal = _reciprocal_of_mean_with_one(_exp_of_negated(integer_bits + 1))
    positive = saturate(4 * (reciprocal - (1 << 13)))
    return _mirrored(0, positive, -positive)


def _mirrored(at_zero: int, positive: Array, negative: Array) -> Array:
    return np.concatenate([[at_zero], positive[:-1], negative[::-1]]).astype(np.int16)


def _constant(value: float, bits: int = 15) -> int:
    return round(math.ldexp(value, bits))


def _exp_of_negated(integer_bits: int) -> Array:
    """exp(-x) for the stored magnitudes 1 to 32768."""
    quarter_bit = 13 - integer_bits
    # A Taylor series about -1/8 covers the last quarter, and each whole quarter adds a factor.
    x = (1 << 12) - (np.arange(1, (1 << quarter_bit) + 1, dtype=np.int32) << integer_bits)
    square = multiply(x, x)
    higher = rounding_shift(multiply(square, square), 2) + multiply(square, x)
    series = x + rounding_shift(multiply(higher, _constant(1 / 3)) + square, 1)
    centre = _constant(math.exp(-1 / 8))
    values: Array = saturate(centre + multiply(centre, series))
    for exponent in range(-2, integer_bits):
        values = np.concatenate([values, multiply(values, _constant(math.exp(-(2**exponent))))])
    return values


def _reciprocal_of_mean_with_one(x: Array) -> Array:
    """2 / (1 + x) in Q13, by three steps of Newton's method."""
    mean = (x + ONE + 1) >> 1
    estimate: Array = _constant(48 / 17, 13) + multiply(mean, _constant(-32 / 17, 13))
    for _ in range(3):
        estimate += 4 * multiply(estimate, (1 << 13) - multiply(mean, estimate))
    return estimate
