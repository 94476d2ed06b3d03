"""Operators that write at positions that come from data."""

from functools import partial

import numpy as np

from cker import indexing
from cker.strided import View
from interp.ir import TensorType
from interp.ops.elementwise import FLOATS, INDICES, INTEGERS, matching_inputs
from interp.ops.movement import expect_one_value, one_integer, sizes
from interp.ops.node import Node
from interp.ops.plan import Computed, Copy, Move, Plan, Traced
from interp.ops.registry import operator

_NUMBERS = (*FLOATS, *INTEGERS, np.bool)
_SEGMENTED = (np.float32, np.int32)
_SEGMENT_REDUCTIONS: dict[str, np.ufunc] = {
    "UNSORTED_SEGMENT_SUM": np.add,
    "UNSORTED_SEGMENT_PROD": np.multiply,
    "UNSORTED_SEGMENT_MAX": np.maximum,
    "UNSORTED_SEGMENT_MIN": np.minimum,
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
    return Computed(
        (TensorType(shape, updates.dtype),),
        lambda indices, updates, _: indexing.scatter_add(indices, updates, shape=shape),
    )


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
    return Computed(
        (TensorType(shape, values.dtype),),
        lambda indices, _, *rest: indexing.sparse_to_dense(indices, *rest, shape=shape),
    )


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
    n = diagonal.shape[-1]
    matrices = View.dense((*diagonal.shape, n))
    move = Move(View.dense(diagonal.shape), View(diagonal.shape, (*matrices.strides[:-2], n + 1)))
    outputs = (TensorType(matrices.shape, diagonal.dtype),)
    return Copy(outputs, (move,), np.zeros((), diagonal.dtype))


@operator("MATRIX_SET_DIAG", inputs=("input", "diagonal"))
def prepare_matrix_set_diag(node: Node) -> Plan:
    x, diagonal = matching_inputs(node, "input", "diagonal")
    if x.rank < 2:
        raise node.mismatch(x, "rank 2 or more", f"shape {x.shape}")
    node.expect_shape(diagonal, (*x.shape[:-2], min(x.shape[-2:])))
    return Computed((x.type,), indexing.set_diagonal)


@operator("SEGMENT_SUM", inputs=("input", "ids"), types=_SEGMENTED)
def prepare_segment_sum(node: Node) -> Plan:
    ids = node.input("ids")
    node.expect_rank(ids, 1)
    node.expect_dtype(ids, *INDICES)
    if not np.isin(np.diff(node.value(ids), prepend=0), (0, 1)).all():
        raise node.mismatch(ids, "ids that count up from 0", "a gap or a fall")
    return _segments(node, int(node.value(ids).max(initial=-1)) + 1, np.add)


@operator(*_SEGMENT_REDUCTIONS, inputs=("input", "ids", "count"), types=_SEGMENTED)
def prepare_unsorted_segments(node: Node) -> Plan:
    node.expect_dtype(node.input("ids"), *INDICES)
    return _segments(node, one_integer(node, node.input("count")), _SEGMENT_REDUCTIONS[node.kind])


def _segments(node: Node, count: int, combine: np.ufunc) -> Plan:
    x, ids = node.input("input"), node.input("ids")
    node.expect_shape(ids, x.shape[: ids.rank])
    kernel = partial(indexing.reduce_segments, count=count, combine=combine)
    outputs = (TensorType((count, *x.shape[ids.rank :]), x.dtype),)
    return Computed(outputs, lambda x, ids, *_: kernel(x, ids))
