"""Operators that move blocks of an image between its spatial axes and its depth or batch."""

import math
from itertools import product

from cker.strided import View
from interp.ir import Shape, TensorType
from interp.ops.movement import margins, read_out, sizes, window
from interp.ops.node import Node
from interp.ops.pad import stored_zero
from interp.ops.plan import Copy, Move, Plan
from interp.ops.registry import operator

_SWAP_BLOCK_AXES = (0, 1, 3, 2, 4, 5)


@operator("SPACE_TO_DEPTH", inputs=("input",), options={"block_size": 0})
def prepare_space_to_depth(node: Node) -> Plan:
    x, block = node.input("input"), node.options["block_size"]
    batch, height, width, depth = node.expect_rank(x, 4)
    if block < 1 or height % block or width % block:
        raise node.error(f"blocks of {block} do not divide the height and width of {x.shape}")
    rows, columns = height // block, width // block
    source = View.dense((batch, rows, block, columns, block, depth)).transpose(_SWAP_BLOCK_AXES)
    return read_out(x, source, (batch, rows, columns, block * block * depth))


@operator("DEPTH_TO_SPACE", inputs=("input",), options={"block_size": 0})
def prepare_depth_to_space(node: Node) -> Plan:
    x, block = node.input("input"), node.options["block_size"]
    batch, rows, columns, stacked = node.expect_rank(x, 4)
    if block < 1 or stacked % (block * block):
        raise node.error(f"blocks of {block} by {block} do not divide the depth of {x.shape}")
    depth = stacked // (block * block)
    source = View.dense((batch, rows, columns, block, block, depth)).transpose(_SWAP_BLOCK_AXES)
    return read_out(x, source, (batch, rows * block, columns * block, depth))


@operator("SPACE_TO_BATCH_ND", inputs=("input", "block_shape", "margins"))
def prepare_space_to_batch(node: Node) -> Plan:
    x, (block, amounts) = node.input("input"), _block_and_margins(node)
    batch, *space, depth = x.shape
    padded = [n + sum(pair) for n, pair in zip(space, amounts)]
    if any(n % size for n, size in zip(padded, block)):
        raise node.error(f"blocks of {block} do not divide the padded sizes {tuple(padded)}")
    shape = (batch * math.prod(block), *(n // size for n, size in zip(padded, block)), depth)
    moves = tuple(Move(*views) for views in _matching_views(x.shape, shape, block, amounts))
    node.expect_dtype(node.output, x.dtype)
    fill = stored_zero(node) if any(map(any, amounts)) else None
    return Copy((TensorType(shape, x.dtype),), moves, fill)


@operator("BATCH_TO_SPACE_ND", inputs=("input", "block_shape", "margins"))
def prepare_batch_to_space(node: Node) -> Plan:
    x, (block, amounts) = node.input("input"), _block_and_margins(node)
    batch, *counts, depth = x.shape
    space = [count * size - sum(pair) for count, size, pair in zip(counts, block, amounts)]
    if batch % math.prod(block) or min(space) < 0:
        raise node.error(f"blocks of {block} and crops of {amounts} do not suit {x.shape}")
    shape = (batch // math.prod(block), *space, depth)
    views = _matching_views(shape, x.shape, block, amounts)
    return Copy((TensorType(shape, x.dtype),), tuple(Move(read, to) for to, read in views))


def _block_and_margins(node: Node) -> tuple[Shape, list[tuple[int, int]]]:
    rank = len(node.expect_rank(node.input("input"), 3, 4)) - 2
    operand = node.input("block_shape")
    node.expect_shape(operand, (rank,))
    block = sizes(node, operand)
    if 0 in block:
        raise node.mismatch(operand, "positive sizes", block)
    return block, margins(node, node.input("margins"), rank)


def _matching_views(
    image: Shape, batched: Shape, block: Shape, amounts: list[tuple[int, int]]
) -> list[tuple[View, View]]:
    """Views of the image and of its batched form that hold the same elements.

    Each has the axes: batch, a block and a place within it for each spatial axis, and depth.
    """
    rank, (batch, *space, depth) = len(block), image
    batch_stride, *strides, _ = View.dense(image).strides
    block_and_place = [axis for i in range(rank) for axis in (rank + 1 + i, i)]
    order = (rank, *block_and_place, 2 * rank + 1)
    split_strides = [s for size, stride in zip(block, strides) for s in (size * stride, stride)]
    origin = -sum(before * stride for (before, _), stride in zip(amounts, strides))
    runs = (_runs(before, before + n, size) for n, size, (before, _) in zip(space, block, amounts))
    views = []
    for run in product(*runs):
        ranges = [range(batch), *(indices for pair in run for indices in pair), range(depth)]
        ranges_as_batched = [ranges[order.index(axis)] for axis in range(len(order))]
        stacked = window((*block, batch, *batched[1:]), ranges_as_batched).transpose(order)
        view_strides = (batch_stride, *split_strides, 1)
        offset = origin + sum(kept.start * stride for kept, stride in zip(ranges, view_strides))
        views.append((View(stacked.shape, view_strides, offset), stacked))
    return views


def _runs(start: int, stop: int, size: int) -> list[tuple[range, range]]:
    """Positions `start` to `stop`, as (blocks, places): a part block, whole ones, a part block."""
    first, last = -(-start // size), stop // size
    if first > last:
        return [(range(last, first), range(start % size, stop % size))]
    runs = [
        (range(first - 1, first), range(start % size or size, size)),
        (range(first, last), range(size)),
        (range(last, last + 1), range(stop % size)),
    ]
    return [(blocks, places) for blocks, places in runs if blocks and places]
