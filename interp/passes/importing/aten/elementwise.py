"""Arithmetic, comparisons and activations, on tensors and on sizes."""

import functools
from collections.abc import Callable
from typing import Literal

import numpy as np

from interp.errors import UnsupportedError
from interp.ir import Operation
from interp.ir.foreign import UNTYPED
from interp.passes.importing.aten.promotion import Number, promoted, working_type
from interp.passes.importing.blocks import formulas
from interp.passes.importing.blocks.choices import clip, where
from interp.passes.importing.registry import converts
from interp.passes.importing.value import Value, as_value, binary, op

_BINARY = {
    "mul": "MUL",
    "floordiv": "FLOOR_DIV",
    "floor_divide": "FLOOR_DIV",
    "mod": "FLOOR_MOD",
    "remainder": "FLOOR_MOD",
    **dict.fromkeys(("maximum", "sym_max"), "MAXIMUM"),
    **dict.fromkeys(("minimum", "sym_min"), "MINIMUM"),
    "eq": "EQUAL",
    "ne": "NOT_EQUAL",
    "lt": "LESS",
    "le": "LESS_EQUAL",
    "gt": "GREATER",
    "ge": "GREATER_EQUAL",
}
_LOGICAL = {
    f"aten::{spelling}": kind
    for name, kind in (("and", "LOGICAL_AND"), ("or", "LOGICAL_OR"), ("xor", "NOT_EQUAL"))
    for spelling in (f"logical_{name}", f"bitwise_{name}", f"__{name}__")
}
_UNARY: dict[str, Callable[[Value], Value]] = {
    **formulas.ELEMENTARY,
    **{kind.lower(): formulas.unary(kind) for kind in ("RSQRT", "RELU6")},
    "silu": lambda x: x * formulas.sigmoid(x),
    "hardsigmoid": lambda x: formulas.hard_sigmoid(x, 1 / 6, 0.5),
    "selu": lambda x: formulas.elu(x, 1.6732632423543772, 1.0507009873554805),
    "square": lambda x: x * x,
}


@converts(*(f"aten::{name}" for name in _UNARY))
def unary(x: Value, *, node: Operation) -> Value:
    is_size = node.outputs[0].dtype == UNTYPED
    return _UNARY[node.kind.removeprefix("aten::")](x if is_size else x.cast(working_type(node)))


@converts(*(f"aten::{name}" for name in _BINARY))
def combine(a: Number, other: Number | None = None, *, b: float = 0, node: Operation) -> Value:
    """Python's operators on sizes call their operands a and b."""
    kind = _BINARY[node.kind.removeprefix("aten::")]
    return binary(kind, *promoted(a, b if other is None else other))


@converts("aten::add", "aten::sub", "aten::rsub")
def add(
    a: Number, other: Number | None = None, alpha: float = 1, *, b: float = 0, node: Operation
) -> Value:
    x, y = promoted(a, b if other is None else other)
    x, y = (y, x) if node.kind == "aten::rsub" else (x, y)
    y = y if alpha == 1 else y * alpha
    return x + y if node.kind == "aten::add" else x - y


@converts("aten::div")
def divide(
    x: Value, other: Number, rounding_mode: Literal["trunc", "floor"] | None = None
) -> Value:
    if rounding_mode is None:
        a, b, _ = promoted(x, other, 1.0)
        return a / b
    a, b = promoted(x, other)
    return a // b if rounding_mode == "floor" else formulas.divide_toward_zero(a, b)


@converts("aten::fmod")
def remainder_toward_zero(x: Value, other: Number) -> Value:
    return formulas.remainder_toward_zero(*promoted(x, other))


@converts("aten::pow")
def power(self: Number, exponent: Number) -> Value:
    return formulas.power(*promoted(self, exponent))


@converts(*_LOGICAL)
def logical(a: Value, other: Number, *, node: Operation) -> Value:
    return binary(_LOGICAL[node.kind], _truth(a, node), as_value(other, np.bool))


@converts("aten::logical_not", "aten::bitwise_not")
def negation(x: Value, *, node: Operation) -> Value:
    return ~_truth(x, node)


@converts("aten::where")
def choose(condition: Value, self: Number, other: Number) -> Value:
    return where(condition, *promoted(self, other))


@converts("aten::masked_fill")
def masked_fill(x: Value, mask: Value, value: Number) -> Value:
    return where(mask, as_value(value, x.dtype), x)


@converts("aten::clamp", "aten::clip", "aten::clamp_min", "aten::clamp_max")
def clamp(
    x: Value, min: Number | None = None, max: Number | None = None, *, node: Operation
) -> Value:
    cast = functools.partial(as_value, dtype=working_type(node))
    if node.kind == "aten::clamp_max" and max is None:
        min, max = None, min
    return clip(cast(x), *(None if bound is None else cast(bound) for bound in (min, max)))


@converts("aten::hardtanh")
def hard_tanh(x: Value, min_val: float = -1, max_val: float = 1) -> Value:
    return clip(x, min_val, max_val)


@converts("aten::leaky_relu")
def leaky_relu(x: Value, negative_slope: float = 0.01) -> Value:
    return op("LEAKY_RELU", x, alpha=float(negative_slope))


@converts("aten::prelu")
def parametric_relu(x: Value, weight: Value) -> Value:
    channels = min(1, x.rank - 1)
    return op("PRELU", x.move_axis(channels, -1), weight).move_axis(-1, channels)


@converts("aten::softplus")
def softplus(x: Value, beta: float = 1, threshold: float = 20) -> Value:
    return where(x * beta > threshold, x, formulas.softplus(x * beta) / beta)


converts("aten::elu")(formulas.elu)
converts("aten::gelu")(formulas.gelu)
converts("aten::isnan")(formulas.is_nan)
converts("aten::isinf")(formulas.is_infinite)


@converts("aten::dropout", "aten::feature_dropout", gives_view=True)
def dropout(x: Value, p: float, train: bool) -> Value:
    if train and p:
        raise UnsupportedError("training mode is not supported; call eval() on the module")
    return x


def _truth(x: Value, node: Operation) -> Value:
    if node.outputs[0].dtype != np.bool:
        raise UnsupportedError("only bool is supported")
    return x.cast(np.bool)
