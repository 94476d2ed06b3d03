"""Recover activations from the arithmetic that spells them, and fuse them into their layers."""

import math

from interp.ir import Tensor
from interp.ops.activation import ACTIVATION_BOUNDS
from interp.passes.matching import Match, rule
from interp.passes.stages import runs_in

_CLAMPS = {bounds: kind for kind, bounds in ACTIVATION_BOUNDS.items() if kind != "NONE"}


def _keeps_shape(m: Match) -> bool:
    """A constant of one element may still add axes."""
    return bool(m.x.rank == m.y.rank)


@runs_in("activations")
@rule(
    """
    inputs x
    shifted = ADD(x, 3)
    positive = RELU(shifted) | MAXIMUM(shifted, 0) | ADD(x, 3, activation=RELU)
    gate = RELU6(shifted) | ADD(x, 3, activation=RELU6) | MINIMUM(positive, 6)
    y = DIV(MUL(x, gate), 6) | MUL(MUL(x, gate), 0.16666667)
      | MUL(x, DIV(gate, 6) | MUL(gate, 0.16666667))
      | MUL(gate, DIV(x, 6) | MUL(x, 0.16666667))
    """,
    guard=_keeps_shape,
    dtype="float32",
)
def recover_hard_swish(m: Match) -> Tensor:
    return m.op("HARD_SWISH", m.x)


@runs_in("activations")
@rule(
    """
    square = SQUARE(x) | MUL(x, x) | POW(x, 2)
    cubic = MUL(POW(x, 3) | MUL(square, x), 0.044715) | MUL(MUL(x, 0.044715), square)
    argument = MUL(ADD(x, cubic), 0.79788456)
      | MUL(MUL(x, 0.79788456), ADD(MUL(MUL(x, 0.044715), x) | MUL(square, 0.044715), 1))
    gate = ADD(TANH(argument), 1)
    y = MUL(MUL(x, 0.5), gate) | MUL(x, MUL(gate, 0.5)) | MUL(MUL(x, gate), 0.5)
    """,
    guard=_keeps_shape,
    dtype="float32",
)
def recover_gelu(m: Match) -> Tensor:
    return m.op("GELU", m.x, approximate=True)


@runs_in("activations")
@rule(
    """
    argument = MUL?(x, %beta)
    y = MUL(x, LOGISTIC(argument)) | DIV(x, ADD(EXP(NEG(argument)), 1))
    """,
    guard=_keeps_shape,
    dtype="float32",
)
def recover_swish(m: Match) -> Tensor | None:
    beta = 1.0 if m.beta is None else m.beta
    return m.op("SWISH", m.x, beta=beta) if math.isfinite(beta) else None


@runs_in("activations")
@rule("y = PRELU(x, %alpha) | MAXIMUM(x, MUL(x, %alpha))", guard=_keeps_shape, dtype="float32")
def recover_leaky_relu(m: Match) -> Tensor | None:
    is_slope = math.isfinite(m.alpha) if m.root.kind == "PRELU" else 0 < m.alpha <= 1
    return m.op("LEAKY_RELU", m.x, alpha=m.alpha) if is_slope else None


@runs_in("activations")
@rule(
    """
    y = MINIMUM(MAXIMUM(x, %low), %high) | MAXIMUM(MINIMUM(x, %high), %low)
      | MINIMUM(RELU(x), %high) | MAXIMUM(x, %low)
    """,
    guard=_keeps_shape,
    dtype="float32",
)
def recover_relu(m: Match) -> Tensor | None:
    kind = _CLAMPS.get((m.low or 0.0, math.inf if m.high is None else m.high))
    return m.op(kind, m.x) if kind else None


@runs_in("fuse", "fold_shifts")
@rule(
    """
    layer = CONV_2D|DEPTHWISE_CONV_2D|FULLY_CONNECTED|ADD|SUB|MUL|DIV(activation=NONE, ...)
      | TRANSPOSE_CONV(shape: const, activation=NONE, ...)
    y = RELU|RELU6|RELU_N1_TO_1(layer)
    """,
    dtype="float32",
)
def fuse_activation(m: Match) -> Tensor:
    return m.rebuild(m.layer, activation=m.root.kind)
