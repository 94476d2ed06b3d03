"""Division to whole numbers. No integer divisor may be zero."""

import numpy as np

from cker.arithmetic import clamped
from cker.types import Clamp, Namespace, Operand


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
