"""Divide by a sum of squares along the last axis."""

from dataclasses import dataclass

import numpy as np

from cker.fixed_point import Multiplier, inverse_square_root, narrow, rescale
from cker.rows import LookUp, RowFunction
from cker.types import Namespace, Operand

_LEAST_NORM = 1e-6


@dataclass(frozen=True)
class L2Normalize(RowFunction):
    takes_distances = False

    def term(self, x: Operand, table: LookUp, xp: Namespace) -> Operand:
        wide = x.astype(np.float64)
        return wide * wide

    def statistics(self, total: Operand, xp: Namespace) -> tuple[Operand, ...]:
        return ((1 / xp.maximum(xp.sqrt(total), _LEAST_NORM)).astype(np.float32),)

    def result(
        self, x: Operand, statistics: tuple[Operand, ...], table: LookUp, xp: Namespace
    ) -> Operand:
        return x * statistics[0]


@dataclass(frozen=True)
class ByteL2Normalize(RowFunction):
    """The result has steps of 1/128, and its zero is in the middle of the type."""

    zero_point: int

    takes_distances = False

    def term(self, x: Operand, table: LookUp, xp: Namespace) -> Operand:
        steps = x.astype(np.int32) - self.zero_point
        return (steps * steps).astype(np.int64)

    def statistics(self, total: Operand, xp: Namespace) -> tuple[Operand, ...]:
        return inverse_square_root(narrow(total, (1, 2**31 - 1), np.int32, xp), xp)

    def result(
        self, x: Operand, statistics: tuple[Operand, ...], table: LookUp, xp: Namespace
    ) -> Operand:
        (mantissa, exponent), limits = statistics, np.iinfo(x.dtype)
        steps = x.astype(np.int32) - self.zero_point
        # The reference puts the factor of 128 in other places for the two types, so rounds apart.
        if x.dtype == np.uint8:
            results = rescale(128 * steps, Multiplier(mantissa, exponent)) + 128
        else:
            results = rescale(steps, Multiplier(mantissa, exponent + 7))
        return narrow(results, (limits.min, limits.max), x.dtype, xp)


def local_response(
    x: Operand, *, radius: int, bias: float, alpha: float, beta: float, xp: Namespace = np
) -> Operand:
    """x / (bias + alpha * the sum of the squares within `radius` channels) ** beta."""
    *pixels, channels = x.shape
    squares = xp.zeros((*pixels, channels + 2 * radius), x.dtype)
    squares[..., radius : radius + channels] = x * x
    first, *others = (squares[..., start : start + channels] for start in range(2 * radius + 1))
    return x * xp.power(bias + alpha * sum(others, first), -beta)
