"""Unary operators that the reference computes in fixed point, and PRELU."""

import functools
import math

import numpy as np

from cker import q15
from cker.affine import Affine, centre, dequantize, multiplier_of, store, store_floats
from cker.fixed_point import rescale, round_half_away, rounding_shift
from cker.types import Array, Namespace, Operand

# The entries at which the reference's table of the logistic function is one above the nearest.
_RAISED_LOGISTIC_ENTRIES = [
    4, 8, 12, 14, 15, 16, 17, 19, 20, 21, 22, 25, 27, 28, 29, 30, 31, 33, 34, 35, 37, 39, 40, 41,
    43, 44, 45, 46, 49, 50, 54, 62, 63, 64, 66, 82, 86, 93, 100, 103, 112, 116, 135, 255,
]  # fmt: skip
# The inputs for which the reference's Newton iteration ends one below the nearest.
_LOWERED_RSQRT_INPUTS = (2, 8, 131)


def absolute(x: Operand, *, source: Affine, target: Affine, xp: Namespace = np) -> Operand:
    steps = xp.abs(centre(x, source))
    return store(rescale(steps, multiplier_of(source.scale / target.scale)), target, xp)


def leaky_relu(
    x: Operand, *, alpha: float, source: Affine, target: Affine, xp: Namespace = np
) -> Operand:
    steps = centre(x, source)
    above = rescale(steps, multiplier_of(source.scale / target.scale))
    below = rescale(steps, multiplier_of(source.scale * abs(alpha) / target.scale))
    return store(xp.where(steps >= 0, above, -below if alpha < 0 else below), target, xp)


def prelu(
    x: Operand,
    alpha: Operand,
    *,
    sources: tuple[Affine, Affine],
    target: Affine,
    xp: Namespace = np,
) -> Operand:
    source, slope = sources
    steps = centre(x, source)
    above = rescale(steps, multiplier_of(source.scale / target.scale))
    multiplier = multiplier_of(source.scale * slope.scale / target.scale)
    below = rescale(steps * centre(alpha, slope), multiplier)
    return store(xp.where(steps >= 0, above, below), target, xp)


def hard_swish(x: Array, *, source: Affine, target: Affine) -> Operand:
    """8-bit hard swish, in 16-bit fixed point."""
    fine, fine_scale = centre(x, source).astype(np.int64) << 7, np.float32(source.scale) / 128
    mantissa, exponent = _short_multiplier(fine_scale / np.float32(3 / 32768))
    if exponent > 0:
        gate = q15.saturate(2 * q15.multiply(q15.saturate(fine << (exponent - 1)), mantissa))
    else:
        gate = rounding_shift(q15.multiply(fine, mantissa), -exponent)
    mantissa, exponent = _short_multiplier(fine_scale / np.float32(target.scale))
    product = np.trunc(((gate + 32768) >> 1) * q15.multiply(fine, mantissa) / 32768)
    return store_floats(round_half_away(product * 2.0**exponent), target)


def sqrt(x: Operand, *, source: Affine, target: Affine, xp: Namespace = np) -> Operand:
    """The result is truncated, not rounded."""
    return store_floats(xp.trunc(xp.sqrt(dequantize(x, source=source)) / target.scale), target, xp)


def rsqrt(x: Array, *, source: Affine, target: Affine) -> Operand:
    """The int8 reciprocal root. Zero gives the largest value."""
    steps = centre(x, source)
    root = round_half_away(2**20 / np.sqrt(np.maximum(steps, 1))).astype(np.int32)
    root -= np.isin(steps, _LOWERED_RSQRT_INPUTS)
    scale = np.sqrt(np.float32(source.scale)) * np.float32(target.scale)
    result = store(rescale(root, multiplier_of(2.0**-20 / np.float64(scale))), target)
    return np.where(steps > 0, result, target.clamp[1])


def logistic_int16(x: Array, *, scale: float) -> Operand:
    """The result has a scale of 2 ** -15."""
    position = _table_position(x, scale, exact_exponents=(-12,))
    value = _interpolate_logistic(position, bits=9, saturated=32767 << 10)
    return np.where(position >= 0, value + 512, (1 << 25) - value + 511) >> 10


def tanh_int16(x: Array, *, scale: float) -> Operand:
    """The result has a scale of 2 ** -15. It is 2 * logistic(2 * x) - 1."""
    position = _table_position(x, scale, exact_exponents=(-12, -11))
    value = _interpolate_logistic(position, bits=8, saturated=65535 << 8)
    return np.where(position >= 0, value - (1 << 23) + 128, (1 << 23) - value + 127) >> 8


def exponent_of(scale: float) -> int | None:
    """The base-2 logarithm of a scale that the reference takes for a power of two."""
    exponent = math.log2(scale)
    return round(exponent) if abs(exponent - round(exponent)) < 1e-3 else None


def _table_position(x: Array, scale: float, exact_exponents: tuple[int, ...]) -> Operand:
    """The real value in steps of 1 / 12288, which is 1 / 512 of the table's spacing."""
    exponent = exponent_of(scale)
    gain, bits = 12288 * (2.0**exponent if exponent in exact_exponents else scale), 0
    while gain <= 32767 / 2 and bits <= 30:
        gain, bits = 2 * gain, bits + 1
    return (x.astype(np.int64) * int(min(gain, 2**31)) + (1 << bits >> 1)) >> bits


def _interpolate_logistic(position: Array, bits: int, saturated: int) -> Operand:
    index, fraction = np.divmod(abs(position), 1 << bits)
    below, above = (_logistic_table().take(i, mode="clip") for i in (index, index + 1))
    return np.where(index >= 255, saturated, (below << bits) + fraction * (above - below))


@functools.cache
def _logistic_table() -> Array:
    table: Array = round_half_away(65536 / (1 + np.exp(-np.arange(256) / 24))).astype(np.int64)
    table[_RAISED_LOGISTIC_ENTRIES] += 1
    return table


def _short_multiplier(ratio: np.float32) -> tuple[int, int]:
    mantissa, exponent = multiplier_of(float(ratio))
    return min((mantissa + (1 << 15)) >> 16, 32767), exponent
