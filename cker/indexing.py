"""Reading and writing at positions that come from data. Every position is checked."""

import math
from collections.abc import Sequence

import numpy as np

from cker import primitives
from cker.reduction import Combination
from cker.strided import View
from cker.types import Array, Namespace, Operand, Shape


def expect_within(indices: Operand, size: int, xp: Namespace = primitives) -> Operand:
    """The indices, as int64."""
    indices = indices.astype(np.int64)
    # Read as unsigned, a negative index is too large.
    xp.expect(indices.view(np.uint64) < size, primitives.OUT_OF_RANGE)
    return indices


def flat_positions(indices: Operand, extents: Shape, xp: Namespace = primitives) -> Operand:
    """Turn the coordinates in each row of a matrix into a position in an array of `extents`."""
    if not extents:
        return np.zeros(indices.shape[0], np.int64)
    positions = expect_within(indices[:, 0], extents[0], xp)
    for axis, size in enumerate(extents[1:], 1):
        positions = positions * size + expect_within(indices[:, axis], size, xp)
    return positions


def interleaved(parts: Sequence[Operand], xp: Namespace) -> Operand:
    """Along the last axis: the first element of each part, then the second of each, and so on."""
    *outer, length = parts[0].shape
    joined = xp.reshape(xp.concatenate(parts, axis=-1), (math.prod(outer), len(parts), length))
    return xp.reshape(xp.transpose(joined, (0, 2, 1)), (*outer, length * len(parts)))


def padded(x: Operand, length: int, xp: Namespace) -> Operand:
    """With its last axis cut, or filled up with zeros, to this length."""
    *outer, present = x.shape
    if present >= length:
        return x[..., :length]
    zeros = xp.broadcast_to(np.zeros((), x.dtype), (*outer, length - present))
    return xp.concatenate([x, zeros], axis=-1)


def take(data: Array, indices: Array, axis: int, out: Array) -> None:
    # The indices are checked, and "raise" would write through a buffer.
    data.take(expect_within(indices, data.shape[axis]), axis, out, "clip")


def gather(data: Array, indices: Array, extents: Shape, out: Array) -> None:
    """out[b, o, k, i] = data[b, o, position(indices[b, k]), i]."""
    batch, _, count, _ = out.shape
    positions = flat_positions(indices.reshape(batch * count, len(extents)), extents)
    if batch == 1:
        data.take(positions, 2, out, "clip")
    else:
        out[...] = np.take_along_axis(data, positions.reshape(batch, 1, count, 1), axis=2)


def reverse_prefixes(
    x: Operand, lengths: Operand, *, axis: int, batch_axis: int, xp: Namespace = primitives
) -> list[Operand]:
    """For each batch, reverse the first `lengths[batch]` slices along `axis`."""
    rows = View.dense(x.shape[: max(axis, batch_axis) + 1])
    steps = list(np.indices(rows.shape, sparse=True))
    length = xp.reshape(expect_within(lengths, x.shape[axis] + 1, xp), steps[batch_axis].shape)
    steps[axis] = xp.where(length > steps[axis], length - 1 - steps[axis], steps[axis])
    # Starting from the term that varies keeps the others from adding up to one large table.
    others = (step * rows.strides[n] for n, step in enumerate(steps) if n != axis)
    positions = sum(others, steps[axis] * rows.strides[axis])
    return [xp.pick(_as_rows(x, len(rows.shape), xp), positions)]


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


def read_slice(
    x: Operand, begin: Operand, *_: Operand, shape: Shape, xp: Namespace = primitives
) -> list[Operand]:
    xp.expect((begin >= 0) & (begin <= np.subtract(x.shape, shape)), primitives.OUT_OF_RANGE)
    return [xp.slice_at(x, begin, shape)]


def index_axes(
    x: Operand, begin: Operand, *_: Operand, is_indexed: Array, xp: Namespace = primitives
) -> list[Operand]:
    """As `x[i, :, j]`. `begin` has an entry for each of the first axes."""
    sizes = np.array(x.shape)
    indices = xp.where(is_indexed, padded(begin, len(sizes), xp), 0)
    starts = xp.where(indices < 0, indices + sizes, indices)
    return read_slice(x, starts, shape=tuple(np.where(is_indexed, 1, sizes).tolist()), xp=xp)


def update_slice(x: Array, update: Array, starts: Array) -> Array:
    """A start is moved as far as it must be for the update to fit."""
    result, starts = x.copy(), np.clip(starts, 0, np.subtract(x.shape, update.shape))
    result[tuple(slice(start, start + n) for start, n in zip(starts, update.shape))] = update
    return result


def scatter_add(
    indices: Operand, updates: Operand, _: Operand, *, shape: Shape, xp: Namespace = primitives
) -> list[Operand]:
    """Add each update to zeros, at the leading coordinates in the last axis of `indices`."""
    *picked, depth = indices.shape
    positions = flat_positions(_as_rows(indices, len(picked), xp), shape[:depth], xp)
    rows = _as_rows(updates, len(picked), xp)
    return [_combined(rows, positions, math.prod(shape[:depth]), "add", xp)]


def sparse_to_dense(
    indices: Operand,
    _: Operand,
    values: Operand,
    default: Operand,
    *,
    shape: Shape,
    xp: Namespace = primitives,
) -> list[Operand]:
    count = math.prod(indices.shape[:1])
    positions = flat_positions(xp.reshape(indices, (count, len(shape))), shape, xp)
    base = xp.broadcast_to(xp.reshape(default, ()), (math.prod(shape), 1))
    rows = xp.broadcast_to(_as_rows(values, 1, xp), (count, 1))
    return [xp.scatter(base, positions, rows, None)]


def reduce_segments(
    x: Operand,
    ids: Operand,
    *_: Operand,
    count: int,
    combination: Combination,
    xp: Namespace = primitives,
) -> list[Operand]:
    """Combine the slices that share an id. Those with a negative id are left out."""
    rows = _as_rows(x, len(ids.shape), xp)
    ids = xp.reshape(ids, rows.shape[:1])
    xp.expect(ids.astype(np.int64) < count, primitives.OUT_OF_RANGE)
    return [_combined(rows, ids, count, combination, xp)]


def count_segments(ids: Operand, xp: Namespace = primitives) -> Operand:
    """Of a vector of ids, which must count up from 0."""
    if not ids.shape[0]:
        return np.zeros(1, np.int64)
    ids = ids.astype(np.int64)
    rises = ids - xp.concatenate([np.zeros(1, np.int64), ids[:-1]], axis=-1)
    xp.expect((rises == 0) | (rises == 1), "the ids do not count up from 0")
    return ids[-1:] + 1


def combine_embeddings(
    ids: Operand,
    indices: Operand,
    _: Operand,
    weights: Operand,
    table: Operand,
    *,
    shape: Shape,
    combiner: str,
    xp: Namespace = primitives,
) -> list[Operand]:
    """Weighted sums of the table's rows, in a sparse array's cells, less its last axis."""
    cells, weights = flat_positions(indices, shape, xp), _as_rows(weights, 1, xp)

    def total(rows: Operand) -> Operand:
        return _combined(rows, cells, math.prod(shape), "add", xp)

    sums = total(xp.pick(_as_rows(table, 1, xp), ids) * weights)
    if combiner == "SUM":
        return [sums]
    divisors = total(weights) if combiner == "MEAN" else xp.sqrt(total(weights * weights))
    is_used = total(xp.broadcast_to(np.ones((), np.bool), weights.shape))
    return [sums / xp.where(is_used, divisors, 1)]


def _as_rows(x: Operand, axes: int, xp: Namespace) -> Operand:
    """A matrix with a row for each index into so many leading axes."""
    return xp.reshape(x, (math.prod(x.shape[:axes]), math.prod(x.shape[axes:])))


def _combined(
    rows: Operand, positions: Operand, count: int, combination: Combination, xp: Namespace
) -> Operand:
    """As in TensorFlow, a maximum or a minimum starts from a finite value."""
    if combination in ("add", "multiply"):
        start = int(combination == "multiply")
    else:
        limits: Operand = np.finfo(rows.dtype) if rows.dtype.kind == "f" else np.iinfo(rows.dtype)
        start = limits.min if combination == "maximum" else limits.max
    base = xp.broadcast_to(np.array(start, rows.dtype), (count, rows.shape[1]))
    return xp.scatter(base, positions, rows, combination)
