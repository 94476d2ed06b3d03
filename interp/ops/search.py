"""Operators that find or order values."""

import numpy as np

from cker import search
from interp.ir import Array, TensorType
from interp.ops.elementwise import INDICES, INTEGERS, computed, matching_inputs
from interp.ops.movement import one_integer
from interp.ops.node import Node
from interp.ops.plan import Arrays, Computed, Context, Deferred, Plan
from interp.ops.registry import operator

_ORDERED = (np.float16, np.float32, np.float64, *INTEGERS)


@operator("TOPK_V2", inputs=("input", "k"), outputs=2, types=_ORDERED)
def prepare_top_k(node: Node) -> Plan:
    x, k = node.input("input"), max(one_integer(node, node.input("k")), 0)
    if x.rank == 0 or k > x.shape[-1]:
        raise node.mismatch(x, f"a last axis of at least {k}", f"shape {x.shape}")
    declared = node.outputs[1].dtype
    index_type = declared if declared in (np.int16, *INDICES) else np.dtype(np.int32)
    if x.shape[-1] - 1 > np.iinfo(index_type).max:
        raise node.error(f"{index_type} cannot index {x.shape[-1]} values")
    shape = (*x.shape[:-1], k)
    outputs = TensorType(shape, x.dtype), TensorType(shape, index_type)
    return Computed(outputs, lambda values, _: search.top_k(values, k))


@operator("UNIQUE", inputs=("input",), outputs=2, types=_ORDERED)
def prepare_unique(node: Node) -> Deferred:
    x, (distinct, places) = node.input("input"), node.outputs
    node.expect_rank(x, 1)
    node.expect_dtype(distinct, x.dtype)
    node.expect_dtype(places, *INDICES)

    def run(_: Context, inputs: Arrays) -> list[Array]:
        values, indices = search.unique(inputs[0])
        return [values, indices.astype(places.dtype)]

    return Deferred(run)


@operator("WHERE", inputs=("condition",), types=(np.bool, *_ORDERED))
def prepare_where(node: Node) -> Deferred:
    node.expect_dtype(node.output, np.int64)
    return Deferred(lambda _, inputs: [np.argwhere(inputs[0]).astype(np.int64, order="C")])


@operator(
    "BUCKETIZE",
    inputs=("input",),
    types=(np.float32, np.float64, *INDICES),
    options={"boundaries": ()},
)
def prepare_bucketize(node: Node) -> Plan:
    boundaries = np.array(node.options["boundaries"] or (), np.float32)
    if not (boundaries[:-1] <= boundaries[1:]).all():
        raise node.error("the boundaries are not in rising order")
    # As in C, an integer is compared as a float32.
    common = np.float64 if node.input("input").dtype == np.float64 else np.float32
    return computed(node, lambda x: boundaries.searchsorted(x.astype(common), "right"), np.int32)


@operator("HASHTABLE_LOOKUP", inputs=("queries", "keys", "values"), outputs=2, types=(np.int32,))
def prepare_hashtable_lookup(node: Node) -> Plan:
    (queries, keys), values = matching_inputs(node, "queries", "keys"), node.input("values")
    count = node.expect_rank(queries, 1)
    node.expect_rank(keys, 1)
    node.expect_shape(keys, values.shape[:1])
    found = TensorType(count, np.dtype(np.uint8))
    return Computed((TensorType(count + values.shape[1:], values.dtype), found), search.look_up)
