"""Finding and ordering values."""

import numpy as np

from cker.types import Array


def top_k(x: Array, k: int) -> tuple[Array, Array]:
    """The largest along the last axis, and where they are. Ties go by rising index; NaN is last."""
    order = np.argsort(-x if x.dtype.kind == "f" else ~x, axis=-1, kind="stable")[..., :k]
    return np.take_along_axis(x, order, axis=-1), order


def unique(x: Array) -> tuple[Array, Array]:
    """The distinct values in order of appearance, and each element's place among them."""
    _, firsts, places = np.unique(x, return_index=True, return_inverse=True, equal_nan=False)
    order = np.argsort(firsts)
    return x[firsts[order]], np.argsort(order)[places]


def look_up(queries: Array, keys: Array, values: Array) -> tuple[Array, Array]:
    """The row of `values` for each query, and whether there is one. A missing row is blank."""
    result = np.full(
        (len(queries), *values.shape[1:]), b"" if values.dtype.hasobject else 0, values.dtype
    )
    found, order = np.isin(queries, keys), np.argsort(keys, kind="stable")
    result[found] = values[order[np.searchsorted(keys, queries[found], sorter=order)]]
    return result, found
