"""Reading and writing at positions that come from data. Every position is checked."""

import math
from functools import partial

import numpy as np

from cker.types import Array, DataError, Namespace, Operand, Shape


def expect_within(indices: Array, size: int) -> Array:
    outside = (indices < 0) | (indices >= size)
    if outside.any():
        raise DataError(f"index {indices[outside].flat[0]} is out of range for a size of {size}")
    return indices


def flat_positions(indices: Array, extents: Shape) -> Array:
    """Turn the coordinates along the last axis into positions in a dense array of `extents`."""
    positions = np.zeros(indices.shape[:-1], np.intp)
    for axis, size in enumerate(extents):
        positions = positions * size + expect_within(indices[..., axis], size)
    return positions


def gather(data: Array, indices: Array, extents: Shape, out: Array) -> None:
    """out[b, o, k, i] = data[b, o, position(indices[b, k]), i]."""
    positions = flat_positions(indices, extents)
    if len(data) == 1:
        # The positions are checked, and "raise" would write through a buffer.
        data.take(positions[0], axis=2, out=out, mode="clip")
    else:
        out[...] = np.take_along_axis(data, positions[:, None, :, None], axis=2)


def reverse_prefixes(x: Array, lengths: Array, *, axis: int, batch_axis: int) -> Array:
    """For each batch, reverse the first `lengths[batch]` slices along `axis`."""
    size = x.shape[axis]
    length, step = expect_within(lengths, size + 1)[:, None], np.arange(size)
    order = np.where(step < length, length - 1 - step, step)
    moved = np.moveaxis(x, (batch_axis, axis), (0, 1))
    return np.moveaxis(moved[np.arange(len(order))[:, None], order], (0, 1), (batch_axis, axis))


def one_hot(
    indices: Operand,
    _depth: Operand,
    on: Operand,
    off: Operand,
    *,
    depth: int,
    axis: int,
    xp: Namespace = np,
) -> Operand:
    """An index that is out of range turns nothing on."""
    before, after = indices.shape[:axis], indices.shape[axis:]
    classes = np.arange(depth).reshape(depth, *[1] * len(after))
    hot = xp.reshape(indices, (*before, 1, *after)) == classes
    return xp.where(hot, xp.reshape(on, ()), xp.reshape(off, ()))


def set_diagonal(x: Array, diagonal: Array) -> Array:
    result, along = x.copy(), np.arange(diagonal.shape[-1])
    result[..., along, along] = diagonal
    return result


def update_slice(x: Array, update: Array, starts: Array) -> Array:
    """A start is moved as far as it must be for the update to fit."""
    result, starts = x.copy(), np.clip(starts, 0, np.subtract(x.shape, update.shape))
    result[tuple(slice(start, start + n) for start, n in zip(starts, update.shape))] = update
    return result


def scatter_add(indices: Array, updates: Array, *, shape: Shape) -> Array:
    """Add each update to zeros, at the leading coordinates in the last axis of `indices`."""
    depth = indices.shape[-1]
    result = np.zeros((math.prod(shape[:depth]), *shape[depth:]), updates.dtype)
    np.add.at(result, flat_positions(indices, shape[:depth]), updates)
    return result.reshape(shape)


def sparse_to_dense(indices: Array, values: Array, default: Array, *, shape: Shape) -> Array:
    result = np.full(math.prod(shape), default.reshape(()))
    result[flat_positions(indices.reshape(-1, len(shape)), shape)] = values
    return result.reshape(shape)


def reduce_segments(x: Array, ids: Array, *, count: int, combine: np.ufunc) -> Array:
    """Combine the slices that share an id. Those with a negative id are left out."""
    limits = np.finfo(x.dtype) if x.dtype.kind == "f" else np.iinfo(x.dtype)
    identities = {"maximum": limits.min, "minimum": limits.max, "add": 0, "multiply": 1}
    result = np.full((count, *x.shape[ids.ndim :]), identities[combine.__name__], x.dtype)
    kept = ids >= 0
    combine.at(result, expect_within(ids[kept], count), x[kept])
    return result


def combine_embeddings(
    ids: Array, indices: Array, weights: Array, table: Array, *, shape: Shape, combiner: str
) -> Array:
    """Weighted sums of the table's rows, in a sparse array's cells, less its last axis."""
    cells, count = flat_positions(indices[:, :-1], shape), math.prod(shape)
    weights = weights.reshape(-1, *[1] * (table.ndim - 1))
    total = partial(reduce_segments, ids=cells, count=count, combine=np.add)
    result = total(table[expect_within(ids, len(table))] * weights)
    if combiner != "SUM":
        divisors = total(weights) if combiner == "MEAN" else np.sqrt(total(weights * weights))
        used = np.unique(cells)
        result[used] /= divisors[used]
    return result.reshape(shape + table.shape[1:])
