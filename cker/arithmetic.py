"""Elementwise formulas of plain numbers and truth values."""

import math
from collections.abc import Callable

import numpy as np
import numpy.typing as npt

from cker.types import Clamp, Namespace, Operand, expect

_UNBOUNDED = (-math.inf, math.inf)


def clamped(x: Operand, *, clamp: Clamp, xp: Namespace = np) -> Operand:
    low, high = clamp
    if low > -math.inf and high < math.inf:
        return xp.clip(x, low, high)
    x = xp.maximum(x, low) if low > -math.inf else x
    return xp.minimum(x, high) if high < math.inf else x


def add(a: Operand, b: Operand, *, clamp: Clamp = _UNBOUNDED, xp: Namespace = np) -> Operand:
    return clamped(a + b, clamp=clamp, xp=xp)


def subtract(a: Operand, b: Operand, *, clamp: Clamp = _UNBOUNDED, xp: Namespace = np) -> Operand:
    return clamped(a - b, clamp=clamp, xp=xp)


def multiply(a: Operand, b: Operand, *, clamp: Clamp = _UNBOUNDED, xp: Namespace = np) -> Operand:
    return clamped(a * b, clamp=clamp, xp=xp)


def divide(a: Operand, b: Operand, *, clamp: Clamp = _UNBOUNDED, xp: Namespace = np) -> Operand:
    return clamped(a / b, clamp=clamp, xp=xp)


def add_all(first: Operand, *others: Operand, xp: Namespace = np) -> Operand:
    return sum(others, first)


def square(x: Operand, *, xp: Namespace = np) -> Operand:
    return x * x


def squared_difference(a: Operand, b: Operand, *, xp: Namespace = np) -> Operand:
    return square(a - b)


def rsqrt(x: Operand, *, xp: Namespace = np) -> Operand:
    return 1 / xp.sqrt(x)


def reciprocal(x: Operand, *, xp: Namespace = np) -> Operand:
    return 1 / x


def call(*operands: Operand, name: str, xp: Namespace = np) -> Operand:
    """Apply the function that numpy knows by this name."""
    return getattr(xp, name)(*operands)


def apply(*operands: Operand, operation: Callable[..., Operand], xp: Namespace = np) -> Operand:
    """Apply one of Python's operators, such as `operator.lt`."""
    return operation(*operands)


def in_float32(
    *operands: Operand, formula: Callable[..., Operand], dtype: npt.DTypeLike, xp: Namespace = np
) -> Operand:
    """Apply a formula to narrow floats, rounding only once."""
    return formula(*(x.astype(np.float32) for x in operands), xp=xp).astype(dtype)


def of_real_part(x: Operand, *, formula: Callable[..., Operand], xp: Namespace = np) -> Operand:
    return formula(xp.real(x), xp=xp)


def constant_power(
    x: Operand, _exponent: Operand, *, exponent: float, xp: Namespace = np
) -> Operand:
    """Raise to a half or to a small positive whole number, with no logarithm."""
    if exponent == 0.5:
        return xp.where(x == -math.inf, math.inf, xp.sqrt(x))
    return math.prod([x] * (int(exponent) - 1), start=x)


def floor_divide(a: Operand, b: Operand, *, xp: Namespace = np) -> Operand:
    if a.dtype == np.int64:
        return xp.floor_divide(a, b)
    # In float32, a quotient just below a whole number could round up to it.
    quotient = xp.floor(a.astype(np.float64) / b)
    return quotient.astype(a.dtype) if a.dtype.kind == "f" else _wrapped(quotient, a, b, xp)


def floor_mod_integers(a: Operand, b: Operand, *, xp: Namespace = np) -> Operand:
    return a - floor_divide(a, b, xp=xp) * b


def divide_integers(a: Operand, b: Operand, *, clamp: Clamp, xp: Namespace = np) -> Operand:
    """Of int32 values, rounding towards zero."""
    return clamped(_wrapped(a.astype(np.float64) / b, a, b, xp), clamp=clamp, xp=xp)


def _wrapped(quotient: Operand, a: Operand, b: Operand, xp: Namespace) -> Operand:
    """As integers. Only that of the lowest value and -1 does not fit."""
    return xp.where(b == -1, -a, quotient.astype(np.int32).astype(a.dtype))


def shift_right(x: Operand, bits: Operand, *, xp: Namespace = np) -> Operand:
    return x >> xp.clip(bits, 0, 8 * x.dtype.itemsize - 1)


def shift_left(x: Operand, bits: Operand, *, xp: Namespace = np) -> Operand:
    """A count that is negative or not below the width gives 0."""
    count = xp.clip(bits, 0, 8 * x.dtype.itemsize - 1)
    return xp.where(count == bits, x << count, 0)


def convert(x: Operand, *, dtype: npt.DTypeLike, xp: Namespace = np) -> Operand:
    """Change type where C defines the result: anything but from a float to an integer."""
    if dtype == np.float16:  # the reference rounds twice
        x = x.astype(np.float32)
    return x.astype(dtype)


def bfloat16_bits(x: Operand, xp: Namespace = np) -> Operand:
    """The top half of each float32, rounded to nearest with ties to even."""
    bits = x.view(np.uint32)
    rounded = (bits + 0x7FFF + ((bits >> 16) & 1)) >> 16
    return xp.where(x != x, 0x7FC0, rounded).astype(np.uint16)


def truncate(
    x: Operand, *, dtype: npt.DTypeLike, clamp: tuple[int, int], xp: Namespace = np
) -> Operand:
    """Floats to integers, towards zero and saturating. NaN gives the largest."""
    low, high = clamp
    wide = x if x.dtype == np.float64 else x.astype(np.float32)
    # `high` itself may round up, out of the type, but `high + 1` is a power of two.
    limit = float(high + 1)
    below_limit = float(np.nextafter(wide.dtype.type(limit), wide.dtype.type(0)))
    within = xp.clip(xp.where(xp.isnan(wide), 0, wide), float(low), below_limit)
    return xp.where(wide < limit, within.astype(dtype), high)


def select_rows(picks: Operand, a: Operand, b: Operand, *, xp: Namespace = np) -> Operand:
    """With one condition for each index along the first axis."""
    return xp.where(xp.reshape(picks, picks.shape + (1,) * (len(a.shape) - 1)), a, b)


def broadcast_sizes(a: Operand, b: Operand, *, xp: Namespace = np) -> Operand:
    """The shape to which two shapes broadcast."""
    rank = max(a.shape + b.shape)
    a, b = (
        xp.concatenate([np.ones(rank - x.shape[0], x.dtype), x], axis=-1)
        if x.shape[0] < rank
        else x
        for x in (a, b)
    )
    agree = (a == b) | (a == 1) | (b == 1)
    expect(agree & (a >= 0) & (b >= 0), "the shapes do not broadcast", xp)
    return xp.where(a == 1, b, a)
