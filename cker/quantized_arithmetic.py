"""Binary formulas of quantised operands. `sources` describes the two, and `target` the result."""

from collections.abc import Callable

import numpy as np

from cker import q15
from cker.affine import Affine, centre, multiplier_of, store
from cker.fixed_point import (
    bit_length,
    high_multiply,
    reciprocal_of_doubled,
    rescale,
    rounding_shift,
)
from cker.types import Namespace, Operand

type Sources = tuple[Affine, Affine]


def add(
    a: Operand, b: Operand, *, sources: Sources, target: Affine, subtract: bool, xp: Namespace = np
) -> Operand:
    """ADD, or SUB if `subtract`."""
    headroom = 20 if target.dtype.itemsize == 1 else 15
    a, b, scale = _on_common_scale(a, b, sources, headroom)
    return store(
        rescale(a - b if subtract else a + b, multiplier_of(scale / target.scale)), target, xp
    )


def add_shifted(
    a: Operand,
    b: Operand,
    *,
    shifts: tuple[int, int],
    target: Affine,
    subtract: bool,
    xp: Namespace = np,
) -> Operand:
    """As `add`, for int16 operands whose scales are the target's divided by `2 ** shifts`."""
    a, b = (rounding_shift(x.astype(np.int32), bits) for x, bits in zip((a, b), shifts))
    return store(a - b if subtract else a + b, target, xp)


def squared_difference(
    a: Operand, b: Operand, *, sources: Sources, target: Affine, xp: Namespace = np
) -> Operand:
    a, b, scale = _on_common_scale(a, b, sources, headroom=7)
    return store(
        rescale((a - b) * (a - b), multiplier_of(scale * scale / target.scale)), target, xp
    )


def multiply(
    a: Operand, b: Operand, *, sources: Sources, target: Affine, xp: Namespace = np
) -> Operand:
    first, second = sources
    multiplier = multiplier_of(first.scale * second.scale / target.scale)
    return store(rescale(centre(a, first) * centre(b, second), multiplier), target, xp)


def multiply_q15(a: Operand, b: Operand, *, target: Affine, xp: Namespace = np) -> Operand:
    """The 8-bit product of two int16 fractions."""
    product = xp.minimum(q15.multiply(a.astype(np.int32), b), q15.ONE)
    return store(rounding_shift(product, 8), target, xp)


def divide(
    a: Operand, b: Operand, *, sources: Sources, target: Affine, xp: Namespace = np
) -> Operand:
    """Multiply by the divisor's fixed-point reciprocal, with the dividend shifted to the top."""
    first, second = sources
    dividend, divisor = centre(a, first), centre(b, second)
    dividend, divisor = xp.where(divisor < 0, -dividend, dividend), xp.abs(divisor)
    length = bit_length(divisor, xp)
    headroom = 31 - bit_length(xp.where(dividend < 0, ~dividend, dividend), xp)
    reciprocal = reciprocal_of_doubled(divisor << (31 - length), xp)
    quotient = high_multiply(dividend << headroom, reciprocal)
    mantissa, exponent = multiplier_of(first.scale / (second.scale * target.scale))
    bits = xp.clip(headroom + length - 1 - exponent, 0, 62).astype(np.int64)
    steps = rounding_shift(high_multiply(quotient, mantissa).astype(np.int64), bits)
    return store(steps, target, xp)


def compare(
    a: Operand,
    b: Operand,
    *,
    sources: Sources,
    operation: Callable[..., Operand],
    xp: Namespace = np,
) -> Operand:
    """Compare the real values, each rounded to a multiple of 1 / 256."""
    a, b = (
        rescale(centre(x, source) << 8, multiplier_of(source.scale))
        for x, source in zip((a, b), sources)
    )
    return operation(a, b)


def _on_common_scale(
    a: Operand, b: Operand, sources: Sources, headroom: int
) -> tuple[Operand, Operand, float]:
    """Both operands in int32 steps of one fine scale, and that scale."""
    coarse = 2 * max(source.scale for source in sources)
    a, b = (
        rescale(centre(x, source) << headroom, multiplier_of(source.scale / coarse))
        for x, source in zip((a, b), sources)
    )
    return a, b, coarse / (1 << headroom)
