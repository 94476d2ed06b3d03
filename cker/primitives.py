"""The namespace `xp` of traced kernels: numpy's functions, and a few loops that it lacks.

The native backend has a kernel for each of these, so whatever is written with them, and with
elementwise functions, runs on both backends.
"""

from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from cker.types import Array, Shape
from cker.types import expect as expect

if TYPE_CHECKING:
    from cker.detection import Suppression
    from cker.fft import Complex, Transform
    from cker.recurrent import Dense
    from cker.reduction import Combination
    from cker.strided import View

OUT_OF_RANGE = "an index is out of range"


def __getattr__(name: str) -> Any:
    if name.startswith("_"):
        raise AttributeError(name)
    return getattr(np, name)


def fused(formula: Callable[..., Any], *operands: Array, **parameters: Hashable) -> Any:
    """Apply an elementwise formula, which may give a list, to operands that broadcast together."""
    return formula(*operands, **parameters, xp=np)


def strided(x: Array, view: View) -> Array:
    """The caller vouches that the view fits."""
    return view.of(np.ascontiguousarray(x)) if view.size else np.empty(view.shape, x.dtype)


def pick(table: Array, positions: Array) -> Array:
    """Rows of the table. A position that is negative or too large is an error."""
    expect((positions >= 0) & (positions < len(table)), OUT_OF_RANGE)
    return table.take(positions, axis=0)


def slice_at(x: Array, starts: Array, shape: Shape) -> Array:
    """The caller vouches that it fits."""
    return np.asarray(x[tuple(slice(at, at + n) for at, n in zip(starts.tolist(), shape))])


def scatter(base: Array, positions: Array, rows: Array, combination: Combination | None) -> Array:
    """A copy of a matrix, with each row in turn combined into it, or without that replacing one.

    A row whose position lies outside the matrix is dropped.
    """
    result, inside = base.copy(), (positions >= 0) & (positions < len(base))
    if combination:
        getattr(np, combination).at(result, positions[inside], rows[inside])
    else:
        result[positions[inside]] = rows[inside]
    return result


def count_up_to(rising: Array, values: Array) -> Array:
    """For two matrices: how many in the row of `rising` are not above each value in that row."""
    counts = [row.searchsorted(own, "right") for row, own in zip(rising, values)]
    return np.array(counts, np.int64).reshape(values.shape)


def largest(x: Array, count: int) -> Array:
    """Where the largest of each row of a matrix are. Ties go by rising index, and NaN is last."""
    return np.argsort(-x if x.dtype.kind == "f" else ~x, kind="stable")[:, :count]


def select_boxes(
    suppression: Suppression, scores: Array, corners: Sequence[Array], limit: int
) -> Array:
    """For each row of scores, the boxes that survive, and then -1 up to the limit."""
    selected, boxes = np.full((len(scores), limit), -1, np.int32), np.stack(corners, axis=1)
    for own, row in zip(selected, scores):
        survivors = suppression.select(row, boxes, limit)
        own[: len(survivors)] = survivors
    return selected


def complex_fft(transform: Transform, z: Complex) -> Complex:
    """Along the last axis."""
    return transform.complex_fft(z)


def dense(name: Hashable, layer: Dense, x: Array) -> Array:
    return layer(x)
