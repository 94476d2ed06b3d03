"""Activation functions of floats."""

import math

import numpy as np

from cker.types import Namespace, Operand

# A minimax fit of the normal distribution's tail, with a relative error below 1e-6 up to 14:
# P(Z > x) = t * polynomial(t) * exp(-x * x / 2), where t = 1 / (1 + _TAIL_WARP * x).
_TAIL_WARP = 0.36
_TAIL_POLYNOMIAL = (
    0.0470610388, -0.179781026, 0.180976364, 0.0265338358, 0.139724961, 0.141771407, 0.14371312,
)  # fmt: skip
# erf(x) / x as a series in x * x, highest power first. It serves below _ERF_SERIES_LIMIT.
_ERF_SERIES = tuple(
    (-1) ** n * 2 / (math.sqrt(math.pi) * math.factorial(n) * (2 * n + 1)) for n in range(5, -1, -1)
)
_ERF_SERIES_LIMIT = 0.5


def logistic(x: Operand, *, xp: Namespace = np) -> Operand:
    return 1 / (1 + xp.exp(-x))


def swish(x: Operand, *, beta: float, xp: Namespace = np) -> Operand:
    return x * logistic(x if beta == 1 else beta * x, xp=xp)


def elu(x: Operand, *, xp: Namespace = np) -> Operand:
    return xp.where(x < 0, xp.expm1(x), x)


def selu(x: Operand, *, xp: Namespace = np) -> Operand:
    return 1.0507009873554805 * xp.where(x < 0, 1.6732632423543772 * xp.expm1(x), x)


def softplus(x: Operand, *, xp: Namespace = np) -> Operand:
    return xp.maximum(x, 0) + xp.log1p(xp.exp(-xp.abs(x)))


def softsign(x: Operand, *, xp: Namespace = np) -> Operand:
    return x / (1 + xp.abs(x))


def leaky_relu(x: Operand, *, alpha: float, xp: Namespace = np) -> Operand:
    return prelu(x, alpha, xp=xp)


def prelu(x: Operand, alpha: Operand, *, xp: Namespace = np) -> Operand:
    return xp.where(x >= 0, x, x * alpha)


def hard_swish(x: Operand, *, xp: Namespace = np) -> Operand:
    return x * (xp.clip(x + 3, 0, 6) * (1 / 6))


def gelu(x: Operand, *, xp: Namespace = np) -> Operand:
    tail = _normal_tail(xp.abs(x), xp)
    return x * xp.where(x < 0, tail, 1 - tail)


def gelu_tanh(x: Operand, *, xp: Namespace = np) -> Operand:
    # (1 + tanh(u)) / 2 is logistic(2 * u), which does not cancel for negative u.
    gain = 2 * math.sqrt(2 / math.pi)
    return x / (1 + xp.exp(x * (-gain - gain * 0.044715 * (x * x))))


def erf(x: Operand, *, xp: Namespace = np) -> Operand:
    far = xp.copysign(1 - 2 * _normal_tail(xp.abs(x) * math.sqrt(2), xp), x)
    return xp.where(xp.abs(x) < _ERF_SERIES_LIMIT, x * _polynomial(x * x, _ERF_SERIES, xp), far)


def _normal_tail(x: Operand, xp: Namespace) -> Operand:
    t = 1 / (1 + _TAIL_WARP * x)
    return t * _polynomial(t, _TAIL_POLYNOMIAL, xp) * xp.exp(x * x * -0.5)


def _polynomial(x: Operand, coefficients: tuple[float, ...], xp: Namespace) -> Operand:
    return xp.polyval(np.array(coefficients, x.dtype), x)
