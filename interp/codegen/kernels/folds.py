"""What the reduction kernel can compute: a total, the position of an extreme, and moments."""

from dataclasses import dataclass

import numpy as np

from cker.normalization import standardizing_terms
from interp.codegen.emit import xp
from interp.codegen.emit.pointer import Pointer
from interp.codegen.emit.types import FLOAT64, INT32
from interp.codegen.emit.value import Value, where
from interp.codegen.kernels.reduce import Fold, Stage
from interp.ir import DType
from interp.ops.plan import Formula


@dataclass(frozen=True)
class Total(Fold):
    formula: Formula | None
    """Given the total, and `constant_count` constants of its type."""
    constant_count: int

    def terms(self, stage: Stage, row: list[Value], top: list[Value], index: Value) -> list[Value]:
        return [row[0].astype(self.partials[0])]

    def finish(self, partials: list[Value], constants: Pointer) -> list[Value]:
        [total] = partials
        if self.formula:
            terms = [(constants.view(total.dtype) + i).load() for i in range(self.constant_count)]
            total = self.formula(total, *terms, xp=xp)
        return [total.astype(self.inputs[0])]


@dataclass(frozen=True)
class Extreme(Fold):
    """The maximum of keys, whose high bits rank the value and whose low bits rank the position."""

    largest: bool
    position_bits: int
    output: DType

    def terms(self, stage: Stage, row: list[Value], top: list[Value], index: Value) -> list[Value]:
        if not stage.is_first:
            return row
        [x], [key] = row, self.partials
        rank = ordered_bits(x) if x.is_float else x.astype(INT32)
        rank = rank if self.largest else ~rank
        if x.is_float:
            rank = where(xp.isnan(x), np.iinfo(INT32).min, rank)
        return [(rank.astype(key) << self.position_bits) | (index ^ self._position_mask)]

    def finish(self, partials: list[Value], constants: Pointer) -> list[Value]:
        return [(~partials[0] & self._position_mask).astype(self.output)]

    @property
    def _position_mask(self) -> int:
        return (1 << self.position_bits) - 1


@dataclass(frozen=True)
class Statistics(Fold):
    """The operands of `standardize`, in one pass. Partial results are (mean, variance, count).

    Sums are of distances from the first value. That lies within sqrt(count) deviations of the
    mean, so float64 has digits to spare when the mean's square is taken off.
    """

    centred: bool
    epsilon: float

    def terms(self, stage: Stage, row: list[Value], top: list[Value], index: Value) -> list[Value]:
        distance = (row[0] - top[0] if self.centred else row[0]).astype(FLOAT64)
        if stage.is_first:
            return [distance, distance * distance]
        _, variance, count = row
        return [distance * count, (distance * distance + variance) * count, count]

    def partial(
        self, stage: Stage, totals: list[Value], top: list[Value], count: Value
    ) -> list[Value]:
        count = count.astype(FLOAT64).splat(top[0].lanes) if stage.is_first else totals[2]
        distance, square = totals[0] / count, totals[1] / count
        if not self.centred:
            return [square.constant(0), square, count]
        return [top[0] + distance, xp.maximum(square - distance * distance, 0), count]

    def finish(self, partials: list[Value], constants: Pointer) -> list[Value]:
        mean, variance, _ = partials
        return list(standardizing_terms(mean, variance, self.epsilon, xp))


def ordered_bits(x: Value) -> Value:
    """Integers that are ordered as the floats are, with both zeros equal."""
    magnitude = abs(x).view(INT32)
    return where(x < 0, -magnitude, magnitude)
