"""Take the scale, shift and activation that follow a normalisation into it."""

import math

import numpy as np

from interp.ir import Operation, Shape, Tensor
from interp.passes.matching import Match, rule
from interp.passes.rules.common import (
    NORMALIZATIONS,
    RESHAPES,
    activation_of,
    extent,
    is_expressible,
    merged_size,
    option,
    padded_to,
    reshape,
    values,
    varies_only_along,
)
from interp.passes.stages import runs_in


@runs_in("normalization", "batch_norm")
@rule(
    f"""
    norm = {NORMALIZATIONS}(x, ...)
    normalized = {RESHAPES}?(norm, ...)
    y = MUL|ADD(normalized, k, activation=%activation)
    """,
    dtype="float32",
    priority=5,
)
def fold_into_normalization(m: Match) -> Tensor | None:
    """A MUL becomes gamma, or merges with it, and an ADD becomes beta. Nothing follows a beta."""
    norm, is_scale = m.producer(m.norm), m.root.kind == "MUL"
    gamma_position = 3 if norm.kind == "BATCH_NORM" else 1
    *leading, gamma, beta = [*norm.inputs, None, None, None, None][: gamma_position + 2]
    if beta or activation_of(norm) != "NONE" or m.y.shape_signature != m.normalized.shape_signature:
        return None
    if is_scale and gamma and not (gamma.is_constant and m.k.is_constant and gamma.rank <= 1):
        return None
    parameter = _as_parameter(m, norm)
    if parameter is None:
        return None
    if is_scale:
        gamma = m.op("MUL", parameter, gamma) if gamma else parameter
    y = m.rebuild(m.norm, *leading, gamma, None if is_scale else parameter)
    return reshape(m, y if m.activation == "NONE" else m.op(m.activation, y), m.y.shape_signature)


@runs_in("normalization")
@rule("y = RELU|RELU6|RELU_N1_TO_1|TANH(INSTANCE_NORM(x, gamma?, beta?, epsilon=%epsilon))")
def fuse_normalization_activation(m: Match) -> Tensor:
    return m.op("INSTANCE_NORM", m.x, m.gamma, m.beta, epsilon=m.epsilon, activation=m.root.kind)


@runs_in("normalization")
@rule(
    f"""
    normalized = {RESHAPES}?(LAYER_NORM(x, epsilon=%epsilon, axis=%axis), ...)
    y = MUL|ADD(normalized, k: const, activation=*)
    """,
    dtype="float32",
)
def recover_channels_first_norm(m: Match) -> Tensor | None:
    """With the channels first, instance and group norms look like a layer norm until scaled."""
    signature = m.normalized.shape_signature
    if len(signature) < 2 or m.k.size < 2 or not varies_only_along(1, m.k, m.normalized):
        return None
    rows = extent(m.x.shape_signature[: m.axis])
    groups, remainder = divmod(rows, extent(signature[:1]) or 1)
    if remainder or not groups or signature[1] % groups:
        return None
    per_instance = groups == signature[1] and len(signature) > 2
    view = (*signature[:2], merged_size(signature[2:])) if per_instance else signature
    if not (view == signature == m.x.shape_signature or is_expressible(signature)):
        return None
    x = reshape(m, m.x, view)
    if per_instance:
        y = m.op("INSTANCE_NORM", x, epsilon=m.epsilon)
    else:
        y = m.op("GROUP_NORM", x, epsilon=m.epsilon, groups=groups, axis=1)
    return m.rebuild(m.y, reshape(m, y, signature), m.k)


@runs_in("normalization")
@rule(
    f"""
    reshaped = {RESHAPES}(x, ...)
    y = INSTANCE_NORM|GROUP_NORM|LAYER_NORM|RMS_NORM(reshaped, gamma?, beta?, ...)
    """,
    dtype="float32",
)
def normalize_before_reshape(m: Match) -> Tensor | None:
    """A reshape that keeps the statistics' elements together moves on, to meet its inverse."""
    before, after = m.x.shape_signature, m.reshaped.shape_signature
    if _channel_axes(m.root) != (len(after) - 1,) or before[-1:] != after[-1:]:
        return None
    if not is_expressible(after) or any(each and each.rank > 1 for each in (m.gamma, m.beta)):
        return None
    if m.root.kind in ("INSTANCE_NORM", "GROUP_NORM"):
        ranks = (4,) if m.root.kind == "INSTANCE_NORM" else range(2, len(before) + 1)
        if len(before) not in ranks or before[0] != after[0]:
            return None
    axis = {"axis": -1} if "axis" in m.root.options else {}
    return reshape(m, m.rebuild(m.y, m.x, m.gamma, m.beta, **axis), after)


def _channel_axes(norm: Operation) -> Shape:
    """The axes along which gamma and beta lie."""
    rank = norm.outputs[0].rank
    if norm.kind == "INSTANCE_NORM":
        return (3,) if rank == 4 else (1,)
    axis = rank - 1 if norm.kind == "RMS_NORM" else option(norm, "axis") % rank
    return tuple(range(axis, rank)) if norm.kind == "LAYER_NORM" else (axis,)


def _as_parameter(m: Match, norm: Operation) -> Tensor | None:
    """`k` as a gamma or a beta, if it differs only from channel to channel."""
    axes, signature = _channel_axes(norm), m.norm.shape_signature
    channels = signature[axes[0] : axes[-1] + 1]
    if min(channels) < 1 or not (m.normalized is m.norm or is_expressible(m.y.shape_signature)):
        return None
    if not m.k.is_constant:
        return m.k if _suits_as_it_is(m, norm, axes) else None
    span = _span_after_reshape(signature, axes, m.y.shape_signature)
    sizes = padded_to(m.y.rank, m.k.shape)
    if span is None or math.prod(sizes[span]) != m.k.size:
        return None
    spread = np.broadcast_to(values(m.k).reshape(sizes[span]), m.y.shape[span])
    return m.constant(spread.reshape(channels))


def _suits_as_it_is(m: Match, norm: Operation, axes: Shape) -> bool:
    """A computed parameter may also differ from sample to sample, as in style transfer."""
    if m.normalized is not m.norm or norm.kind == "BATCH_NORM" or m.k is m.norm:
        return False
    by_sample = norm.kind in ("INSTANCE_NORM", "GROUP_NORM")
    varying = {axis for axis, n in enumerate(padded_to(m.y.rank, m.k.shape_signature)) if n != 1}
    is_misread = m.k.rank == 1 and axes[-1] != m.y.rank - 1  # a vector counts as the channels
    if 0 in varying and m.k.shape_signature[0] != m.norm.shape_signature[0]:
        return False
    return varying <= {*axes, *[0] * by_sample} and not is_misread


def _span_after_reshape(before: Shape, axes: Shape, after: Shape) -> slice | None:
    """The axes of `after` that hold just what `axes` held in `before`."""
    outer, held = extent(before[: axes[0]]), extent(before[axes[0] : axes[-1] + 1])
    spans = (slice(i, j) for i in range(len(after)) for j in range(len(after), i, -1))
    fitting = (s for s in spans if (extent(after[: s.start]), extent(after[s])) == (outer, held))
    return next(fitting, None)
