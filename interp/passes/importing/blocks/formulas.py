"""Elementwise functions that TFLite has no operator for, written with those that it has."""

import math
from collections.abc import Callable
from typing import Literal

from interp.passes.importing.blocks.choices import clip, maximum, where
from interp.passes.importing.blocks.movement import full
from interp.passes.importing.value import Value, op

# Beyond this, adding 1 to a float32 changes nothing.
_HUGE = 2.0**24


def unary(kind: str) -> Callable[[Value], Value]:
    return lambda x: op(kind, x)


exp, log, sqrt, tanh, sigmoid = map(unary, ("EXP", "LOG", "SQRT", "TANH", "LOGISTIC"))
floor, ceil = unary("FLOOR"), unary("CEIL")


def relu(x: Value) -> Value:
    return op("RELU", x) if x.dtype.kind == "f" else maximum(x, 0)


def sign(x: Value) -> Value:
    return op("SIGN", x) if x.dtype.kind == "f" else clip(x, -1, 1)


def expm1(x: Value) -> Value:
    return tanh(x * 0.5) * (exp(x) + 1)


def log1p(x: Value) -> Value:
    """The quotient makes up for the rounding of the sum."""
    total = x + 1
    corrected = where(x > _HUGE, log(total), log(total) * (x / (total - 1)))
    return where(total.equals(1), x, corrected)


def cosh(x: Value) -> Value:
    return (exp(x) + exp(-x)) * 0.5


def asinh(x: Value) -> Value:
    size, square = abs(x), x * x
    moderate = log1p(size + square / (1 + sqrt(1 + square)))
    return sign(x) * where(size > _HUGE, log(size) + math.log(2), moderate)


def erf(x: Value) -> Value:
    """GELU holds it. Near 0 that would cancel, so the series takes over."""
    stretched = clip(x, -4, 4) * math.sqrt(2)
    series = x * (1 - x * x * (1 / 3 - x * x * 0.1)) * (2 / math.sqrt(math.pi))
    return where(abs(x) < 0.1, series, 2 * op("GELU", stretched) / stretched - 1)


def softplus(x: Value) -> Value:
    return maximum(x, 0) + log1p(exp(-abs(x)))


def elu(x: Value, alpha: float = 1.0, scale: float = 1.0, input_scale: float = 1.0) -> Value:
    y = op("ELU", x if input_scale == 1 else x * input_scale)
    return y if alpha == scale == input_scale == 1 else where(x > 0, x, y * alpha) * scale


def hard_sigmoid(x: Value, alpha: float, beta: float) -> Value:
    return clip(x * alpha + beta, 0, 1)


def gelu(x: Value, approximate: Literal["none", "tanh"] = "none") -> Value:
    return op("GELU", x, approximate=approximate == "tanh")


def is_nan(x: Value) -> Value:
    return x.differs(x)


def is_infinite(x: Value) -> Value:
    return abs(x).equals(math.inf)


ELEMENTARY: dict[str, Callable[[Value], Value]] = {
    **{kind.lower(): unary(kind) for kind in ("ABS", "CEIL", "COS", "EXP", "FLOOR", "LOG", "NEG")},
    **{kind.lower(): unary(kind) for kind in ("ROUND", "SIN", "SQRT", "TANH")},
    **{each.__name__: each for each in (relu, sign, expm1, log1p, cosh, asinh, erf)},
    "sigmoid": sigmoid,
    "reciprocal": lambda x: 1 / x,
    "tan": lambda x: op("SIN", x) / op("COS", x),
    "atan": lambda x: op("ATAN2", x, full(x.sizes, 1, x.dtype)),
    "asin": lambda x: op("ATAN2", x, sqrt((1 - x) * (1 + x))),
    "acos": lambda x: op("ATAN2", sqrt((1 - x) * (1 + x)), x),
    "sinh": lambda x: tanh(x) * cosh(x),
    "acosh": lambda x: log1p(x - 1 + sqrt(x - 1) * sqrt(x + 1)),
    "atanh": lambda x: (log1p(x) - log1p(-x)) * 0.5,
    "mish": lambda x: x * tanh(softplus(x)),
    "hardswish": unary("HARD_SWISH"),
}
"""By the name that both dialects use, in lower case."""


def divide_toward_zero(a: Value, b: Value) -> Value:
    if a.dtype.kind == "f":
        return sign(a / b) * floor(abs(a / b))
    return a // b + _rounds_down_past_zero(a, b).cast(a.dtype)


def remainder_toward_zero(a: Value, b: Value) -> Value:
    """C's fmod, whose result has the sign of a."""
    if a.dtype.kind == "f":
        return where(a < 0, -(abs(a) % abs(b)), abs(a) % abs(b))
    return where(_rounds_down_past_zero(a, b), a % b - b, a % b)


def power(base: Value, exponent: Value) -> Value:
    """In the base's type. POW has no int64, but sizes are often squared."""
    if base.dtype.kind == "f" or exponent.dtype.kind != "f":
        is_square = exponent.is_constant and exponent.rank == 0 and exponent.data() == 2
        return base * base if is_square else base ** exponent.cast(base.dtype)
    return (base.cast(exponent.dtype) ** exponent).cast(base.dtype)


def _rounds_down_past_zero(a: Value, b: Value) -> Value:
    return (a % b).differs(0) & (a < 0).differs(b < 0)
