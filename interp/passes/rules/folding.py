"""Fold what follows a convolution or a dense layer into its weights and bias."""

import numpy as np

from interp.ir import Array, Tensor
from interp.passes.matching import Match, rule
from interp.passes.rules.arithmetic import fits_float32, is_safe_shift
from interp.passes.rules.common import activation_of, per_channel, values
from interp.passes.stages import runs_in

_LAYER = """
    layer = CONV_2D|DEPTHWISE_CONV_2D(x, weights, bias?: const, activation=NONE, ...)
      | FULLY_CONNECTED(x, weights, bias?: const, activation=NONE, ...)
      | TRANSPOSE_CONV(shape: const, weights, x, bias?: const, activation=NONE, ...)
"""


@runs_in("fuse", "fold_shifts")
@rule(_LAYER + "y = ADD|SUB(layer, k: const, activation=*)", dtype="float32")
def fold_shift_into_layer(m: Match) -> Tensor | None:
    """A hybrid layer adds its bias in float too, so it may take one."""
    shift = per_channel(m.k, m.layer)
    if shift is None:
        return None
    return _rebuilt(m, m.weights, _bias(m) + (shift if m.root.kind == "ADD" else -shift))


@runs_in("fuse", "fold_scales")
@rule(_LAYER + "y = MUL|DIV(layer, k: const, activation=*)", dtype="float32")
def fold_scale_into_layer(m: Match) -> Tensor | None:
    """Scaling an output channel equals scaling its filter and bias."""
    k = per_channel(m.k, m.layer)
    if k is None or (m.root.kind == "DIV" and not k.all()):
        return None
    scale = k if m.root.kind == "MUL" else 1 / k
    return _scaled(m, scale, _bias(m) * scale)


@runs_in("fuse")
@rule(
    _LAYER + "y = BATCH_NORM(layer, mean: const, variance: const, gamma?: const, beta?: const,"
    " epsilon=%epsilon, axis=%axis, momentum=*)",
    dtype="float32",
)
def fold_batch_norm_into_layer(m: Match) -> Tensor | None:
    if m.axis % m.layer.rank != m.layer.rank - 1:
        return None
    mean, variance, gamma, beta = (
        values(tensor).reshape(-1).astype(np.float64) if tensor else np.array(default)
        for tensor, default in ((m.mean, 0), (m.variance, 1), (m.gamma, 1), (m.beta, 0))
    )
    with np.errstate(all="ignore"):
        scale = gamma / np.sqrt(variance + m.epsilon)
        return _scaled(m, scale, (_bias(m) - mean) * scale + beta)


def _bias(m: Match) -> Array:
    return values(m.bias).astype(np.float64) if m.bias else np.zeros(m.layer.shape[-1])


def _scaled(m: Match, scale: Array, bias: Array) -> Tensor | None:
    if not m.weights.is_constant or m.weights.dtype != np.float32 or not is_safe_shift(bias):
        return None
    weights = values(m.weights)
    channels = 3 if m.producer(m.layer).kind == "DEPTHWISE_CONV_2D" else 0
    others = tuple(axis for axis in range(weights.ndim) if axis != channels)
    largest = np.maximum(weights.max(others, initial=0), -weights.min(others, initial=0))
    if not fits_float32(largest * scale):
        return None
    # Each product is taken in float64 and rounded, without an array of them all in float64.
    scaled = np.multiply(weights, np.expand_dims(scale, others), out=np.empty_like(weights))
    return _rebuilt(m, m.constant(scaled), bias)


def _rebuilt(m: Match, weights: Tensor, bias: Array) -> Tensor | None:
    if not fits_float32(bias):
        return None
    activation = activation_of(m.root)
    inputs = (m.shape, weights, m.x) if m.shape else (m.x, weights)
    return m.rebuild(m.layer, *inputs, bias, activation=activation)
