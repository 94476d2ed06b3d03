"""Reshapes, slices, joins and pads, with sizes that may be dynamic."""

import itertools
from collections.abc import Sequence
from typing import Literal

import numpy as np
import numpy.typing as npt

from interp.passes.importing.blocks.choices import clip, maximum, where
from interp.passes.importing.blocks.sizes import LARGEST, is_known, known, product, vector
from interp.passes.importing.value import Operand, Size, Value, as_value, op

type Margins = Sequence[tuple[Size, Size]]
type PadMode = Literal["constant", "reflect", "edge", "wrap"]


def reshape(x: Value, sizes: Sequence[Size]) -> Value:
    signature = known(sizes)
    if signature.count(-1) <= 1 and 0 not in signature:
        return x if signature == x.signature else op("RESHAPE", x, signature)
    return op("RESHAPE", x, vector(sizes), signature=signature)


def flatten(x: Value, first: int = 0, last: int | None = None) -> Value:
    """Join the axes from `first` up to, but not including, `last`."""
    after = x.sizes[last:] if last is not None else []
    return reshape(x, [*x.sizes[:first], product(x.sizes[first:last]), *after])


def broadcast(x: Value, sizes: Sequence[Size]) -> Value:
    if list(sizes) == x.sizes:
        return x
    return op("BROADCAST_TO", x, vector(sizes), signature=known(sizes))


def expand(x: Value, sizes: Sequence[Size]) -> Value:
    """Broadcast both ways: a requested size of 1 leaves an axis as it is."""

    def joint(own: Size, wanted: Size) -> Size:
        if own == 1 or wanted == 1:
            return wanted if own == 1 else own
        if isinstance(wanted, int):
            return wanted
        return own if isinstance(own, int) else where(wanted.equals(1), own, wanted)

    pairs = itertools.zip_longest(x.sizes[::-1], sizes[::-1], fillvalue=1)
    return broadcast(x, [joint(own, wanted) for own, wanted in pairs][::-1])


def full(sizes: Sequence[Size], value: Operand, dtype: npt.DTypeLike) -> Value:
    scalar = reshape(as_value(value, dtype), [])
    return op("FILL", vector(sizes), scalar, dtype=dtype, signature=known(sizes))


def iota(count: Size) -> Value:
    return op("RANGE", 0, count, 1)


def along(vector: Value, axis: int, rank: int) -> Value:
    """The vector in the shape that broadcasts along one axis."""
    return reshape(vector, [vector.sizes[0], *[1] * (rank - 1 - axis % rank)])


def arange(start: Value, limit: Value, delta: Value) -> Value:
    span = limit - start
    count = op("CEIL", span / delta) if start.dtype.kind == "f" else -(-span // delta)
    return start + iota(maximum(count.cast(np.int32), 0)).cast(start.dtype) * delta


def strided(
    x: Value, starts: Sequence[Size], stops: Sequence[Size], steps: Sequence[Size]
) -> Value:
    """A Python slice on every axis."""
    whole = [bounds == (0, LARGEST, 1) for bounds in zip(starts, stops, steps)]
    if all(whole):
        return x
    signature = tuple(n if is_whole else -1 for n, is_whole in zip(x.signature, whole))
    end_mask = sum(1 << axis for axis, is_whole in enumerate(whole) if is_whole)
    bounds = map(vector, (starts, stops, steps))
    return op("STRIDED_SLICE", x, *bounds, end_mask=end_mask, signature=signature)


def cut(x: Value, axis: int, start: Size = 0, stop: Size = LARGEST, step: Size = 1) -> Value:
    """A Python slice on one axis."""
    bounds: list[list[Size]] = [[default] * x.rank for default in (0, LARGEST, 1)]
    for each, bound in zip(bounds, (start, stop, step)):
        each[x.axis(axis)] = bound
    return strided(x, *bounds)


def split(x: Value, axis: int, lengths: Sequence[Size]) -> list[Value]:
    edges = list(itertools.accumulate(lengths, initial=0))
    return [cut(x, axis, start, stop) for start, stop in itertools.pairwise(edges)]


def concatenate(parts: Sequence[Value], axis: int) -> Value:
    if len(parts) == 1:
        return parts[0]
    return op("CONCATENATION", *parts, axis=parts[0].axis(axis))


def stack(parts: Sequence[Value], axis: int = 0) -> Value:
    return op("PACK", *parts, axis=axis % (parts[0].rank + 1), values_count=len(parts))


def flip(x: Value, axis: int) -> Value:
    return op("REVERSE_V2", x, [x.axis(axis)])


def tile(x: Value, counts: Sequence[Size]) -> Value:
    return op("TILE", x, vector(counts))


def pad(x: Value, margins: Margins, mode: PadMode = "constant", value: Operand = 0) -> Value:
    """A negative margin cuts elements off."""
    added = [(maximum(before, 0), maximum(after, 0)) for before, after in margins]
    if mode == "constant":  # the cut may reach into the other side's margin
        return _trimmed(extend(x, added, mode, value), margins)
    return extend(_trimmed(x, margins), added, mode)


def extend(x: Value, margins: Margins, mode: PadMode = "constant", value: Operand = 0) -> Value:
    """`pad`, for margins that are never negative."""
    if all(pair == (0, 0) for pair in margins):
        return x
    amounts = reshape(vector([n for pair in margins for n in pair]), [len(margins), 2])
    if mode == "constant":
        fill = reshape(as_value(value, x.dtype), [])
        is_zero = fill.is_constant and not fill.data()
        return op("PAD", x, amounts) if is_zero else op("PADV2", x, amounts, fill)
    if mode == "reflect" and all(map(_mirrors_once, x.sizes, margins)):
        return op("MIRROR_PAD", x, amounts, mode="REFLECT")
    for axis, (n, (before, after)) in enumerate(zip(x.sizes, margins, strict=True)):
        if (before, after) != (0, 0):
            x = op("GATHER", x, _folded(iota(before + n + after) - before, n, mode), axis=axis)
    return x


def depth_to_space(x: Value, block: int, channel_major: bool) -> Value:
    """Channel-major is PyTorch's order and ONNX's CRD. The other is TFLite's and ONNX's DCR."""
    x = x.move_axis(1, -1)
    if channel_major:
        x = _regrouped_channels(x, x.extent(-1) // block**2)
    return op("DEPTH_TO_SPACE", x, block_size=block).move_axis(-1, 1)


def space_to_depth(x: Value, block: int, channel_major: bool) -> Value:
    y = op("SPACE_TO_DEPTH", x.move_axis(1, -1), block_size=block)
    return (_regrouped_channels(y, block**2) if channel_major else y).move_axis(-1, 1)


def triangle(x: Value, diagonal: Size, upper: bool) -> Value:
    offsets = iota(x.sizes[-1]) - iota(x.sizes[-2]).unsqueeze(1)
    return where(offsets >= diagonal if upper else offsets <= diagonal, x, 0)


def _trimmed(x: Value, margins: Margins) -> Value:
    for axis, (before, after) in enumerate(margins):
        if not (isinstance(before, int) and isinstance(after, int) and min(before, after) >= 0):
            x = cut(x, axis, maximum(-before, 0), x.sizes[axis] - maximum(-after, 0))
    return x


def _regrouped_channels(x: Value, groups: int) -> Value:
    return reshape(reshape(x, [-1, groups, x.extent(-1) // groups]).transpose(0, 2, 1), x.sizes)


def _mirrors_once(n: Size, margin: tuple[Size, Size]) -> bool:
    """Assumed of a dynamic axis, since MIRROR_PAD checks it in each run."""
    return not isinstance(n, int) or (is_known(*margin) and max(known(margin)) < n)


def _folded(positions: Value, n: Size, mode: PadMode) -> Value:
    if mode == "reflect":
        return (n - 1) - abs(positions % maximum(2 * n - 2, 1) - (n - 1))
    return clip(positions, 0, n - 1) if mode == "edge" else positions % n
