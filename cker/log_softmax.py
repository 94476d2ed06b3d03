"""The logarithm of softmax over the last axis, in floats and in fixed point."""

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
from cker.softmax import ONE, farthest_distance, summable_exponential
from cker.types import Namespace, Operand

_ROOT_OF_HALF, _FOURTH_ROOT_OF_HALF, _LOG_2 = (
    round(real * 2**31) for real in (0.5**0.5, 0.5**0.25, math.log(2))
)
# The coefficients of a rational approximation to the logarithm around the fourth root of a half.
_CUBIC, _QUADRATIC, _LINEAR, _CONSTANT = (
    round(share * 2**0.25 * 2**31) for share in (11 / 240, 1 / 20, 1 / 4, 2**0.5 - 1)
)


@dataclass(frozen=True)
class LogSoftmax(RowFunction):
    def term(self, x: Operand, table: LookUp, xp: Namespace) -> Operand:
        return xp.exp(-x).astype(np.float64)

    def statistics(self, total: Operand, xp: Namespace) -> tuple[Operand, ...]:
        # A sum just above 1 has a small logarithm, all of which its rounding may hold.
        rounded = total.astype(np.float32)
        return (xp.log(rounded) + (total - rounded).astype(np.float32) / rounded,)

    def result(
        self, x: Operand, statistics: tuple[Operand, ...], table: LookUp, xp: Namespace
    ) -> Operand:
        return 0 - x - statistics[0]


@dataclass(frozen=True)
class ByteLogSoftmax(RowFunction):
    """Its table is the `exponentials`. The result has steps of 1/16, with its zero at the top."""

    multiplier: Multiplier
    """The `exponent_multiplier`."""
    dtype: np.dtype

    def term(self, x: Operand, table: LookUp, xp: Namespace) -> Operand:
        return summable_exponential(x, table)

    def statistics(self, total: Operand, xp: Namespace) -> tuple[Operand, ...]:
        """The logarithm, and the distance from which taking that off would overflow Q26."""
        logarithm = _logarithm(xp.minimum(total, ONE).astype(np.int32), xp)
        mantissa, exponent = self.multiplier
        inverse = quantize_multiplier(2.0 ** (31 - exponent) / mantissa)
        too_far = -rescale(logarithm + np.int32(-(2**31)), inverse)
        return logarithm, xp.minimum(too_far, farthest_distance(self.multiplier) + 1)

    def result(
        self, x: Operand, statistics: tuple[Operand, ...], table: LookUp, xp: Namespace
    ) -> Operand:
        (logarithm, too_far), limits = statistics, np.iinfo(self.dtype)
        steps = rounding_shift(rescale(-x, self.multiplier) - logarithm, 22)
        stored = xp.where(x < too_far, steps + limits.max, limits.min)
        return narrow(stored, (limits.min, limits.max), self.dtype, xp)


def _logarithm(x: Operand, xp: Namespace) -> Operand:
    """From Q19 values of 1 or more to Q26."""
    # x = reduced * 2 ** (a whole or a half power), with `reduced` between the root of 1/2 and 1.
    length, lowered_length = bit_length(x, xp), bit_length(high_multiply(x, _ROOT_OF_HALF), xp)
    by_halves = 2 * high_multiply(x << (31 - length), _ROOT_OF_HALF).astype(np.int64)
    by_wholes = x.astype(np.int64) << (31 - lowered_length)
    reduced = xp.minimum(xp.minimum(by_halves, by_wholes), ONE)
    quarters = xp.maximum(4 * (length - 20) + 1, 4 * (lowered_length - 19) - 1)
    return 2 * (high_multiply(quarters << 23, _LOG_2) + _near_logarithm(reduced, xp))


def _near_logarithm(x: Operand, xp: Namespace) -> Operand:
    """log(x / the fourth root of 1/2), from Q31 to Q25."""
    middle, gap = (x + _FOURTH_ROOT_OF_HALF + 1) >> 1, 2 * (x - _FOURTH_ROOT_OF_HALF)
    square = high_multiply(gap, gap)
    numerator = high_multiply(gap, x) + high_multiply(high_multiply(gap, square), _CUBIC)
    factor = _CONSTANT + gap + high_multiply(square, _QUADRATIC)
    excess = high_multiply(middle, factor) + high_multiply(gap, _LINEAR)
    inverse = reciprocal_of_doubled((excess >> 1) + 2**30, xp)
    return high_multiply(rounding_shift(numerator, 6), inverse)
