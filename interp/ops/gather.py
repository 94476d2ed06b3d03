"""Operators that read slices at positions that come from data."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from cker import indexing
from cker.affine import Affine
from interp.ir import DType, Shape, TensorType
from interp.ops.conversion import row_dequantizer, varying_affine
from interp.ops.elementwise import BYTES, INDICES, matching_inputs
from interp.ops.movement import sizes
from interp.ops.node import Node
from interp.ops.plan import Arrays, Computed, Plan, Traced
from interp.ops.registry import operator


@dataclass(frozen=True, eq=False)
class Gather(Plan):
    """output[b, o, k, i] = data[b, o, *indices[b, k], i], where all three arrays are dense.

    The data is [batch, outer, *extents, inner] and the indices [batch, count, len(extents)].
    An index that is negative or not below its extent is an error.
    """

    batch: int
    outer: int
    extents: Shape
    inner: int
    count: int
    data_input: int = 0
    index_input: int = 1
    axis: int | None = None
    """Where it is numpy's `take` along an axis of the tensors as they are shaped."""

    def invoke(self, inputs: Arrays, outputs: Arrays) -> None:
        data, indices, [out] = inputs[self.data_input], inputs[self.index_input], outputs
        if self.axis is not None:
            indexing.take(data, indices, self.axis, out)
        else:
            data = data.reshape(self.batch, self.outer, math.prod(self.extents), self.inner)
            out = out.reshape(self.batch, self.outer, self.count, self.inner)
            indexing.gather(data, indices, self.extents, out)


@dataclass(frozen=True, eq=False)
class DequantizedRows(Computed):
    """The rows of a table, whose bytes are read as `stored`, at the ids of the first input."""

    source: Affine
    stored: DType


@operator("GATHER", inputs=("input", "indices"), options={"axis": 0, "batch_dims": 0})
def prepare_gather(node: Node) -> Plan:
    x, indices = node.input("input"), node.input("indices")
    node.expect_dtype(indices, np.int16, *INDICES)
    axis, shared = node.axis(node.options["axis"], x.rank), node.options["batch_dims"]
    shared += indices.rank if shared < 0 else 0
    if not 0 <= shared <= min(axis, indices.rank) or x.shape[:shared] != indices.shape[:shared]:
        raise node.error(f"{x.shape} and {indices.shape} cannot share {shared} axes before {axis}")
    picked, inner = indices.shape[shared:], x.shape[axis + 1 :]
    return Gather(
        (TensorType(x.shape[:axis] + picked + inner, x.dtype),),
        batch=math.prod(x.shape[:shared]),
        outer=math.prod(x.shape[shared:axis]),
        extents=(x.shape[axis],),
        inner=math.prod(inner),
        count=math.prod(picked),
        axis=None if shared else axis,
    )


@operator("GATHER_ND", inputs=("input", "indices"))
def prepare_gather_nd(node: Node) -> Plan:
    x, indices = node.input("input"), node.input("indices")
    node.expect_dtype(indices, np.int16, *INDICES)
    if indices.rank == 0 or indices.shape[-1] > x.rank:
        raise node.mismatch(indices, f"a last axis of at most {x.rank}", f"shape {indices.shape}")
    picked, depth = indices.shape[:-1], indices.shape[-1]
    outputs = (TensorType(picked + x.shape[depth:], x.dtype),)
    return Gather(outputs, 1, 1, x.shape[:depth], math.prod(x.shape[depth:]), math.prod(picked))


@operator("EMBEDDING_LOOKUP", inputs=("ids", "table"), types=(np.int32,))
def prepare_embedding_lookup(node: Node) -> Plan:
    table, (count,) = node.input("table"), node.expect_rank(node.input("ids"), 1)
    if table.rank < 2:
        raise node.mismatch(table, "rank 2 or more", f"shape {table.shape}")
    rows, *row = table.shape
    if table.dtype in BYTES and node.output.dtype in (np.float32, np.float16):
        dequantize = row_dequantizer(node, table)
        # Older converters label symmetric int8 weights as uint8.
        symmetric = not (table.bits or node.quantization(table, per_axis=True).zero_points.any())
        dtype = np.int8 if symmetric else table.dtype
        return DequantizedRows(
            (TensorType((count, *row), node.output.dtype),),
            lambda ids, stored: dequantize(stored.view(dtype), indexing.expect_within(ids, rows)),
            varying_affine(node, table, table.shape),
            np.dtype(dtype),
        )
    outputs = (TensorType((count, *row), table.dtype),)
    return Gather(outputs, 1, 1, (rows,), math.prod(row), count, data_input=1, index_input=0)


@operator(
    "EMBEDDING_LOOKUP_SPARSE",
    inputs=("ids", "indices", "dense_shape", "weights", "table"),
    types=(np.int32,),
    options={"combiner": "SUM"},
)
def prepare_sparse_embedding_lookup(node: Node) -> Plan:
    ids, indices = matching_inputs(node, "ids", "indices")
    table, weights = matching_inputs(node, "table", "weights")
    node.expect_dtype(table, np.float32)
    node.expect_shape(weights, node.expect_rank(ids, 1))
    dense_shape, combiner = sizes(node, node.input("dense_shape")), node.options["combiner"]
    node.expect_shape(indices, (ids.size, len(dense_shape)))
    if table.rank < 2 or not dense_shape:
        raise node.error(f"cannot look up rows of {table.shape} for a shape of {dense_shape}")
    if combiner not in ("SUM", "MEAN", "SQRTN"):
        raise node.unsupported(f"the combiner {combiner!r} is not supported")
    kernel = partial(indexing.combine_embeddings, shape=dense_shape[:-1], combiner=combiner)
    return Traced((TensorType(dense_shape[:-1] + table.shape[1:], table.dtype),), kernel)


@operator("REVERSE_SEQUENCE", inputs=("input", "lengths"), options={"seq_dim": 0, "batch_dim": 0})
def prepare_reverse_sequence(node: Node) -> Plan:
    x, lengths = node.input("input"), node.input("lengths")
    axis, batch_axis = (node.axis(node.options[name], x.rank) for name in ("seq_dim", "batch_dim"))
    if axis == batch_axis:
        raise node.error(f"axis {axis} cannot be both the sequence and the batch")
    node.expect_dtype(lengths, *INDICES)
    node.expect_shape(lengths, (x.shape[batch_axis],))
    return Traced((x.type,), partial(indexing.reverse_prefixes, axis=axis, batch_axis=batch_axis))
