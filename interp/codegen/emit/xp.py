"""The array namespace under which `cker`'s formulas emit code. The names are numpy's."""

import math
from typing import Any, NoReturn

import numpy as np

from interp.codegen.emit.division import floor_divide, remainder
from interp.codegen.emit.maths import polynomial, square_root, whole
from interp.codegen.emit.transcendental import exp, expm1, log, power, tanh
from interp.codegen.emit.trigonometry import atan2, cos, sin
from interp.codegen.emit.types import BOOL, COMPLEX64, FLOAT32, FLOAT64, NotNative, is_opaque
from interp.codegen.emit.value import Number, Value, complex_of, promote, where
from interp.ir import Array

__all__ = [
    "atan2",
    "cos",
    "exp",
    "expm1",
    "floor_divide",
    "log",
    "power",
    "remainder",
    "sin",
    "tanh",
    "where",
]


def __getattr__(name: str) -> NoReturn:
    raise (AttributeError if name.startswith("_") else NotNative)(name)


def add(a: Number, b: Number) -> Value:
    x, y = promote(a, b)
    return x | y if x.dtype == BOOL else x + y


def multiply(a: Number, b: Number) -> Value:
    x, y = promote(a, b)
    if x.dtype != COMPLEX64:
        return x & y if x.dtype == BOOL else x * y
    return complex_of(real(x) * real(y) - imag(x) * imag(y), real(x) * imag(y) + imag(x) * real(y))


def logical_and(a: Value, b: Value) -> Value:
    return a.astype(BOOL) & b.astype(BOOL)


def logical_or(a: Value, b: Value) -> Value:
    return a.astype(BOOL) | b.astype(BOOL)


def minimum(a: Number, b: Number) -> Value:
    return _extreme(a, b, "min")


def maximum(a: Number, b: Number) -> Value:
    return _extreme(a, b, "max")


def clip(x: Value, low: Any, high: Any) -> Value:
    """A bound that cannot bind costs nothing."""
    limits = None if x.is_float else np.iinfo(x.dtype)
    lowest, highest = (limits.min, limits.max) if limits else (-math.inf, math.inf)
    if isinstance(low, Value) or low > lowest:
        x = maximum(x, low)
    if isinstance(high, Value) or high < highest:
        x = minimum(x, high)
    return x


def abs(x: Value) -> Value:
    if x.dtype != COMPLEX64:
        return x.__abs__()
    a, b = real(x).astype(FLOAT64), imag(x).astype(FLOAT64)
    is_infinite = (abs(a) == math.inf) | (abs(b) == math.inf)  # even beside a NaN
    return where(is_infinite, math.inf, sqrt(a * a + b * b)).astype(FLOAT32)


def sign(x: Value) -> Value:
    return where(x != x, x, (x > 0).astype(x.dtype) - (x < 0).astype(x.dtype))


def real(x: Value) -> Value:
    return x.astype(FLOAT32) if x.dtype == COMPLEX64 else x


def imag(x: Value) -> Value:
    return x.view(FLOAT32)[1::2] if x.dtype == COMPLEX64 else x.constant(0)


def sqrt(x: Value) -> Value:
    return square_root(_expect_floats(x))


def floor(x: Value) -> Value:
    return whole(_expect_floats(x), "floor")


def ceil(x: Value) -> Value:
    return whole(_expect_floats(x), "ceil")


def trunc(x: Value) -> Value:
    return whole(_expect_floats(x), "trunc")


def rint(x: Value) -> Value:
    return whole(_expect_floats(x), "rint")


def copysign(magnitude: Number, signed: Number) -> Value:
    first, second = promote(magnitude, signed)
    return _expect_floats(first).intrinsic("copysign", second)


def polyval(coefficients: Array, x: Value) -> Value:
    return polynomial(_expect_floats(x), coefficients[::-1].tolist())


def isnan(x: Value) -> Value:
    return x != x


def _expect_floats(x: Value) -> Value:
    if not x.is_float or x.dtype.itemsize < 4:
        raise NotNative(x.dtype)
    return x


def _extreme(left: Number, right: Number, which: str) -> Value:
    if not isinstance(left, Value):
        left, right = right, left
    a, b = promote(left, right)
    if is_opaque(a.dtype):
        raise NotNative(which, a.dtype)
    if a.dtype == BOOL:
        return a & b if which == "min" else a | b
    if not a.is_float:
        return a.intrinsic(("s" if a.dtype.kind == "i" else "u") + which, b)
    # A comparison with NaN is false, so this keeps a NaN in `a`. It is one instruction.
    result = where(b < a if which == "min" else b > a, b, a)
    return where(isnan(b), b, result) if isinstance(right, Value) or right != right else result
