"""Recover the normalisations from the small operators that converters spell them with.

A rule here makes the bare operation. `norm_parameters.py` then takes in its scale and shift.
"""

import math

import numpy as np

from interp.ir import Operation, Shape, Tensor
from interp.passes.matching import Match, rule
from interp.passes.rules.common import (
    RESHAPES,
    activation_of,
    axes_of,
    extent,
    is_expressible,
    merged_size,
    padded_to,
    per_channel,
    reshape,
)
from interp.passes.stages import runs_in

# LiteRT's L2_NORMALIZATION divides by the length or by this, whichever is greater.
_SHORTEST_LENGTH = 1e-6


def _with_reshapes(text: str) -> str:
    """In the text, `~` is an optional reshape: statistics come with or without their unit axes."""
    return text.replace("~", f"{RESHAPES}?")


@runs_in("normalization")
@rule(
    _with_reshapes("""
    mean = MEAN(x, axes: const, keep_dims=*)
    centred = SUB(x, ~(mean, ...))
    squares = SQUARED_DIFFERENCE(x, ~(mean, ...)) | SQUARE(centred) | MUL(centred, centred)
    raw_moment = ~(MEAN(SQUARE(x) | MUL(x, x), same_axes: const, keep_dims=*), ...)
    variance = MEAN(squares, same_axes: const, keep_dims=*)
      | RELU?(SUB(raw_moment, ~(SQUARE(mean) | MUL(mean, mean), ...)))
      | SUB(raw_moment, ~(SQUARE(mean) | MUL(mean, mean), ...), activation=RELU)
    floored = ~(ADD(~(variance, ...), %epsilon), ...)
    factor = MUL?(~(RSQRT(floored) | DIV(1, SQRT(floored)), ...), gamma)
    offset = MUL(~(mean, ...), ~(factor, ...))
    y = MUL(centred, ~(factor, ...), activation=*)
      | DIV(centred, ~(SQRT(floored), ...), activation=*)
      | ADD(MUL(x, ~(factor, ...)), ~(SUB(beta, offset) | NEG(offset), ...), activation=*)
      | SUB(MUL(x, ~(factor, ...)), ~(offset, ...), activation=*)
    """),
    dtype="float32",
)
def recover_normalization(m: Match) -> Tensor | None:
    axes = _checked_axes(m)
    y = _normalized(m, axes) if axes and 0 <= m.epsilon < math.inf else None
    return y and _finished(m, y)


@runs_in("normalization")
@rule(
    _with_reshapes("""
    power = MEAN|SUM(SQUARE(x) | MUL(x, x), axes: const, keep_dims=*)
    floored = ~(ADD(~(power, ...), %epsilon), ...)
    y = MUL(x, MUL?(~(RSQRT(floored), ...), gamma), activation=*)
      | DIV(x, ~(SQRT(floored), ...), activation=*)
    """),
    dtype="float32",
)
def recover_rms_norm(m: Match) -> Tensor | None:
    """With a SUM it is an L2 normalisation, which differs by the root of the count."""
    if _checked_axes(m) != (m.x.rank - 1,) or not 0 <= m.epsilon < math.inf:
        return None
    if m.producer(m.power).kind == "MEAN":
        return _finished(m, m.op("RMS_NORM", m.x, epsilon=m.epsilon))
    count = m.x.shape_signature[-1]
    if count < 1:
        return None
    return _finished(m, m.op("RMS_NORM", m.x, [count**-0.5], epsilon=m.epsilon / count))


@runs_in("normalization")
@rule(
    _with_reshapes(f"""
    total = ~(SUM(SQUARE(x) | MUL(x, x), axes: const, keep_dims=*), ...)
    y = MUL(x, ~(RSQRT(~(MAXIMUM(total, {_SHORTEST_LENGTH**2}), ...)), ...))
      | DIV(x, ~(MAXIMUM(~(SQRT(total), ...), {_SHORTEST_LENGTH}), ...))
    """),
    dtype="float32",
)
def recover_l2_normalization(m: Match) -> Tensor | None:
    is_last_axis = _checked_axes(m) == (m.x.rank - 1,)
    return m.op("L2_NORMALIZATION", m.x) if is_last_axis and m.x.rank <= 4 else None


@runs_in("batch_norm")
@rule("y = MUL(SUB(x, mean: const), scale: const)", dtype="float32")
def recover_batch_norm(m: Match) -> Tensor | None:
    """The variance and epsilon are already within the scale."""
    if m.mean.size < 2:
        return None
    axis = padded_to(m.x.rank, m.mean.shape).index(max(m.mean.shape))
    mean, scale = (per_channel(k, m.x, axis) for k in (m.mean, m.scale))
    if mean is None or scale is None:
        return None
    return m.op("BATCH_NORM", m.x, mean, np.ones_like(mean), scale, epsilon=0.0, axis=axis)


def _checked_axes(m: Match) -> Shape:
    """The axes longer than 1 that the statistics run over; none unless the shapes all agree.

    A match says nothing of shapes, and a statistic that has lost its unit axes would broadcast
    along the wrong ones.
    """
    signature = m.x.shape_signature
    if m.y.shape_signature != signature or not m.x.rank or not m.x.size:
        return ()
    axes = _long_axes(m.axes, signature)
    kept = tuple(1 if axis in axes else n for axis, n in enumerate(signature))
    statistics: set[Tensor] = set()
    for operation in sorted(m.operations, key=m.editor.positions.__getitem__):
        [output], operands = operation.outputs, _data_operands(operation)
        if operation.kind in ("MEAN", "SUM"):
            data, named = operation.operands
            fits = data.shape_signature == signature and _long_axes(named, signature) == axes
            statistics.add(output)
        elif statistics.issuperset(operands):
            fits = extent(output.shape_signature) == extent(kept)
            statistics.add(output)
        else:
            met = statistics.intersection(operands)
            aligned = all(padded_to(len(kept), each.shape_signature) == kept for each in met)
            fits = aligned and operation.kind not in RESHAPES.split("|")
        if not fits:
            return ()
    return axes


def _long_axes(named: Tensor, signature: Shape) -> Shape:
    return tuple(axis for axis in axes_of(named, len(signature)) if signature[axis] != 1)


def _data_operands(operation: Operation) -> list[Tensor]:
    if operation.kind in RESHAPES.split("|"):
        return operation.operands[:1]
    return [each for each in operation.operands if not (each.is_constant and each.size == 1)]


def _normalized(m: Match, axes: Shape) -> Tensor | None:
    """The operation whose statistics run over these axes, between reshapes if it needs them."""
    signature, first, last = m.x.shape_signature, axes[0], axes[-1]
    kept = [axis for axis, n in enumerate(signature) if n != 1 and axis not in axes]
    between = [axis for axis in kept if first < axis < last]
    is_image = m.x.rank == 4 and set(kept) <= {0, 3} and set(axes) <= {1, 2}
    if is_image and (3 in kept or axes_of(m.axes, 4) == (1, 2)):
        return m.op("INSTANCE_NORM", m.x, epsilon=m.epsilon)
    if all(axis < first for axis in kept):
        return m.op("LAYER_NORM", m.x, epsilon=m.epsilon, axis=first)
    if first == 0 and len(kept) == 1:
        return m.op("BATCH_NORM", m.x, epsilon=m.epsilon, axis=kept[0])
    # Anything else is seen as an image one pixel wide. Axes kept between reduced ones are groups.
    channels_start = between[0] if between else last + 1
    parts = signature[:first], signature[first:channels_start], (), signature[channels_start:]
    image = tuple(map(merged_size, parts))
    if image[3] < 0 or not (is_expressible(image) and is_expressible(signature)):
        return None
    if not between:
        y = m.op("INSTANCE_NORM", reshape(m, m.x, image), epsilon=m.epsilon)
    elif kept[-1] < min(axis for axis in axes if axis > channels_start):
        groups = math.prod(signature[axis] for axis in between)
        y = m.op("GROUP_NORM", reshape(m, m.x, image), epsilon=m.epsilon, groups=groups)
    else:
        return None
    return reshape(m, y, signature)


def _finished(m: Match, y: Tensor) -> Tensor:
    """Apply the scale, shift and activation that the match had among its own steps."""
    for kind, name in (("MUL", "gamma"), ("ADD", "beta")):
        operand = getattr(m, name, None)
        if operand and not (name == "beta" and operand.is_constant and not operand.data.any()):
            y = m.op(kind, y, operand)
    activation = activation_of(m.root)
    return y if activation == "NONE" else m.op(activation, y)
