"""Operators that put a border around their input, or gaps within it."""

import math
from itertools import product

import numpy as np

from cker.strided import View
from interp.ir import Array, Shape, Tensor, TensorType
from interp.ops.movement import expect_one_value, margins, sizes, window
from interp.ops.node import Node
from interp.ops.plan import Copy, Move, Plan
from interp.ops.registry import operator

# MIRROR_PAD takes three moves for each padded axis, multiplied together.
_MOST_MIRRORED_AXES = 6


@operator("PAD", "PADV2", inputs=("input", "paddings", "value?"))
def prepare_pad(node: Node) -> Plan:
    x = node.input("input")
    amounts = margins(node, node.input("paddings"), x.rank)
    ranges = [range(before, before + n) for n, (before, _) in zip(x.shape, amounts)]
    shape = _padded_shape(x, amounts)
    return _scatter(node, View.dense(x.shape), window(shape, ranges), shape)


@operator("DILATE", inputs=("input", "dilations", "value"))
def prepare_dilate(node: Node) -> Plan:
    x, dilations = node.input("input"), node.input("dilations")
    node.expect_shape(dilations, (x.rank,))
    steps = sizes(node, dilations)
    if 0 in steps:
        raise node.mismatch(dilations, "positive steps", steps)
    return _spread(node, (0,) * x.rank, (0,) * x.rank, steps)


@operator(
    "STABLEHLO_PAD",
    inputs=("input", "value"),
    options=dict.fromkeys(("edge_padding_low", "edge_padding_high", "interior_padding"), ()),
)
def prepare_stablehlo_pad(node: Node) -> Plan:
    names = ("edge_padding_low", "edge_padding_high", "interior_padding")
    low, high, interior = (tuple(node.options[name] or ()) for name in names)
    rank = node.input("input").rank
    if not len(low) == len(high) == len(interior) == rank or min(interior, default=0) < 0:
        raise node.error(f"the paddings {low}, {high} and {interior} do not suit rank {rank}")
    return _spread(node, low, high, tuple(gap + 1 for gap in interior))


@operator("MIRROR_PAD", inputs=("input", "paddings"), options={"mode": "REFLECT"})
def prepare_mirror_pad(node: Node) -> Plan:
    x, mode = node.input("input"), node.options["mode"]
    if mode not in ("REFLECT", "SYMMETRIC"):
        raise node.unsupported(f"the mode {mode!r} is not supported")
    amounts = margins(node, node.input("paddings"), x.rank)
    skip = int(mode == "REFLECT")
    if any(max(pair) > max(n - skip, 0) for n, pair in zip(x.shape, amounts)):
        raise node.error(f"{x.shape} is too small to mirror by {amounts}")
    if sum(map(any, amounts)) > _MOST_MIRRORED_AXES:
        raise node.unsupported(f"at most {_MOST_MIRRORED_AXES} axes can be padded")
    shape = _padded_shape(x, amounts)
    parts = (_mirrored_parts(n, *pair, skip) for n, pair in zip(x.shape, amounts))
    moves = (
        Move(window(x.shape, [read for read, _ in part]), window(shape, [to for _, to in part]))
        for part in product(*parts)
    )
    return Copy((TensorType(shape, x.dtype),), tuple(moves))


def stored_zero(node: Node) -> Array:
    """What stands for nothing in the output: its zero point, or the empty string."""
    y = node.output
    if y.dtype.kind in "iu" and y.quantization is not None:
        return np.array(node.quantization(y, per_axis=True).zero_point, y.dtype)
    return np.array(b"", object) if y.dtype.hasobject else np.zeros((), y.dtype)


def _padded_shape(x: Tensor, amounts: list[tuple[int, int]]) -> Shape:
    return tuple(n + sum(pair) for n, pair in zip(x.shape, amounts))


def _mirrored_parts(n: int, before: int, after: int, skip: int) -> list[tuple[range, range]]:
    """Along one axis, the indices read and written by each border and by the middle."""
    parts = [
        (range(skip, skip + before)[::-1], range(before)),
        (range(n), range(before, before + n)),
        (range(n - skip - after, n - skip)[::-1], range(before + n, before + n + after)),
    ]
    return [part for part in parts if part[0]]


def _spread(node: Node, low: Shape, high: Shape, steps: Shape) -> Plan:
    """Set elements `steps` apart, between borders. A negative border cuts elements off."""
    x = node.input("input")
    shape, read, written = [], [], []
    for n, before, after, step in zip(x.shape, low, high, steps):
        size = max(before + max((n - 1) * step + 1, 0) + after, 0)
        kept = range(n)[max(-(before // step), 0) : max(-((before - size) // step), 0)]
        shape.append(size)
        read.append(kept)
        written.append(range(before + kept.start * step, before + kept.stop * step, step))
    return _scatter(node, window(x.shape, read), window(tuple(shape), written), tuple(shape))


def _scatter(node: Node, source: View, destination: View, shape: Shape) -> Plan:
    """Make one move, and fill the rest of the output with the `value` operand."""
    x, value = node.input("input"), node.optional("value")
    outputs, moves = (TensorType(shape, x.dtype),), (Move(source, destination),)
    if value is None:
        node.expect_dtype(node.output, x.dtype)
        return Copy(outputs, moves, stored_zero(node))
    node.expect_dtype(value, x.dtype)
    expect_one_value(node, value)
    if value.is_constant:
        return Copy(outputs, moves, node.value(value).reshape(()))
    everything = View.dense([math.prod(shape)])
    filling = Move(View.dense(()).broadcast_to(everything.shape), everything, len(node.inputs) - 1)
    return Copy(outputs, (filling, *moves))
