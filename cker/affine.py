"""Conversions between real numbers and the integers that stand for them."""

from types import EllipsisType
from typing import Any, NamedTuple

import numpy as np

from cker.fixed_point import Multiplier, narrow, quantize_multiplier, rescale, round_half_away
from cker.types import Array, Clamp, Namespace, Operand

# The reference shifts an int32 left by the exponent, which means nothing beyond 30 bits.
_LARGEST_RATIO = 2.0**30 - 1


class Affine(NamedTuple):
    """real = scale * (stored - zero_point), where stored is of `dtype` and within `clamp`.

    The scale and zero point are numbers, or arrays that broadcast against the tensor.
    """

    scale: Operand
    zero_point: Operand
    dtype: np.dtype[Any]
    clamp: Clamp


def multiplier_of(ratio: float) -> Multiplier:
    return quantize_multiplier(min(ratio, _LARGEST_RATIO))


def centre(x: Operand, source: Affine) -> Operand:
    """How many steps each stored value lies from zero, in int32."""
    return x.astype(np.int32) - source.zero_point


def store(steps: Operand, target: Affine, xp: Namespace = np) -> Operand:
    """The stored values that lie this many int32 steps from zero, saturated."""
    return narrow(steps + target.zero_point, target.clamp, target.dtype, xp)


def store_floats(steps: Operand, target: Affine, xp: Namespace = np) -> Operand:
    """As `store`, for whole numbers held in floats. NaN is stored as zero is."""
    return store(xp.where(xp.isnan(steps), 0, steps), target, xp)


def quantize(x: Operand, *, target: Affine, xp: Namespace = np) -> Operand:
    # A true float32 division: a reciprocal would round differently.
    return store_floats(round_half_away(x / target.scale, xp), target, xp)


def dequantize(x: Operand, *, source: Affine, xp: Namespace = np) -> Operand:
    return centre(x, source).astype(np.float32) * source.scale


def requantize(x: Operand, *, source: Affine, target: Affine, xp: Namespace = np) -> Operand:
    return store(rescale(centre(x, source), multiplier_of(source.scale / target.scale)), target, xp)


def requantize_in_float(
    x: Operand, *, source: Affine, target: Affine, xp: Namespace = np
) -> Operand:
    """The rescaling that CONCATENATION does."""
    gain = np.float32(source.scale) * (np.float32(1) / np.float32(target.scale))
    steps = x.astype(np.float32) * float(gain) + float(np.float32(-source.zero_point) * gain)
    return store_floats(round_half_away(steps, xp), target, xp)


def dequantize_rows(
    x: Array, rows: Array | EllipsisType = ..., *, source: Affine, axis: int, block_size: int
) -> Operand:
    """Dequantise `x[rows]`. With a `block_size`, the source's arrays count `axis` in blocks."""

    def for_each_element(values: Operand) -> Operand:
        if not block_size:
            return np.broadcast_to(values, x.shape)[rows]
        blocks = np.arange(x.shape[axis]) // block_size
        return values[blocks[rows]] if axis == 0 else values[rows].take(blocks, axis)

    scale, zero_point = for_each_element(source.scale), for_each_element(source.zero_point)
    return dequantize(x[rows], source=source._replace(scale=scale, zero_point=zero_point))


def fake_quantize(
    x: Operand, *, low: float, high: float, step: float, xp: Namespace = np
) -> Operand:
    """Round floats to the nearest of the levels `low`, `low + step`, ..., `high`."""
    inverse_step = float(np.float32(1) / np.float32(step))
    return round_half_away((xp.clip(x, low, high) - low) * inverse_step, xp) * step + low
