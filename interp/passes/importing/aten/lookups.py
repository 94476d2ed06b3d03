"""Reads and writes at positions that come from data."""

import functools
from collections.abc import Sequence

from interp.errors import UnsupportedError
from interp.passes.importing.aten.movement import cut
from interp.passes.importing.blocks import indexing, movement
from interp.passes.importing.registry import converts
from interp.passes.importing.value import Size, Value, as_value, op


@converts("aten::embedding", widens="nothing")
def embedding(
    weight: Value,
    indices: Value,
    padding_idx: int = -1,
    scale_grad_by_freq: bool = False,
    sparse: bool = False,
) -> Value:
    """The options concern gradients only."""
    return op("GATHER", weight, indices)


@converts("aten::index_select", widens="nothing")
def index_select(x: Value, dim: int, index: Value) -> Value:
    return op("GATHER", x, movement.flatten(index), axis=x.axis(dim))


@converts("aten::gather", widens="nothing")
def gather(x: Value, dim: int, index: Value, sparse_grad: bool = False) -> Value:
    return indexing.take_along(x, index, dim)


@converts("aten::index", widens="nothing")
def index(x: Value, indices: Sequence[Value | None]) -> Value:
    """As in numpy: the indices' axes stay in place if they are adjacent, and else come first."""
    given = {axis: each for axis, each in enumerate(indices) if each is not None}
    if any(each.dtype.kind != "i" for each in given.values()):
        raise UnsupportedError("indexing with a mask is not supported")
    first, others = min(given), [axis for axis in range(x.rank) if axis not in given]
    y = indexing.take_points(x.transpose(*given, *others), list(given.values()))
    if max(given) - first >= len(given):
        return y
    picked = y.rank - len(others)
    return y.transpose(
        *range(picked, picked + first), *range(picked), *range(picked + first, y.rank)
    )


@converts("aten::index_put")
def index_put(
    x: Value, indices: Sequence[Value | None], values: Value, accumulate: bool = False
) -> Value:
    points = [each for each in indices if each is not None and each.dtype.kind == "i"]
    if len(points) < len(indices):
        raise UnsupportedError("only integer indices of the leading axes are supported")
    sizes = [*functools.reduce(Value.__add__, points).sizes, *x.sizes[len(points) :]]
    updates = movement.broadcast(values, sizes)
    return indexing.put_points(x, points, updates, "add" if accumulate else "none")


@converts("aten::slice_scatter", "aten::select_scatter")
def assign_slice(
    x: Value,
    src: Value,
    *,
    dim: int = 0,
    start: Size | None = None,
    end: Size | None = None,
    step: Size = 1,
    index: Size | None = None,
) -> Value:
    """What an assignment to a slice becomes."""
    if index is None:
        places, src = cut(movement.iota(x.sizes[dim]), 0, start, end, step), src.move_axis(dim, 0)
    else:
        places = as_value(index)
    return indexing.put_points(x.move_axis(dim, 0), [places], src, "none").move_axis(0, dim)


@converts("aten::nonzero")
def nonzero(x: Value) -> Value:
    return indexing.nonzero(x)
