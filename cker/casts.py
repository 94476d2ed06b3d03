"""Formulas that change a number's type."""

from collections.abc import Callable

import numpy as np
import numpy.typing as npt

from cker.types import Namespace, Operand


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


def in_float32(
    *operands: Operand, formula: Callable[..., Operand], dtype: npt.DTypeLike, xp: Namespace = np
) -> Operand:
    """Apply a formula to narrow floats, rounding only once."""
    return formula(*(x.astype(np.float32) for x in operands), xp=xp).astype(dtype)


def of_real_part(x: Operand, *, formula: Callable[..., Operand], xp: Namespace = np) -> Operand:
    return formula(xp.real(x), xp=xp)
