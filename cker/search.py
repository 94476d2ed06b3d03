"""Finding and ordering values."""

import math

import numpy as np

from cker import primitives
from cker.types import Array, Namespace, Operand


def top_k(x: Operand, *_: Operand, k: int, xp: Namespace = primitives) -> list[Operand]:
    """The largest along the last axis, and where they are, as matrices."""
    rows, length = math.prod(x.shape[:-1]), x.shape[-1]
    order = xp.largest(xp.reshape(x, (rows, length)), k)
    starts = np.arange(rows)[:, None] * length
    return [xp.pick(xp.reshape(x, (rows * length,)), order + starts if rows > 1 else order), order]


def unique(x: Array) -> tuple[Array, Array]:
    """The distinct values in order of appearance, and each element's place among them."""
    _, firsts, places = np.unique(x, return_index=True, return_inverse=True, equal_nan=False)
    order = np.argsort(firsts)
    return x[firsts[order]], np.argsort(order)[places]


def bucketize(x: Operand, *, boundaries: Array, xp: Namespace = primitives) -> list[Operand]:
    """As in C, an integer is compared as a float32."""
    common = np.float64 if x.dtype == np.float64 else np.float32
    values = xp.reshape(x.astype(common), (1, math.prod(x.shape)))
    return [xp.count_up_to(boundaries.astype(common)[None], values)]


def look_up(
    queries: Operand, keys: Operand, values: Operand, *, is_sorted: bool, xp: Namespace = primitives
) -> list[Operand]:
    """The row of `values` for each query, and whether there is one. A missing row is blank."""
    (count,), (size, *row) = queries.shape, values.shape
    blank = np.array(b"" if values.dtype.hasobject else 0, values.dtype)
    if not size:
        return [np.broadcast_to(blank, (count, *row)), np.zeros(count, np.bool)]
    if not is_sorted and size > 1:
        xp.expect(keys[..., :-1] <= keys[..., 1:], "the keys are not in rising order")
    queries = xp.reshape(queries, (1, count))
    places = xp.maximum(xp.count_up_to(xp.reshape(keys, (1, size)), queries) - 1, 0)
    found = xp.reshape(xp.pick(keys, places) == queries, (1, count, *[1] * len(row)))
    return [xp.where(found, xp.pick(values, places), blank), found]
