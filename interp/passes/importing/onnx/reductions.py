"""Reductions, searches and softmaxes."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from interp.ir import Operation
from interp.passes.importing.blocks import formulas, indexing, reductions
from interp.passes.importing.blocks.choices import where
from interp.passes.importing.blocks.movement import along, flatten, iota, reshape
from interp.passes.importing.blocks.reductions import reduce
from interp.passes.importing.blocks.sizes import as_size, entries
from interp.passes.importing.registry import converts, converts_arithmetic
from interp.passes.importing.value import Size, Value, op

_REDUCTIONS: dict[str, Callable[[Value, Sequence[Size], bool], Value]] = {
    "onnx::ReduceSum": partial(reduce, "SUM"),
    "onnx::ReduceMean": partial(reduce, "MEAN"),
    "onnx::ReduceMax": partial(reduce, "REDUCE_MAX"),
    "onnx::ReduceMin": partial(reduce, "REDUCE_MIN"),
    "onnx::ReduceProd": partial(reduce, "REDUCE_PROD"),
    "onnx::ReduceL1": lambda x, axes, keep: reductions.norm(x, 1, axes, keep),
    "onnx::ReduceL2": lambda x, axes, keep: reductions.norm(x, 2, axes, keep),
    "onnx::ReduceSumSquare": lambda x, axes, keep: reduce("SUM", x * x, axes, keep),
    "onnx::ReduceLogSum": lambda x, axes, keep: formulas.log(reduce("SUM", x, axes, keep)),
    "onnx::ReduceLogSumExp": reductions.log_sum_exp,
}


@converts_arithmetic(*_REDUCTIONS)
def reduction(
    x: Value,
    axes: Value | Sequence[int] | None = None,
    *,
    keepdims: int,
    noop_with_empty_axes: int = 0,
    node: Operation,
) -> Value:
    named = [] if axes is None else entries(axes)
    chosen = named if named or noop_with_empty_axes else range(x.rank)
    return _REDUCTIONS[node.kind](x, chosen, bool(keepdims))


@converts("onnx::GlobalAveragePool", "onnx::GlobalMaxPool")
def global_pool(x: Value, *, node: Operation) -> Value:
    kind = "MEAN" if node.kind == "onnx::GlobalAveragePool" else "REDUCE_MAX"
    return reduce(kind, x, range(2, x.rank))


@converts("onnx::GlobalLpPool")
def global_norm_pool(x: Value, *, p: int) -> Value:
    return reductions.norm(x, p, range(2, x.rank))


@converts("onnx::LpNormalization")
def normalize(x: Value, *, axis: int, p: int) -> Value:
    length = reductions.norm(x, p, [axis])
    return x / where(length.equals(0), 1, length)


@converts("onnx::ArgMax", "onnx::ArgMin")
def find_extreme(
    x: Value, *, axis: int, keepdims: int, select_last_index: int = 0, node: Operation
) -> Value:
    largest = node.kind == "onnx::ArgMax"
    return indexing.find_extreme(x, axis, largest, bool(keepdims), bool(select_last_index))


@converts("onnx::TopK")
def top_k(x: Value, k: Size, *, axis: int, largest: int = 1, sorted: int = 1) -> list[Value]:
    return indexing.top_k(x, as_size(k), axis, bool(largest))


@converts("onnx::CumSum")
def cumulative_sum(x: Value, axis: Value, *, exclusive: int, reverse: int) -> Value:
    return op("CUMSUM", x, as_size(axis), exclusive=bool(exclusive), reverse=bool(reverse))


@converts("onnx::Softmax", "onnx::LogSoftmax", "onnx::Hardmax")
def softmax(x: Value, *, axis: int, node: Operation) -> Value:
    """Before opset 13, it runs over `axis` and all later axes together."""

    def over(x: Value, axis: int) -> Value:
        if node.kind != "onnx::Hardmax":
            return reductions.softmax(x, axis, logarithm=node.kind == "onnx::LogSoftmax")
        winner = indexing.find_extreme(x, axis, largest=True, keep=True).cast(np.int32)
        return along(iota(x.sizes[axis]), axis, x.rank).equals(winner).cast(x.dtype)

    if node.version >= 13 or x.axis(axis) == x.rank - 1:
        return over(x, axis)
    return reshape(over(flatten(x, x.axis(axis)), -1), x.sizes)
