"""Cheaper forms of `rescale` to 8 bits, each used only where it is proved to give the same bits."""

from typing import NamedTuple

import numpy as np

from cker.fixed_point import rescale
from cker.summation import IntegerArithmetic
from interp.codegen.kernels.layers.finish import Finish, Requantized, RequantizedInFloats
from interp.ir import Array, DType

LARGEST_SHIFTED_SUM = 1 << 29
_FLOAT_BITS = 24
_LEAST_BITS_IN_FLOATS = -7  # for scales up to 128


class Finishing(NamedTuple):
    finish: Finish
    sections: tuple[Array, ...] = ()


class Channels:
    """The output channels of a layer whose sums, with the bias, lie from `lowest` to `highest`."""

    def __init__(self, arithmetic: IntegerArithmetic, lowest: Array, highest: Array) -> None:
        self.zero_point, self.clamp = arithmetic.output_zero_point, arithmetic.clamp
        self.has_negatives = self.clamp[0] < self.zero_point
        mantissa, exponent = arithmetic.multipliers
        self._magnitude = np.maximum(-lowest, highest)
        # A sum that can wrap around, as it does in the reference, can be anything.
        wraps = self._magnitude >= (1 << 31) >> np.maximum(exponent, 0).astype(np.int64)
        lowest, highest = (
            np.where(wraps, -(1 << 31), lowest),
            np.where(wraps, (1 << 31) - 1, highest),
        )
        self._overflows = (wraps & (exponent > 0)).any()
        least, most = (
            np.clip(
                rescale(sums.astype(np.int32), arithmetic.multipliers) + self.zero_point,
                *self.clamp,
            )
            for sums in (lowest, highest)
        )
        # Training leaves dead channels with a huge bias and a tiny scale. Their result is constant.
        self._varies = least != most
        self._constant = np.where(self._varies, 0, least - self.zero_point)
        self._mantissa = np.where(self._varies, mantissa, 0).astype(np.int64)
        self._bits = np.where(self._varies, -exponent, 0).astype(np.int64)

    def in_one_shift(self, dtype: DType) -> Finishing | None:
        bits, limit = self._bits, LARGEST_SHIFTED_SUM
        if self._overflows or (self._magnitude[self._varies] >= limit).any():
            return None
        if bits.min() < 0 or bits.max() >= 29:
            return None
        folded = self.zero_point if (abs(self.zero_point) << (bits.max() + 1)) <= limit else 0
        addend = 1 + np.where(bits, 1 << bits, 0) + ((folded + self._constant) << (bits + 1))
        finish = Requantized(dtype, self.clamp, self.has_negatives, self.zero_point - folded)
        return Finishing(finish, (self._mantissa, bits + 1, addend, addend - 2 * (bits > 0)))

    def in_floats(self, dtype: DType) -> Finishing | None:
        """The one inexact step loses less than 2 ** -24 of an output step.

        That matters only for a sum whose exact result lies so close above a whole number. Then a
        rounding term one unit larger serves instead, unless another result lies as close below.
        """
        bits = self._bits
        if self._overflows or bits.min() < _LEAST_BITS_IN_FLOATS or bits.max() >= _FLOAT_BITS:
            return None
        if self.has_negatives and self._constant.any():
            return None
        steps = int(max(self.clamp[1] - self.zero_point, self.zero_point - self.clamp[0], 1))
        if (
            np.minimum(self._magnitude, (steps + 1) << (np.maximum(bits, 0) + 1)).max()
            >= 1 << _FLOAT_BITS
        ):
            return None
        # In units of 2 ** -(31 + bits) steps: what rounding adds, and by how much the first sum to
        # reach each step passes it.
        rounding = (1 << (30 + np.minimum(bits, 0))) + np.where(bits > 0, 1 << (30 + bits), 0)
        mantissa, doubt = np.where(self._varies, self._mantissa, 1 << 30), 1 << (7 + bits)
        beyond = (rounding - (np.arange(1, steps + 1)[:, None] << (31 + bits))) % mantissa
        nearest_above, nearest_below = beyond.min(axis=0), mantissa - beyond.max(axis=0)
        needs_more = self._varies & (nearest_above < doubt)
        # The first rounding takes a negative tie towards zero, which a larger term cannot.
        cannot_take_more = (nearest_below <= doubt) | (self.has_negatives & (nearest_above == 0))
        if (needs_more & cannot_take_more).any():
            return None
        unit, low_bits = 0.5 ** (31 + bits), self._mantissa % (1 << (31 - _FLOAT_BITS))
        addend = (rounding + needs_more * doubt) * unit + self._constant
        sections = ((self._mantissa - low_bits) * unit, low_bits * unit, addend)
        return Finishing(
            RequantizedInFloats(dtype, self.clamp, self.has_negatives, self.zero_point), sections
        )
