"""Sparse constants, which are made dense as they are read.

The values are the leaves of a tree with a level for each axis, counted in blocks, and then one for
each axis of a block. A dense level has every child, and a compressed one lists those that it has.
"""

import math

import numpy as np

from interp.errors import ModelError
from interp.formats.flatbuffer import Record, integers
from interp.ir import Array, Shape


def stored_positions(sparsity: Record, shape: Shape) -> Array:
    """For each stored value, its position in the flattened dense tensor."""
    positions = np.zeros(1, np.int64)
    for level, extent, stride in _levels(sparsity, shape):
        if level["format"] == "DENSE":
            if level["dense_size"] != extent:
                raise ModelError(f"a dense level of size {level['dense_size']} should be {extent}")
            positions = np.add.outer(positions, np.arange(extent) * stride).reshape(-1)
        else:
            counts, indices = _children(level, positions.size, extent)
            positions = np.repeat(positions, counts) + indices * stride
    return positions


def dense_levels(shape: Shape) -> Record:
    """Sparsity that leaves nothing out, since LiteRT's DENSIFY refuses an input without any."""
    levels = [{"format": "DENSE", "dense_size": size} for size in shape]
    return {"traversal_order": range(len(shape)), "dim_metadata": levels}


def _levels(sparsity: Record, shape: Shape) -> list[tuple[Record, int, int]]:
    """Each level, with the number of children that a node can have and the distance between two."""
    order, blocked = integers(sparsity["traversal_order"]), integers(sparsity["block_map"])
    levels = sparsity["dim_metadata"]
    if (
        sorted(order) != list(range(len(shape) + len(blocked)))
        or len(levels) != len(order)
        or len(set(blocked) & set(range(len(shape)))) != len(blocked)
    ):
        raise ModelError(f"its sparse traversal order and block map do not suit shape {shape}")
    extents = list(shape)
    strides = [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
    for inner_axis, axis in enumerate(blocked, len(shape)):
        block = levels[order.index(inner_axis)]["dense_size"]
        if block <= 0 or shape[axis] % block:
            raise ModelError(f"sparse blocks of {block} do not divide an axis of {shape[axis]}")
        extents.append(block)
        strides.append(strides[axis])
        extents[axis] //= block
        strides[axis] *= block
    return [(level, extents[axis], strides[axis]) for level, axis in zip(levels, order)]


def _children(level: Record, parents: int, extent: int) -> tuple[Array, Array]:
    """How many children each parent has, and the children's indices."""
    segments, indices = (
        _index_vector(level["array_segments"]),
        _index_vector(level["array_indices"]),
    )
    counts = np.diff(segments)
    if segments.size != parents + 1 or segments[0] or segments[-1] != indices.size:
        raise ModelError(f"its sparse segments do not cut {indices.size} indices in {parents}")
    if np.any((counts < 0) | (counts > extent)) or np.any((indices < 0) | (indices >= extent)):
        raise ModelError(f"its sparse indices do not fit an axis of {extent}")
    return counts, indices


def _index_vector(union: tuple[str, Record] | None) -> Array:
    values = union[1].get("values") if union else None
    return np.asarray([] if values is None else values, np.int64)
