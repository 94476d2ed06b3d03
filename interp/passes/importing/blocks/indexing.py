"""Reading and writing at positions that come from data. A negative position counts from the end."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from interp.passes.importing.blocks.choices import maximum, where
from interp.passes.importing.blocks.movement import along, cut, flatten, flip, iota, reshape
from interp.passes.importing.blocks.sizes import LARGEST, product
from interp.passes.importing.value import Size, Value, as_value, binary, multi_op, op

type Reduction = Literal["none", "add", "mul", "max", "min"]

_SEGMENTS = {"add": "SUM", "mul": "PROD", "max": "MAX", "min": "MIN"}
_COMBINERS = {"add": "ADD", "mul": "MUL", "max": "MAXIMUM", "min": "MINIMUM"}


def from_start(indices: Value, n: Size) -> Value:
    return where(indices < 0, indices + as_value(n, indices.dtype), indices)


def take(x: Value, indices: Value, axis: int) -> Value:
    axis = x.axis(axis)
    return op("GATHER", x, from_start(indices, x.sizes[axis]), axis=axis)


def take_along(x: Value, indices: Value, axis: int) -> Value:
    """The indices have x's rank, and may be shorter than x on any axis."""
    axis = x.axis(axis)
    for other, n in enumerate(indices.sizes):
        if other != axis and n != x.sizes[other]:
            x = cut(x, other, 0, n)
    positions = from_start(indices, x.sizes[axis]).move_axis(axis, -1)
    last = x.rank - 1
    taken = op("GATHER", x.move_axis(axis, -1), positions, axis=last, batch_dims=last)
    return taken.move_axis(-1, axis)


def coordinates(indices: Value) -> list[Value]:
    """One array for each entry along the last axis."""
    return [op("GATHER", indices, i, axis=indices.rank - 1) for i in range(indices.extent(-1))]


def grid(sizes: Sequence[Size], rank: int) -> list[Value]:
    """Each of the leading axes' positions, in a shape that broadcasts along that axis."""
    return [along(iota(n), axis, rank) for axis, n in enumerate(sizes)]


def take_points(x: Value, points: Sequence[Value]) -> Value:
    """`x[*points]`, where the arrays of coordinates broadcast together."""
    return op("GATHER", flatten(x, 0, len(points)), _row_numbers(x, points))


def put_points(x: Value, points: Sequence[Value], updates: Value, reduction: Reduction) -> Value:
    """A copy of x after `x[*points] = updates`. Of several updates of one place, the last wins."""
    count, inner = product(x.sizes[: len(points)]), product(x.sizes[len(points) :])
    rows, numbers = reshape(x, [count, inner]), flatten(_row_numbers(x, points))
    updates = reshape(updates, [numbers.sizes[0], inner])
    if reduction != "none":
        totals = op(f"UNSORTED_SEGMENT_{_SEGMENTS[reduction]}", updates, numbers, count)
        return reshape(binary(_COMBINERS[reduction], rows, totals), x.sizes)
    last_update = op("UNSORTED_SEGMENT_MAX", iota(numbers.sizes[0]), numbers, count)
    sources = where(last_update < 0, iota(count), maximum(last_update, 0) + count)
    return reshape(op("GATHER", op("CONCATENATION", rows, updates), sources), x.sizes)


def nonzero(x: Value) -> Value:
    """A row of coordinates for each element that is not zero."""
    return op("WHERE", x.cast(np.bool), dtype=np.int64, signature=(-1, x.rank))


def top_k(x: Value, k: Size, axis: int, largest: bool) -> list[Value]:
    rows = x.move_axis(axis, -1)
    signature = (*rows.signature[:-1], -1)
    inputs = [rows if largest else _reversed_order(rows), as_value(k)]
    values, indices = multi_op("TOPK_V2", inputs, [x.dtype, np.int32], [signature] * 2)
    values = values if largest else _reversed_order(values)
    return [values.move_axis(-1, axis), indices.cast(np.int64).move_axis(-1, axis)]


def find_extreme(x: Value, axis: int, largest: bool, keep: bool, last: bool = False) -> Value:
    axis, kind = x.axis(axis), "ARG_MAX" if largest else "ARG_MIN"
    position = op(kind, flip(x, axis) if last else x, axis, dtype=np.int64)
    if last:
        position = as_value(x.sizes[axis] - 1, np.int64) - position
    return position.unsqueeze(axis) if keep else position


def _reversed_order(x: Value) -> Value:
    """The lowest integer has no negative."""
    return -x if x.dtype.kind == "f" else -1 - x


def _row_numbers(x: Value, points: Sequence[Value]) -> Value:
    """A point outside x gets a number that is outside too, so that the run reports it."""
    number, inside = as_value(0), as_value(True)
    for n, given in zip(x.sizes[: len(points)], points, strict=True):
        position = from_start(given.cast(np.int32), n)
        number, inside = number * n + position, inside & (position >= 0) & (position < n)
    return where(inside, number, LARGEST)
