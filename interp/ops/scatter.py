"""Operators that write at positions that come from data."""

from functools import partial

import numpy as np

from cker import indexing, primitives
from cker.reduction import Combination
from cker.strided import View
from cker.types import DataError, Namespace, Operand
from interp.ir import Shape, TensorType
from interp.ops.elementwise import FLOATS, INDICES, INTEGERS, matching_inputs
from interp.ops.movement import expect_one_value, one_integer, sizes
from interp.ops.node import Node
from interp.ops.plan import Computed, Copy, Deferred, Move, Plan, Traced
from interp.ops.registry import operator
from interp.ops.trimming import COUNT, trimmed

_NUMBERS = (*FLOATS, *INTEGERS, np.bool)
_SEGMENTED = (np.float32, np.int32)
_SEGMENT_REDUCTIONS: dict[str, Combination] = {
    "UNSORTED_SEGMENT_SUM": "add",
    "UNSORTED_SEGMENT_PROD": "multiply",
    "UNSORTED_SEGMENT_MAX": "maximum",
    "UNSORTED_SEGMENT_MIN": "minimum",
}


class UpdateSlice(Computed):
    """The first input, with the second written at the position that the third gives."""


@operator(
    "SCATTER_ND", inputs=("indices", "updates", "shape"), types=_NUMBERS, typed_role="updates"
)
def prepare_scatter_nd(node: Node) -> Plan:
    indices, updates = node.input("indices"), node.input("updates")
    node.expect_dtype(indices, *INDICES)
    shape = sizes(node, node.input("shape"))
    if indices.rank == 0 or indices.shape[-1] > len(shape):
        raise node.mismatch(
            indices, f"a last axis of at most {len(shape)}", f"shape {indices.shape}"
        )
    node.expect_shape(updates, indices.shape[:-1] + shape[indices.shape[-1] :])
    return Traced((TensorType(shape, updates.dtype),), partial(indexing.scatter_add, shape=shape))


@operator("SPARSE_TO_DENSE", inputs=("indices", "shape", "values", "default"))
def prepare_sparse_to_dense(node: Node) -> Plan:
    indices, (values, default) = node.input("indices"), matching_inputs(node, "values", "default")
    node.expect_dtype(indices, *INDICES)
    expect_one_value(node, default)
    count, depth = (*node.expect_rank(indices, 0, 1, 2), 1, 1)[:2]
    node.expect_shape(values, (), (count,))
    shape = sizes(node, node.input("shape"))
    if not 0 < len(shape) == depth:
        raise node.error(f"indices of shape {indices.shape} do not suit the shape {shape}")
    kernel = partial(indexing.sparse_to_dense, shape=shape)
    return Traced((TensorType(shape, values.dtype),), kernel)


@operator("DYNAMIC_UPDATE_SLICE", inputs=("input", "update", "starts"))
def prepare_dynamic_update_slice(node: Node) -> Plan:
    (x, update), starts = matching_inputs(node, "input", "update"), node.input("starts")
    node.expect_dtype(starts, *INDICES)
    node.expect_shape(starts, (x.rank,))
    if any(part > whole for part, whole in zip(node.expect_rank(update, x.rank), x.shape)):
        raise node.mismatch(update, f"a shape within {x.shape}", update.shape)
    return UpdateSlice((x.type,), indexing.update_slice)


@operator("ONE_HOT", inputs=("indices", "depth", "on", "off"), options={"axis": 0})
def prepare_one_hot(node: Node) -> Plan:
    indices, (on, off) = node.input("indices"), matching_inputs(node, "on", "off")
    node.expect_dtype(indices, *INDICES)
    for value in (on, off):
        expect_one_value(node, value)
    axis = node.axis(node.options["axis"], indices.rank + 1)
    depth = one_integer(node, node.input("depth"))
    return Traced(
        (TensorType((*indices.shape[:axis], depth, *indices.shape[axis:]), on.dtype),),
        partial(indexing.one_hot, depth=depth, axis=axis),
    )


@operator("MATRIX_DIAG", inputs=("diagonal",), types=_NUMBERS)
def prepare_matrix_diag(node: Node) -> Plan:
    diagonal = node.input("diagonal")
    if diagonal.rank == 0:
        raise node.mismatch(diagonal, "rank 1 or more", "a scalar")
    shape = (*diagonal.shape, diagonal.shape[-1])
    move = Move(View.dense(diagonal.shape), _diagonals(shape))
    return Copy((TensorType(shape, diagonal.dtype),), (move,), np.zeros((), diagonal.dtype))


@operator("MATRIX_SET_DIAG", inputs=("input", "diagonal"))
def prepare_matrix_set_diag(node: Node) -> Plan:
    x, diagonal = matching_inputs(node, "input", "diagonal")
    if x.rank < 2:
        raise node.mismatch(x, "rank 2 or more", f"shape {x.shape}")
    whole, diagonals = View.dense(x.shape), _diagonals(x.shape)
    node.expect_shape(diagonal, diagonals.shape)
    return Copy((x.type,), (Move(whole, whole), Move(View.dense(diagonal.shape), diagonals, 1)))


@operator("SEGMENT_SUM", inputs=("input", "ids"), types=_SEGMENTED)
def prepare_segment_sum(node: Node) -> Plan | Deferred:
    ids = node.input("ids")
    node.expect_rank(ids, 1)
    node.expect_dtype(ids, *INDICES)
    if ids.is_constant:
        try:
            return _segments(node, indexing.count_segments(node.value(ids)).item(), "add")
        except DataError as error:
            raise node.error(str(error)) from None
    node.expect_dtype(node.output, node.input("input").dtype)
    most = _segments(node, ids.size + 1, "add")  # the ids may start at 1

    def sums_and_count(x: Operand, ids: Operand, xp: Namespace = primitives) -> list[Operand]:
        count = indexing.count_segments(ids, xp)
        return [*most.kernel(x, ids, xp=xp), count]

    return trimmed(Traced((*most.outputs, COUNT), sums_and_count))


@operator(*_SEGMENT_REDUCTIONS, inputs=("input", "ids", "count"), types=_SEGMENTED)
def prepare_unsorted_segments(node: Node) -> Plan:
    node.expect_dtype(node.input("ids"), *INDICES)
    return _segments(node, one_integer(node, node.input("count")), _SEGMENT_REDUCTIONS[node.kind])


def _segments(node: Node, count: int, combination: Combination) -> Traced:
    x, ids = node.input("input"), node.input("ids")
    node.expect_shape(ids, x.shape[: ids.rank])
    kernel = partial(indexing.reduce_segments, count=count, combination=combination)
    return Traced((TensorType((count, *x.shape[ids.rank :]), x.dtype),), kernel)


def _diagonals(shape: Shape) -> View:
    """Of the matrices on the last two axes."""
    strides = View.dense(shape).strides
    return View((*shape[:-2], min(shape[-2:])), (*strides[:-2], shape[-1] + 1))
