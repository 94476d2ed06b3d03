"""Operators that read one regular selection of their input's elements."""

from functools import partial

import numpy as np

from cker import indexing
from cker.strided import View
from interp.ir import Shape, Tensor, TensorType
from interp.ops.elementwise import INDICES, broadcast_shape
from interp.ops.movement import read_out, sizes, window
from interp.ops.node import Node
from interp.ops.plan import Plan, Traced
from interp.ops.registry import operator

_MASKS = ("begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask")


@operator("SLICE", inputs=("input", "begin", "size"))
def prepare_slice(node: Node) -> Plan:
    x = node.input("input")
    for role in ("begin", "size"):
        node.expect_shape(node.input(role), (x.rank,))
    size = node.integers(node.input("size"))
    if _is_computed(node.input("begin")) and all(
        0 <= count <= n for count, n in zip(size, x.shape)
    ):
        return Traced((TensorType(size, x.dtype),), partial(indexing.read_slice, shape=size))
    begin = node.integers(node.input("begin"))
    ranges = [
        range(at, n if count == -1 else at + count) for at, count, n in zip(begin, size, x.shape)
    ]
    if not all(0 <= kept.start <= kept.stop <= n for kept, n in zip(ranges, x.shape)):
        raise node.error(f"a slice of size {size} at {begin} does not fit in {x.shape}")
    return read_out(x, window(x.shape, ranges))


@operator(
    "STRIDED_SLICE",
    inputs=("input", "begin", "end", "strides"),
    options={**dict.fromkeys(_MASKS, 0), "offset": False},
)
def prepare_strided_slice(node: Node) -> Plan:
    x = node.input("input")
    if _is_computed(node.input("begin")) and (plan := _indexed_at_run(node, x)):
        return plan
    ranges: list[range] = []
    shape: list[int] = []
    for entry in _index_entries(node, x.rank):
        if entry is None:
            shape.append(1)
            continue
        n = x.shape[len(ranges)]
        if isinstance(entry, slice):
            ranges.append(_selected(entry, n, node.options["offset"]))
            shape.append(len(ranges[-1]))
        elif -n <= entry < n:
            ranges.append(range(entry % n, entry % n + 1))
        else:
            raise node.error(f"index {entry} is out of range for axis {len(ranges)} of {x.shape}")
    return read_out(x, window(x.shape, ranges), tuple(shape))


@operator("REVERSE_V2", inputs=("input", "axes"))
def prepare_reverse(node: Node) -> Plan:
    x = node.input("input")
    axes = {node.axis(axis, x.rank) for axis in node.integers(node.input("axes"))}
    ranges = [range(n)[:: -1 if axis in axes else 1] for axis, n in enumerate(x.shape)]
    return read_out(x, window(x.shape, ranges))


@operator("TRANSPOSE", inputs=("input", "permutation"))
def prepare_transpose(node: Node) -> Plan:
    x, permutation = node.input("input"), node.input("permutation")
    axes = [node.axis(axis, x.rank) for axis in node.integers(permutation)]
    if sorted(axes) != list(range(x.rank)):
        raise node.mismatch(permutation, f"each of {x.rank} axes once", axes)
    return read_out(x, View.dense(x.shape).transpose(axes))


@operator("BROADCAST_TO", inputs=("input", "shape"))
def prepare_broadcast_to(node: Node) -> Plan:
    x, shape = node.input("input"), sizes(node, node.input("shape"))
    if broadcast_shape(node, x.shape, shape) != shape:
        raise node.error(f"cannot broadcast {x.shape} to {shape}")
    return read_out(x, View.dense(x.shape).broadcast_to(shape))


@operator("TILE", inputs=("input", "multiples"))
def prepare_tile(node: Node) -> Plan:
    x, multiples = node.input("input"), node.input("multiples")
    node.expect_shape(multiples, (x.rank,))
    counts = sizes(node, multiples)
    source = View.dense(_interleave((1,) * x.rank, x.shape)).broadcast_to(
        _interleave(counts, x.shape)
    )
    return read_out(x, source, tuple(count * n for count, n in zip(counts, x.shape)))


def _is_computed(starts: Tensor) -> bool:
    return not starts.is_constant and starts.dtype in INDICES and starts.size > 0


def _indexed_at_run(node: Node, x: Tensor) -> Plan | None:
    """If it only takes single indices and whole axes, no value decides its output's shape."""
    begin, strides = node.input("begin"), node.integers(node.input("strides"))
    no_begin, no_end, ellipsis, new_axis, shrink = (node.options[mask] for mask in _MASKS)
    axes = range(begin.size)
    if ellipsis or new_axis or shrink & no_begin or strides != (1,) * begin.size:
        return None
    if not all((shrink | no_begin & no_end) >> axis & 1 for axis in axes) or begin.size > x.rank:
        return None
    for role in ("begin", "end", "strides"):
        node.expect_shape(node.input(role), (begin.size,))
    is_indexed = np.array([axis in axes and shrink >> axis & 1 for axis in range(x.rank)], bool)
    shape = tuple(n for n, is_dropped in zip(x.shape, is_indexed) if not is_dropped)
    return Traced(
        (TensorType(shape, x.dtype),), partial(indexing.index_axes, is_indexed=is_indexed)
    )


def _interleave(first: Shape, second: Shape) -> Shape:
    return tuple(n for pair in zip(first, second) for n in pair)


def _index_entries(node: Node, rank: int) -> list[int | slice | None]:
    """The numpy index that the operands and masks spell, with an entry for every axis."""
    operands = [node.input(role) for role in ("begin", "end", "strides")]
    for tensor in operands:
        node.expect_shape(tensor, node.expect_rank(operands[0], 1))
    entries: list[int | slice | None] = []
    ellipsis_at = None
    for i, (begin, end, stride) in enumerate(zip(*map(node.integers, operands))):
        no_begin, no_end, ellipsis, new_axis, shrink = (node.options[m] >> i & 1 for m in _MASKS)
        if ellipsis:
            if ellipsis_at is not None:
                raise node.error("expected at most one ellipsis")
            ellipsis_at = i
        elif new_axis:
            entries.append(None)
        elif stride == 0:
            raise node.mismatch(operands[2], "no stride of zero", 0)
        elif shrink:
            entries.append((0 if stride > 0 else -1) if no_begin else begin)
        else:
            entries.append(slice(None if no_begin else begin, None if no_end else end, stride))
    indexed = len(entries) - entries.count(None)
    if indexed > rank:
        raise node.error(f"{indexed} indices are too many for rank {rank}")
    at = len(entries) if ellipsis_at is None else ellipsis_at
    return [*entries[:at], *[np.s_[:]] * (rank - indexed), *entries[at:]]


def _selected(entry: slice, n: int, stop_is_offset: bool) -> range:
    kept = range(n)[entry]
    if stop_is_offset and entry.stop is not None:
        return range(kept.start, min(max(kept.start + entry.stop, -1), n), kept.step)
    return kept
