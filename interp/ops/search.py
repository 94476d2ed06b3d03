"""Operators that find or order values."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from cker import search
from interp.ir import TensorType
from interp.ops.elementwise import INDICES, INTEGERS, matching_inputs
from interp.ops.movement import one_integer
from interp.ops.node import Node
from interp.ops.plan import Arrays, Deferred, Plan, Traced
from interp.ops.registry import operator
from interp.ops.trimming import COUNT, trimmed

_ORDERED = (np.float16, np.float32, np.float64, *INTEGERS)


@dataclass(frozen=True, eq=False)
class Distinct(Plan):
    """Gives room for all the values, of which the distinct ones come first, in order of
    appearance; each element's place among those; and their count.
    """

    def invoke(self, inputs: Arrays, outputs: Arrays) -> None:
        values, outputs[1][...] = search.unique(inputs[0])
        outputs[0][: len(values)], outputs[2][...] = values, len(values)


@dataclass(frozen=True, eq=False)
class Nonzero(Plan):
    """Gives room for all coordinates, with those of the true elements first, and their count."""

    def invoke(self, inputs: Arrays, outputs: Arrays) -> None:
        found = np.argwhere(inputs[0])
        outputs[0][: len(found)], outputs[1][...] = found, len(found)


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
    return Traced(outputs, partial(search.top_k, k=k))


@operator("UNIQUE", inputs=("input",), outputs=2, types=_ORDERED)
def prepare_unique(node: Node) -> Deferred:
    x, (distinct, places) = node.input("input"), node.outputs
    node.expect_rank(x, 1)
    node.expect_dtype(distinct, x.dtype)
    node.expect_dtype(places, *INDICES)
    return trimmed(Distinct((x.type, TensorType(x.shape, places.dtype), COUNT)))


@operator("WHERE", inputs=("condition",), types=(np.bool, *_ORDERED))
def prepare_where(node: Node) -> Deferred:
    node.expect_dtype(node.output, np.int64)
    x = node.input("condition")
    return trimmed(Nonzero((TensorType((x.size, x.rank), node.output.dtype), COUNT)))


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
    buckets = TensorType(node.input("input").shape, np.dtype(np.int32))
    return Traced((buckets,), partial(search.bucketize, boundaries=boundaries))


@operator("HASHTABLE_LOOKUP", inputs=("queries", "keys", "values"), outputs=2, types=(np.int32,))
def prepare_hashtable_lookup(node: Node) -> Plan:
    (queries, keys), values = matching_inputs(node, "queries", "keys"), node.input("values")
    count = node.expect_rank(queries, 1)
    node.expect_rank(keys, 1)
    node.expect_shape(keys, values.shape[:1])
    found = TensorType(count, np.dtype(np.uint8))
    is_sorted = keys.is_constant and bool((node.value(keys)[:-1] <= node.value(keys)[1:]).all())
    kernel = partial(search.look_up, is_sorted=is_sorted)
    return Traced((TensorType(count + values.shape[1:], values.dtype), found), kernel)
