"""How a convolution or a matrix product turns its operands into sums, and sums into results.

Every kind sums in floats, to use BLAS. For integers that is exact in any order, because the float
type is chosen so that no partial sum can outgrow its mantissa.
"""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from cker.fixed_point import (
    Multiplier,
    quantize_multipliers,
    rescale,
    rescale_wide,
    round_half_away,
)
from cker.hybrid import quantize_asymmetric, quantize_symmetric
from cker.types import UNBOUNDED, Array, Clamp, Namespace, Operand, Shape

type Summation = Callable[[Array], Array]
"""Gives a fresh array of the sums of an input's products with the weights, channels last."""

type Rounding = Literal["double", "wide", "nearest", "none"]


@dataclass(frozen=True, eq=False)
class FloatArithmetic:
    """y = clamp(sum(x * w) + bias)."""

    clamp: Clamp

    def widen(self, weights: Array, depth_axes: Shape, input_dtype: np.dtype) -> Array:
        """The weights as the floats to sum in. Each sum runs over their `depth_axes`."""
        return weights

    def apply(self, x: Array, axes: Shape, summation: Summation, bias: Array | None) -> Array:
        """The results, within the output type's range. One sample of `x` spans `axes`."""
        return _finish_floats(summation(x), bias, self.clamp)


@dataclass(frozen=True, eq=False)
class IntegerArithmetic:
    """y = clamp(round((sum((x - zx) * (w - zw)) + bias) * scale) + zy)."""

    input_zero_point: int
    weight_zero_point: int
    scales: Array
    """float64, one for each output channel: the input's times the weights', over the output's."""
    output_zero_point: int
    clamp: Clamp
    rounding: Rounding
    """`double` is `rescale` of an int32 sum, and `wide` is `rescale_wide` of an int64 sum.
    `nearest` multiplies in float64, with ties away from zero. `none` gives the int32 sum itself."""

    @functools.cached_property
    def multipliers(self) -> Multiplier:
        return quantize_multipliers(self.scales)

    @property
    def total_dtype(self) -> type:
        return np.int32 if self.rounding in ("double", "none") else np.int64

    def widen(self, weights: Array, depth_axes: Shape, input_dtype: np.dtype) -> Array:
        limits = np.iinfo(input_dtype)
        largest = max(limits.max - self.input_zero_point, self.input_zero_point - limits.min)
        centred = np.subtract(weights, self.weight_zero_point, dtype=np.float32)
        return _exactly_summable(centred, depth_axes, largest)

    def apply(self, x: Array, axes: Shape, summation: Summation, bias: Array | None) -> Array:
        sums = summation(np.subtract(x, self.input_zero_point, dtype=np.float32))
        # A float64 sum may have to wrap, which only integers do.
        whole = sums if sums.dtype == np.float32 else sums.astype(np.int64)
        totals: Array = whole.astype(self.total_dtype, copy=False)
        if bias is not None:
            totals += bias
        results: Array = self.scale(totals)
        results += self.output_zero_point
        return results.clip(*np.array(self.clamp, results.dtype), out=results)

    def scale(self, totals: Operand, xp: Namespace = np) -> Operand:
        """From totals of `total_dtype` to steps of the output."""
        if self.rounding == "none":
            return totals
        if self.rounding == "nearest":
            return round_half_away(totals * _compact(self.scales), xp)
        mantissa, exponent = multiplier = Multiplier(*map(_compact, self.multipliers))
        if self.rounding == "wide":
            return rescale_wide(totals, multiplier).astype(np.int32)  # wraps, as LiteRT
        if self.clamp[0] < self.output_zero_point or exponent.max() >= 0:
            return rescale(totals, multiplier)
        # Negative results are clamped away, so ties may all go up, and both roundings are one.
        bits = 31 - exponent.astype(np.int64)
        products = totals * mantissa.astype(np.int64)
        products += (1 << 30) + (1 << (bits - 1))
        products >>= bits
        return products.astype(np.int32)


@dataclass(frozen=True, eq=False)
class HybridArithmetic:
    """Quantise each sample of `x` to 8 bits, sum in integers, and scale back to float32.

    A sample is an image of a convolution or a row of a matrix product. The weights' bytes are
    read as int8, since the oldest files declare them as uint8.
    """

    weight_scales: Array
    """float32, one for each output channel."""
    asymmetric: bool
    clamp: Clamp
    weight_scale_first: bool = False
    """(sum * weight scale) * input scale, in place of sum * (weight scale * input scale)."""

    def widen(self, weights: Array, depth_axes: Shape, input_dtype: np.dtype) -> Array:
        return _exactly_summable(weights.view(np.int8).astype(np.float32), depth_axes, 255)

    def apply(self, x: Array, axes: Shape, summation: Summation, bias: Array | None) -> Array:
        steps, scales = (quantize_asymmetric if self.asymmetric else quantize_symmetric)(x, axes)
        sums = summation(steps).astype(np.float32, copy=False)
        if self.weight_scale_first:
            sums *= self.weight_scales
            sums *= scales
        else:
            sums *= self.weight_scales * scales
        return _finish_floats(sums, bias, self.clamp)


type Arithmetic = FloatArithmetic | IntegerArithmetic | HybridArithmetic


def _compact(values: Array) -> Operand:
    """One number, if the channels all have the same."""
    return values[0] if (values == values[0]).all() else values


def _exactly_summable(weights: Array, depth_axes: Shape, largest_input: int) -> Array:
    largest_sum = np.abs(weights).sum(depth_axes, dtype=np.float64).max(initial=0) * largest_input
    return weights if largest_sum <= 2**24 else weights.astype(np.float64)


def _finish_floats(sums: Array, bias: Array | None, clamp: Clamp) -> Array:
    if bias is not None:
        sums += bias
    return sums if clamp == UNBOUNDED else sums.clip(*clamp, out=sums)
