"""Reads and writes at positions that come from data."""

import numpy as np

from interp.errors import UnsupportedError
from interp.passes.importing.blocks import indexing, movement
from interp.passes.importing.blocks.indexing import Reduction
from interp.passes.importing.blocks.sizes import as_size, entries, is_packed
from interp.passes.importing.registry import converts
from interp.passes.importing.value import Value, as_value, op


@converts("onnx::Gather", widens="nothing")
def gather(x: Value, indices: Value, *, axis: int) -> Value:
    if is_packed(x) and indices.is_constant and indices.rank == 0:
        return as_value(entries(x)[indices.data().item()], x.dtype)
    return indexing.take(x, indices, axis)


@converts("onnx::GatherElements", widens="nothing")
def gather_elements(x: Value, indices: Value, *, axis: int) -> Value:
    return indexing.take_along(x, indices, axis)


@converts("onnx::GatherND", widens="nothing")
def gather_points(x: Value, indices: Value, *, batch_dims: int = 0) -> Value:
    batch = indexing.grid(x.sizes[:batch_dims], indices.rank - 1)
    return indexing.take_points(x, [*batch, *indexing.coordinates(indices)])


@converts("onnx::ScatterND")
def scatter_points(
    x: Value, indices: Value, updates: Value, *, reduction: Reduction = "none"
) -> Value:
    if indices.extent(-1) == 0:
        raise UnsupportedError("indices without coordinates are not supported")
    return indexing.put_points(x, indexing.coordinates(indices), updates, reduction)


@converts("onnx::Scatter", "onnx::ScatterElements")
def scatter_elements(
    x: Value, indices: Value, updates: Value, *, axis: int, reduction: Reduction = "none"
) -> Value:
    points = indexing.grid(indices.sizes, x.rank)
    points[x.axis(axis)] = indices
    return indexing.put_points(x, points, updates, reduction)


@converts("onnx::NonZero")
def nonzero(x: Value) -> Value:
    return indexing.nonzero(x).transpose(1, 0)


@converts("onnx::Compress", widens="nothing")
def compress(x: Value, condition: Value, *, axis: int | None = None) -> Value:
    x = movement.flatten(x) if axis is None else x
    return op("GATHER", x, indexing.nonzero(condition).squeeze(1), axis=x.axis(axis or 0))


@converts("onnx::OneHot", widens="nothing")
def one_hot(indices: Value, depth: Value, values: Value, *, axis: int) -> Value:
    count = as_size(depth)
    positions = indexing.from_start(indices.cast(np.int64), count)
    on, off = values.entry(1), values.entry(0)
    return op("ONE_HOT", positions, count, on, off, axis=axis % (indices.rank + 1), dtype=on.dtype)
