"""Reductions, searches and softmaxes."""

from collections.abc import Sequence

import numpy as np

from interp.ir import DType, Operation
from interp.passes.importing.aten.promotion import promoted, working_type
from interp.passes.importing.blocks import indexing, reductions
from interp.passes.importing.blocks.choices import maximum, minimum
from interp.passes.importing.blocks.movement import flatten
from interp.passes.importing.blocks.reductions import reduce
from interp.passes.importing.blocks.sizes import as_size, product, real
from interp.passes.importing.registry import converts
from interp.passes.importing.value import Size, Value, op

type Axes = int | Sequence[int] | None

_KINDS = {
    "aten::sum": "SUM",
    "aten::mean": "MEAN",
    "aten::prod": "REDUCE_PROD",
    **dict.fromkeys(("aten::amax", "aten::any"), "REDUCE_MAX"),
    **dict.fromkeys(("aten::amin", "aten::all"), "REDUCE_MIN"),
}


@converts(*_KINDS)
def reduction(
    x: Value,
    dim: Axes = None,
    keepdim: bool = False,
    dtype: DType | None = None,
    *,
    node: Operation,
) -> Value:
    is_logical = node.kind in ("aten::any", "aten::all")
    x = x.cast(np.bool if is_logical else working_type(node))
    return reduce(_KINDS[node.kind], x, _axes(x, dim), keepdim)


@converts("aten::max", "aten::min")
def extreme(
    x: Value,
    other: Value | None = None,
    *,
    dim: int | None = None,
    keepdim: bool = False,
    node: Operation,
) -> list[Value]:
    largest = node.kind == "aten::max"
    if other is not None:
        a, b = promoted(x, other)
        return [maximum(a, b) if largest else minimum(a, b)]
    values = reduce("REDUCE_MAX" if largest else "REDUCE_MIN", x, _axes(x, dim), keepdim)
    return [values] if dim is None else [values, indexing.find_extreme(x, dim, largest, keepdim)]


@converts("aten::argmax", "aten::argmin")
def find_extreme(
    x: Value, dim: int | None = None, keepdim: bool = False, *, node: Operation
) -> Value:
    rows = flatten(x) if dim is None else x
    return indexing.find_extreme(rows, dim or 0, node.kind == "aten::argmax", keepdim)


@converts("aten::var")
def variance(
    x: Value,
    dim: Axes = None,
    unbiased: bool = True,
    keepdim: bool = False,
    correction: float | None = None,
) -> Value:
    axes = _axes(x, dim)
    squares = op("SQUARED_DIFFERENCE", x, reduce("MEAN", x, axes))
    lost = float(unbiased) if correction is None else correction
    count = real(product([x.sizes[axis] for axis in axes])) - lost
    return reduce("SUM", squares, axes, keepdim) / maximum(count, 0)


@converts("aten::linalg_vector_norm")
def norm(x: Value, ord: float = 2, dim: Axes = None, keepdim: bool = False) -> Value:
    return reductions.norm(x, ord, _axes(x, dim), keepdim)


@converts("aten::logsumexp")
def log_sum_exp(x: Value, dim: Axes, keepdim: bool = False) -> Value:
    return reductions.log_sum_exp(x, _axes(x, dim), keepdim)


@converts("aten::cumsum")
def cumulative_sum(x: Value, dim: int, dtype: DType | None = None, *, node: Operation) -> Value:
    return op("CUMSUM", x.cast(working_type(node)), dim)


@converts("aten::topk")
def top_k(
    x: Value, k: Size, dim: int = -1, largest: bool = True, sorted: bool = True
) -> list[Value]:
    return indexing.top_k(x, as_size(k), dim, largest)


@converts("aten::softmax", "aten::_softmax", "aten::log_softmax", "aten::_log_softmax")
def softmax(
    x: Value, dim: int, dtype: DType | None = None, half_to_float: bool = False, *, node: Operation
) -> Value:
    return reductions.softmax(x.cast(working_type(node)), dim, logarithm="log" in node.kind)


def _axes(x: Value, dim: Axes) -> Sequence[int]:
    return [dim] if isinstance(dim, int) else dim or range(x.rank)
