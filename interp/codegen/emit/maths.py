"""Rounding, roots and series. On a microcontroller, LLVM would call the C maths library."""

from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np

from interp.codegen.emit.types import BOOL, FLOAT32, FLOAT64, INT64, NotNative
from interp.codegen.emit.value import Value, multiply_add, where

Direction = Literal["rint", "floor", "ceil", "trunc"]

_BITS_OF_ONE = 1023 << 52


def whole(x: Value, direction: Direction) -> Value:
    if not x.function.target.is_microcontroller:
        return x.intrinsic(direction)
    magnitude = abs(x)
    # From here on every float is whole, so adding this much rounds to the nearest.
    coarse = 2.0 ** np.finfo(x.dtype).nmant
    nearest = where(magnitude < coarse, (magnitude + coarse) - coarse, magnitude)
    if direction == "trunc":
        nearest = where(nearest > magnitude, nearest - 1, nearest)
    result = nearest.intrinsic("copysign", x)
    if direction == "floor":
        return where(result > x, result - 1, result)
    if direction == "ceil":
        return where(result < x, (result + 1).intrinsic("copysign", x), result)
    return result


def square_root(x: Value) -> Value:
    """Without doubles in hardware, this is Newton's method, good to a unit in the last place."""
    if x.dtype != FLOAT64 or not x.function.target.is_microcontroller:
        return x.intrinsic("sqrt")
    is_subnormal = x < np.finfo(FLOAT64).tiny
    scaled = where(is_subnormal, x * 2.0**54, x)
    # Halving the exponent is right to 4 bits, and each step doubles that.
    root = ((scaled.view(INT64) >> 1) + _BITS_OF_ONE // 2).view(FLOAT64)
    for _ in range(4):
        root = (root + scaled / root) * 0.5
    root = where(is_subnormal, root * 2.0**-27, root)
    return where((x > 0) & (x < np.inf), root, where(x < 0, np.nan, x))


def polynomial(x: Value, coefficients: Sequence[float]) -> Value:
    """The lowest power's coefficient comes first."""
    result = x.constant(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        result = multiply_add(result, x, coefficient)
    return result


def expect_float32(x: Value) -> None:
    if x.dtype != FLOAT32:
        raise NotNative(x.dtype)


def rarely(condition: Value, compute: Callable[[], Value], usual: Value) -> Value:
    """As `where`, with the first choice computed only if a lane needs it."""
    function = usual.function
    with function.repeat([usual], enters=condition.any()) as once:
        once.carried, once.again = [where(condition, compute(), usual)], function.constant(0, BOOL)
    result: Value = once.carried[0]
    return result
