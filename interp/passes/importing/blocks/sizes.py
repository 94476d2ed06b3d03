"""Sizes, which are numbers or values, and the small vectors that hold them."""

from collections.abc import Sequence

import numpy as np

from interp.errors import UnsupportedError
from interp.ir import Shape
from interp.passes.importing.blocks.choices import clip, where
from interp.passes.importing.value import Size, Value, as_value, op

LARGEST = 2**31 - 1

_MOST_ENTRIES = 1024  # each that only a run gives takes operations of its own


def known(sizes: Sequence[Size]) -> Shape:
    """With -1 for each that only a run can tell."""
    return tuple(n if isinstance(n, int) else -1 for n in sizes)


def is_known(*sizes: Size) -> bool:
    return not any(isinstance(n, Value) for n in sizes)


def as_size(scalar: Size) -> Size:
    """Models write "to the end" as the largest int64, so what int32 cannot hold is clamped."""
    if not isinstance(scalar, Value):
        return max(-LARGEST, min(int(scalar), LARGEST))
    if scalar.is_constant:
        return as_size(scalar.data().item())
    if scalar.rank:
        return as_size(op("RESHAPE", scalar, ()))
    if scalar.dtype == np.int64 and not _widens_int32(scalar):
        scalar = clip(scalar, -LARGEST, LARGEST)
    return scalar.cast(np.int32)


def entries(sizes: Value | Sequence[Size]) -> list[Size]:
    """The elements of a vector, seen through the operations that put it together."""
    if not isinstance(sizes, Value):
        return list(map(as_size, sizes))
    if sizes.is_constant:
        return entries(sizes.data().reshape(-1).tolist())
    if sizes.rank == 0:
        return [as_size(sizes)]
    if sizes.kind in ("PACK", "CONCATENATION") and sizes.rank == 1:
        return [entry for part in sizes.operands for entry in entries(part)]
    if sizes.kind == "EXPAND_DIMS" or _widens_int32(sizes):
        return entries(sizes.operands[0])
    if sizes.signature[0] < 0:
        raise UnsupportedError("the rank of its result is not known before a run")
    if sizes.extent(0) > _MOST_ENTRIES:
        raise UnsupportedError(f"a list of more than {_MOST_ENTRIES} sizes is not supported")
    return [as_size(sizes.entry(position)) for position in range(sizes.extent(0))]


def vector(sizes: Sequence[Size]) -> Value:
    if is_known(*sizes):
        return as_value(np.array(sizes, np.int32))
    return op("PACK", *sizes, values_count=len(sizes))


def is_packed(value: Value) -> bool:
    """Whether it is a widened `vector`, as a shape is."""
    return value.rank == 1 and _widens_int32(value) and value.operands[0].kind == "PACK"


def real(size: Size | float) -> Value:
    return as_value(size, np.float32)


def by_axis(axes: Sequence[Size], items: Sequence[Size], others: Sequence[Size]) -> list[Size]:
    """`others`, with each item in the place that its axis names."""
    placed, rank = list(others), len(others)
    for axis, item in zip(axes, items, strict=True):
        if isinstance(axis, Value):
            places = enumerate(placed)
            placed = [where((axis % rank).equals(place), item, old) for place, old in places]
        else:
            placed[axis] = item
    return placed


def product(sizes: Sequence[Size]) -> Size:
    total: Size = 1
    for n in sizes:
        total = n if total == 1 else total * n
    return total


def ceil_divide(a: Size, b: Size) -> Size:
    return -(-a // b)


def _widens_int32(value: Value) -> bool:
    return value.kind == "CAST" and value.dtype == np.int64 and value.operands[0].dtype == np.int32
