"""How sums of products become results: the first stage of every epilogue.

The sums already include the bias, unless a finish has a section for it.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import NamedTuple

from cker.fixed_point import Multiplier, half_further, narrow, rescale
from cker.types import Clamp
from interp.codegen.emit import xp
from interp.codegen.emit.function import Function
from interp.codegen.emit.pointer import Pointer
from interp.codegen.emit.primitives import high_products, saturate, truncating_floats
from interp.codegen.emit.types import FLOAT32, FLOAT64, INT32, INT64
from interp.codegen.emit.value import Value, concatenate, where
from interp.ir import DType

# The words that dynamic quantisation leaves for each sample.
SAMPLE_SCALE, SAMPLE_ZERO, SAMPLE_WORDS = 0, 1, 2


class Sums(NamedTuple):
    """A vector of sums, and where to find what goes with its lanes."""

    value: Value
    sections: Sequence[Pointer]
    """For each of the finish's per-channel tables, the entry of the first lane."""
    sample: Pointer | None

    def section(self, number: int, skip: int = 0) -> Value:
        return (self.sections[number] + skip).load(self.value.lanes)


@dataclass(frozen=True)
class Finish(ABC):
    dtype: DType
    clamp: Clamp

    @property
    def sections(self) -> tuple[DType, ...]:
        """The type of each per-channel table."""
        return ()

    @property
    @abstractmethod
    def cost(self) -> float:
        """About how many instructions a vector takes."""

    def float_mode(self, function: Function) -> AbstractContextManager[object]:
        """What the whole kernel runs within."""
        return nullcontext()

    @abstractmethod
    def apply(self, group: Sequence[Sums]) -> Value:
        """The results of several vectors, joined."""


@dataclass(frozen=True)
class Clamped(Finish):
    cost = 2

    def apply(self, group: Sequence[Sums]) -> Value:
        return xp.clip(concatenate([sums.value for sums in group]), *self.clamp)


@dataclass(frozen=True)
class Requantized(Finish):
    """`rescale` to 8 bits in one rounding step, for sums within 2 ** 29 and scales below 1.

    With u = floor(x * mantissa / 2 ** 30), the two roundings of a right shift by n are
    (u + 1 + 2 ** n) >> (n + 1), with 2 less added where x is negative and n is not 0.
    Sections: the mantissa, the shift, the addend, and the addend for negative sums.
    """

    has_negatives: bool
    """False if negative sums need no addend of their own, as where the clamp hides them."""
    zero_point: int
    """0 if the addends include it."""

    @property
    def sections(self) -> tuple[DType, ...]:
        return (INT32,) * (4 if self.has_negatives else 3)

    @property
    def cost(self) -> float:
        return 11 if self.has_negatives else 9

    def apply(self, group: Sequence[Sums]) -> Value:
        parts = [self._scale(sums) for sums in group]
        return xp.clip(saturate(parts, self.dtype, self.zero_point), *self.clamp)

    def _scale(self, sums: Sums) -> Value:
        scaled = high_products(sums.value << 2, sums.section(0), sums.section(0, skip=1))
        addend = sums.section(2)
        if self.has_negatives:
            addend = where(sums.value < 0, sums.section(3), addend)
        return (scaled + addend) >> sums.section(1)


@dataclass(frozen=True)
class RequantizedInFloats(Finish):
    """`rescale` to 8 bits as trunc(x * scale + rounding), with the scale split over two floats.

    While floats round towards zero, the last multiplication cannot cross a whole number.
    Sections: the scale's high part, its low part, and the rounding term.
    """

    has_negatives: bool
    zero_point: int

    sections = (FLOAT32, FLOAT32, FLOAT32)
    cost = 6

    def float_mode(self, function: Function) -> AbstractContextManager[object]:
        return truncating_floats(function)

    def apply(self, group: Sequence[Sums]) -> Value:
        parts = [self._scale(sums) for sums in group]
        return xp.clip(saturate(parts, self.dtype, self.zero_point), *self.clamp)

    def _scale(self, sums: Sums) -> Value:
        x, rounding = sums.value.astype(FLOAT32), sums.section(2)
        if self.has_negatives:
            rounding = (rounding.view(INT32) | (sums.value & -(1 << 31))).view(FLOAT32)
        rest = x.intrinsic("fma", sums.section(1), rounding)
        return x.intrinsic("fma", sums.section(0), rest).astype(INT32)


@dataclass(frozen=True)
class Rescaled(Finish):
    """`rescale` as it is written. Sections: the mantissa and the exponent."""

    zero_point: int

    sections = (INT32, INT32)
    cost = 30

    def apply(self, group: Sequence[Sums]) -> Value:
        parts = [rescale(s.value, Multiplier(s.section(0), s.section(1))) for s in group]
        result: Value = narrow(concatenate(parts) + self.zero_point, self.clamp, self.dtype, xp)
        return result


@dataclass(frozen=True)
class Rounded(Finish):
    """Scale in float64, and round once. Sections: the scale, and the bias in 64 bits."""

    zero_point: int

    sections = (FLOAT64, FLOAT64)
    cost = 22

    def apply(self, group: Sequence[Sums]) -> Value:
        low, high = (bound - self.zero_point for bound in self.clamp)
        parts = []
        for sums in group:
            scaled = (sums.value.astype(FLOAT64) + sums.section(1)) * sums.section(0)
            parts.append(half_further(xp.clip(scaled, low, high), xp).astype(INT32))
        return (concatenate(parts) + self.zero_point).astype(self.dtype)


@dataclass(frozen=True)
class RoundedToBytes(Finish):
    """As `Rounded`, where sums with their bias, and results, fit 32 bits. Section: the scale."""

    zero_point: int

    sections = (FLOAT64,)
    cost = 13

    def apply(self, group: Sequence[Sums]) -> Value:
        scaled = (sums.value.astype(FLOAT64) * sums.section(0) for sums in group)
        parts = [half_further(x, xp).astype(INT32) for x in scaled]
        return xp.clip(saturate(parts, self.dtype, self.zero_point), *self.clamp)


@dataclass(frozen=True)
class RescaledWide(Finish):
    """`rescale_wide`. Sections: the short mantissa, the shift, and all that is added before it."""

    zero_point: int

    sections = (INT32, INT64, INT64)
    cost = 16

    def apply(self, group: Sequence[Sums]) -> Value:
        parts = [
            (s.value.astype(INT64) * s.section(0).astype(INT64) + s.section(2)) >> s.section(1)
            for s in group
        ]
        result: Value = narrow(
            concatenate(parts).astype(INT32) + self.zero_point, self.clamp, self.dtype, xp
        )
        return result


@dataclass(frozen=True)
class Dequantized(Finish):
    """Scale the sums of a dynamically quantised input back to floats.

    Sections: the weights' scale, the bias, and the sum of the weights.
    """

    weight_scale_first: bool
    has_zero: bool
    """Whether the operands are counted from the sample's zero, and not from 0."""

    sections = (FLOAT32, FLOAT32, INT32)
    cost = 8

    def apply(self, group: Sequence[Sums]) -> Value:
        return xp.clip(concatenate([self._scale(sums) for sums in group]), *self.clamp)

    def _scale(self, sums: Sums) -> Value:
        assert sums.sample
        totals, weight_scales = sums.value, sums.section(0)
        if self.has_zero:
            totals -= sums.section(2) * (sums.sample + SAMPLE_ZERO).view(INT32).load()
        floats, scale = totals.astype(FLOAT32), (sums.sample + SAMPLE_SCALE).load()
        if self.weight_scale_first:
            return floats * weight_scales * scale + sums.section(1)
        return floats * (weight_scales * scale) + sums.section(1)
