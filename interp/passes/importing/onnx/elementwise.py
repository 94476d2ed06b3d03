"""Arithmetic, comparisons, activations and casts."""

import functools
import math
from typing import Literal

import numpy as np

from interp.errors import UnsupportedError
from interp.ir import DType, Operation
from interp.passes.importing.blocks import formulas
from interp.passes.importing.blocks.choices import clip, where
from interp.passes.importing.blocks.movement import full
from interp.passes.importing.registry import converts, converts_arithmetic, converts_pattern
from interp.passes.importing.value import Value, binary, op

_BINARY = {
    "Add": "ADD",
    "Sum": "ADD",
    "Sub": "SUB",
    "Mul": "MUL",
    "Max": "MAXIMUM",
    "Min": "MINIMUM",
    "And": "LOGICAL_AND",
    "Or": "LOGICAL_OR",
    "Xor": "NOT_EQUAL",
    "Equal": "EQUAL",
    "Less": "LESS",
    "LessOrEqual": "LESS_EQUAL",
    "Greater": "GREATER",
    "GreaterOrEqual": "GREATER_EQUAL",
    "BitwiseXor": "BITWISE_XOR",
}

for _name, _formula in formulas.ELEMENTARY.items():
    _spelling = "HardSwish" if _name == "hardswish" else _name.capitalize()
    converts_arithmetic(f"onnx::{_spelling}")(_formula)
converts("onnx::Softplus")(formulas.softplus)
converts("onnx::HardSigmoid")(formulas.hard_sigmoid)
converts("onnx::Gelu")(formulas.gelu)
converts("onnx::IsNaN")(formulas.is_nan)
converts("onnx::Elu")(formulas.elu)
converts_arithmetic("onnx::Pow")(formulas.power)
converts("onnx::Where")(where)
converts("onnx::Not")(Value.__invert__)


@converts_arithmetic(*(f"onnx::{name}" for name in _BINARY))
def combine(*operands: Value, node: Operation) -> Value:
    kind = _BINARY[node.kind.removeprefix("onnx::")]
    return functools.reduce(functools.partial(binary, kind), operands)


@converts("onnx::Mean")
def mean(*operands: Value) -> Value:
    return functools.reduce(Value.__add__, operands) / len(operands)


@converts_arithmetic("onnx::Div")
def divide(a: Value, b: Value) -> Value:
    return a / b if a.dtype.kind == "f" else formulas.divide_toward_zero(a, b)


@converts_arithmetic("onnx::Mod")
def modulo(a: Value, b: Value, *, fmod: Literal[0, 1]) -> Value:
    return formulas.remainder_toward_zero(a, b) if fmod else a % b


@converts_arithmetic("onnx::Clip")
def clamp(x: Value, min: Value | float | None = None, max: Value | float | None = None) -> Value:
    """The bounds are attributes before opset 11."""
    return clip(x, min, max)


@converts_pattern(
    """
    erf = onnx::Erf(onnx::Div(x, 1.4142135) | onnx::Mul(x, 0.70710678))
    gate = onnx::Add(erf, 1)
    y = onnx::Mul(onnx::Mul(x, gate), 0.5) | onnx::Mul(onnx::Mul(x, 0.5), gate)
      | onnx::Mul(x, onnx::Mul(gate, 0.5))
    """
)
def gelu_from_erf(x: Value) -> Value:
    return formulas.gelu(x)


@converts("onnx::LeakyRelu")
def leaky_relu(x: Value, *, alpha: float) -> Value:
    return op("LEAKY_RELU", x, alpha=alpha)


@converts("onnx::PRelu")
def parametric_relu(x: Value, slope: Value) -> Value:
    return op("PRELU", x, slope)


@converts("onnx::Selu")
def selu(x: Value, *, alpha: float, gamma: float) -> Value:
    return formulas.elu(x, alpha, gamma)


@converts("onnx::Celu")
def celu(x: Value, *, alpha: float) -> Value:
    return where(x > 0, x, alpha * formulas.expm1(x / alpha))


@converts("onnx::Softsign")
def softsign(x: Value) -> Value:
    return x / (1 + abs(x))


@converts("onnx::Shrink")
def shrink(x: Value, *, bias: float, lambd: float) -> Value:
    return where(x < -lambd, x + bias, where(x > lambd, x - bias, 0))


@converts("onnx::ThresholdedRelu")
def thresholded_relu(x: Value, *, alpha: float) -> Value:
    return where(x > alpha, x, 0)


@converts("onnx::IsInf")
def is_infinite(x: Value, *, detect_negative: int, detect_positive: int) -> Value:
    """Nothing equals NaN."""
    lowest = -math.inf if detect_negative else math.nan
    return x.equals(lowest) | x.equals(math.inf if detect_positive else math.nan)


@converts("onnx::Cast", widens="nothing")
def cast(x: Value, *, to: DType, saturate: int = 1, round_mode: str = "up") -> Value:
    """The last two attributes concern 8-bit floats only."""
    return x.cast(to)


@converts("onnx::CastLike", widens="nothing")
def cast_like(x: Value, like: Value, *, saturate: int = 1, round_mode: str = "up") -> Value:
    return x.cast(like.dtype)


@converts("onnx::Identity", widens="nothing")
def identity(x: Value) -> Value:
    return x


@converts("onnx::Dropout", widens="nothing")
def dropout(
    x: Value,
    ratio: Value | float | None = None,
    training: Value | None = None,
    *,
    seed: int = 0,
    node: Operation,
) -> list[Value]:
    if training is not None and training.data("training mode").any():
        raise UnsupportedError("training mode is not supported")
    return [x, full(x.sizes, 1, np.bool if node.version >= 10 else x.dtype)]
