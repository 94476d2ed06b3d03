"""Elementwise formulas of plain numbers and truth values."""

import math
from collections.abc import Callable

import numpy as np

from cker.types import UNBOUNDED, Clamp, Namespace, Operand


def clamped(x: Operand, *, clamp: Clamp, xp: Namespace = np) -> Operand:
    low, high = clamp
    if low > -math.inf and high < math.inf:
        return xp.clip(x, low, high)
    x = xp.maximum(x, low) if low > -math.inf else x
    return xp.minimum(x, high) if high < math.inf else x


def add(a: Operand, b: Operand, *, clamp: Clamp = UNBOUNDED, xp: Namespace = np) -> Operand:
    return clamped(a + b, clamp=clamp, xp=xp)


def subtract(a: Operand, b: Operand, *, clamp: Clamp = UNBOUNDED, xp: Namespace = np) -> Operand:
    return clamped(a - b, clamp=clamp, xp=xp)


def multiply(a: Operand, b: Operand, *, clamp: Clamp = UNBOUNDED, xp: Namespace = np) -> Operand:
    return clamped(xp.multiply(a, b), clamp=clamp, xp=xp)


def divide(a: Operand, b: Operand, *, clamp: Clamp = UNBOUNDED, xp: Namespace = np) -> Operand:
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


def constant_power(
    x: Operand, _exponent: Operand, *, exponent: float, xp: Namespace = np
) -> Operand:
    """Raise to a half or to a small positive whole number, with no logarithm."""
    if exponent == 0.5:
        return xp.where(x == -math.inf, math.inf, xp.sqrt(x))
    return math.prod([x] * (int(exponent) - 1), start=x)


def shift_right(x: Operand, bits: Operand, *, xp: Namespace = np) -> Operand:
    return x >> xp.clip(bits, 0, 8 * x.dtype.itemsize - 1)


def shift_left(x: Operand, bits: Operand, *, xp: Namespace = np) -> Operand:
    """A count that is negative or not below the width gives 0."""
    count = xp.clip(bits, 0, 8 * x.dtype.itemsize - 1)
    return xp.where(count == bits, x << count, 0)
