"""The integer arithmetic that quantised operators share, rounding as TFLite's reference does."""

import functools
from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from cker.types import Array, Clamp, Namespace, Operand


class Multiplier(NamedTuple):
    """The real number `mantissa * 2 ** (exponent - 31)`. Both are ints, or int32 arrays."""

    mantissa: Operand
    exponent: Operand


def round_half_away(x: Operand, xp: Namespace = np) -> Operand:
    """Round floats to the nearest whole number, with ties away from zero."""
    return xp.trunc(half_further(x, xp))


def half_further(x: Operand, xp: Namespace = np) -> Operand:
    """What truncates to `round_half_away(x)`, as a conversion to integers does for nothing."""
    # Adding exactly a half would carry the float just below a half up to 1.
    almost_half = np.nextafter(x.dtype.type(0.5), x.dtype.type(0))
    return x + xp.copysign(almost_half, x)


def quantize_multipliers(real: npt.ArrayLike) -> Multiplier:
    """The nearest multipliers to an array of non-negative float64 values."""
    fraction, exponent = np.frexp(np.asarray(real, np.float64))
    mantissa = round_half_away(fraction * 2.0**31).astype(np.int64)
    carried = mantissa == 2**31
    mantissa, exponent = mantissa >> carried, exponent + carried
    vanishes = exponent < -31
    return Multiplier(*(np.where(vanishes, 0, x).astype(np.int32) for x in (mantissa, exponent)))


@functools.lru_cache(1024)
def quantize_multiplier(real: float) -> Multiplier:
    """The nearest multiplier to one value, in Python integers. Formulas ask on every call."""
    return Multiplier(*map(int, quantize_multipliers(real)))


def high_multiply(a: Operand, b: Operand) -> Operand:
    """The int32 product of two Q31 numbers, with ties rounded up."""
    return ((a.astype(np.int64) * b + (1 << 30)) >> 31).astype(np.int32)


def rounding_shift(x: Operand, bits: Operand) -> Operand:
    """Divide signed integers by `2 ** bits`, with ties away from zero."""
    mask = ~(-1 << bits)
    sign = x >> (8 * x.dtype.itemsize - 1)
    return (x >> bits) + ((x & mask) > (mask >> 1) - sign).astype(x.dtype)


def rescale(x: Operand, multiplier: Multiplier) -> Operand:
    """Scale int32 values, rounding twice: after the multiplication and after the shift."""
    mantissa, exponent = multiplier
    left, right = exponent * (exponent > 0), -exponent * (exponent < 0)
    return rounding_shift(high_multiply(x << left, mantissa), right)


def wide_multiplier(multiplier: Multiplier) -> tuple[Array, Array]:
    """The top 16 bits of the mantissa, and the right shift that goes with them."""
    mantissa = np.minimum((np.asarray(multiplier.mantissa, np.int64) + (1 << 15)) >> 16, 32767)
    return mantissa, 15 - np.asarray(multiplier.exponent, np.int64)


def rescale_wide(x: Operand, multiplier: Multiplier) -> Operand:
    """Scale int64 values by the top 16 bits of the mantissa, rounding once, with ties up."""
    mantissa, bits = wide_multiplier(multiplier)
    return (x * mantissa + (1 << (bits - 1))) >> bits


def bit_length(x: Operand, xp: Namespace = np) -> Operand:
    """Of non-negative int32 values, read from their exponent as floats."""
    return xp.maximum((x.astype(np.float64).view(np.int64) >> 52).astype(np.int32) - 1022, 0)


def reciprocal_of_doubled(half: Operand, xp: Namespace = np) -> Operand:
    """1 / (2 * half) for Q31 values in [1/2, 1), by three Newton steps in Q29."""
    estimate = round(48 / 17 * 2**29) + high_multiply(half, round(-32 / 17 * 2**29))
    for _ in range(3):
        estimate = estimate + 4 * high_multiply(estimate, 2**29 - high_multiply(half, estimate))
    return xp.where(estimate < 2**30, 2 * estimate, 2**31 - 1)


def inverse_square_root(x: Operand, xp: Namespace = np) -> Multiplier:
    """Of positive int32 values, by five steps of Newton's method in Q28."""
    pairs = (29 - bit_length(x, xp)) >> 1  # of bits, which take x into [2**27, 2**29)
    half = rounding_shift((x.astype(np.int64) << 2 * pairs + 2 >> 3).astype(np.int32), 1)
    root = 0 * half + (1 << 28)
    for _ in range(5):
        cube = high_multiply(high_multiply(root, root), root) << 6
        root = (high_multiply(root, 3 << 27) - high_multiply(half, cube)) << 3
    mantissa = high_multiply(root, round(2**30.5)) << xp.maximum(pairs - 11, 0)
    return Multiplier(xp.where(x > 1, mantissa, 2**31 - 1), xp.minimum(pairs - 11, 0))


def narrow(x: Operand, clamp: Clamp, dtype: npt.DTypeLike, xp: Namespace = np) -> Operand:
    """Clamp to a range that lies within the integer `dtype`, and convert."""
    return xp.clip(x, int(clamp[0]), int(clamp[1])).astype(dtype)
