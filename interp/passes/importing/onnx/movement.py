"""Shapes, slices, joins and pads."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from interp.ir import DType, Operation
from interp.passes.importing.blocks import indexing, movement
from interp.passes.importing.blocks.choices import maximum, where
from interp.passes.importing.blocks.movement import PadMode, reshape
from interp.passes.importing.blocks.sizes import (
    LARGEST,
    as_size,
    by_axis,
    ceil_divide,
    entries,
    is_known,
    is_packed,
    known,
    product,
    vector,
)
from interp.passes.importing.registry import converts, converts_arithmetic
from interp.passes.importing.value import Size, Value, as_value, op

type Sizes = Value | Sequence[int]
"""An input in later opsets, and an attribute in earlier ones."""


@converts_arithmetic("onnx::Range")
def arange(*bounds: Value, stash_type: Literal[1] = 1) -> Value:
    return movement.arange(*(reshape(bound, []) for bound in bounds))


@converts("onnx::Shape", widens="nothing")
def shape(x: Value, *, start: int = 0, end: int | None = None) -> Value:
    return vector(x.sizes[start:end]).cast(np.int64)


@converts("onnx::Size", widens="nothing")
def size(x: Value) -> Value:
    return as_value(product(x.sizes), np.int64)


@converts("onnx::ConstantOfShape", widens="nothing")
def constant_of_shape(sizes: Value, *, value: Value | None = None) -> Value:
    fill = as_value(0.0) if value is None else value
    return movement.full(entries(sizes), fill, fill.dtype)


@converts("onnx::EyeLike", widens="nothing")
def eye_like(x: Value, *, k: int, dtype: DType | None = None) -> Value:
    rows, columns = indexing.grid(x.sizes, 2)
    return (columns - rows).equals(k).cast(dtype or x.dtype)


@converts("onnx::Reshape", widens="nothing")
def reshape_to(x: Value, sizes: Value, *, allowzero: int = 0) -> Value:
    def resolved(n: Size, own: Size) -> Size:
        if isinstance(n, int):
            return n or own
        is_extent = n.kind == "STRIDED_SLICE" and n.operands[0].kind == "SHAPE"
        return n if is_extent else where(n.equals(0), own, n)

    wanted = entries(sizes)
    copied = [] if allowzero else list(map(resolved, wanted, x.sizes))
    return reshape(x, [*copied, *wanted[len(copied) :]])


@converts("onnx::Flatten", widens="nothing")
def flatten(x: Value, *, axis: int) -> Value:
    return reshape(x, [product(x.sizes[:axis]), product(x.sizes[axis:])])


@converts("onnx::Squeeze", widens="nothing")
def squeeze(x: Value, axes: Sizes | None = None) -> Value:
    if axes is None:
        return x.squeeze(*(axis for axis in range(x.rank) if x.extent(axis) == 1))
    given = entries(axes)
    if is_known(*given):
        return x.squeeze(*known(given))
    kept = vector(by_axis(given, [0] * len(given), [1] * x.rank))
    sizes = op("GATHER", vector(x.sizes), indexing.nonzero(kept))
    return op("RESHAPE", x, reshape(sizes, [x.rank - len(given)]))


@converts("onnx::Unsqueeze", widens="nothing")
def unsqueeze(x: Value, axes: Sizes) -> Value:
    given = entries(axes)
    rank = x.rank + len(given)
    if is_known(*given):
        for axis in sorted(range(rank)[axis] for axis in known(given)):
            x = x.unsqueeze(axis)
        return x
    is_old = vector(by_axis(given, [0] * len(given), [1] * rank))
    return op("RESHAPE", x, op("GATHER", vector([1, *x.sizes]), op("CUMSUM", is_old, 0) * is_old))


@converts("onnx::Transpose", widens="nothing")
def transpose(x: Value, *, perm: Sequence[int] | None = None) -> Value:
    return x.transpose(*(perm or reversed(range(x.rank))))


@converts("onnx::Concat", widens="nothing")
def concatenate(*parts: Value, axis: int) -> Value:
    return movement.concatenate(parts, axis)


@converts("onnx::Split", widens="nothing")
def split(
    x: Value, split: Sizes | None = None, *, axis: int, num_outputs: int = 0, node: Operation
) -> list[Value]:
    count = num_outputs or len(node.outputs)
    equal = [ceil_divide(x.sizes[axis], count)] * len(node.outputs)
    return movement.split(x, axis, equal if split is None else entries(split))


@converts("onnx::Slice", widens="nothing")
def slice_axes(
    x: Value, starts: Sizes, ends: Sizes, axes: Sizes | None = None, steps: Sizes | None = None
) -> Value:
    first = entries(starts)
    named = range(len(first)) if axes is None else entries(axes)
    strides = by_axis(named, [1] * len(first) if steps is None else entries(steps), [1] * x.rank)
    if is_packed(x) and strides == [1] and is_known(*first, *entries(ends)):
        return vector(entries(x)[slice(*known([*first, *entries(ends)]))]).cast(x.dtype)
    # Going backwards from before the first element, Python takes nothing and ONNX takes that one.
    begins = zip(by_axis(named, first, [0] * x.rank), strides, x.sizes)
    first = [at if step == 1 or at in (0, -1) else maximum(at, -n) for at, step, n in begins]
    return movement.strided(x, first, by_axis(named, entries(ends), [LARGEST] * x.rank), strides)


@converts("onnx::Expand", widens="nothing")
def expand(x: Value, sizes: Value) -> Value:
    return movement.expand(x, entries(sizes))


@converts("onnx::Tile", widens="nothing")
def tile(x: Value, repeats: Value) -> Value:
    return movement.tile(x, entries(repeats))


@converts("onnx::Pad")
def pad(
    x: Value,
    pads: Sizes,
    value: Value | float | None = None,
    axes: Value | None = None,
    *,
    mode: PadMode,
) -> Value:
    amounts, named = entries(pads), range(x.rank) if axes is None else entries(axes)
    halves = amounts[: len(named)], amounts[len(named) :]
    before, after = (by_axis(named, half, [0] * x.rank) for half in halves)
    return movement.pad(x, list(zip(before, after)), mode, 0 if value is None else value)


@converts("onnx::DepthToSpace")
def depth_to_space(x: Value, *, blocksize: int, mode: Literal["DCR", "CRD"] = "DCR") -> Value:
    return movement.depth_to_space(x, blocksize, mode == "CRD")


@converts("onnx::SpaceToDepth")
def space_to_depth(x: Value, *, blocksize: int, mode: Literal["DCR", "CRD"] = "DCR") -> Value:
    return movement.space_to_depth(x, blocksize, mode == "CRD")


@converts("onnx::Trilu")
def triangle(x: Value, k: Value | None = None, *, upper: int) -> Value:
    return movement.triangle(x, 0 if k is None else as_size(k), bool(upper))


@converts("onnx::ReverseSequence")
def reverse_sequence(x: Value, lengths: Value, *, batch_axis: int, time_axis: int) -> Value:
    return op("REVERSE_SEQUENCE", x, lengths, seq_dim=time_axis, batch_dim=batch_axis)
