"""What the operators that only move elements share."""

from collections.abc import Sequence

from cker.strided import View
from interp.ir import Shape, Tensor, TensorType
from interp.ops.node import Node
from interp.ops.plan import Alias, Copy, Move, Plan


def sizes(node: Node, tensor: Tensor) -> Shape:
    """The value of an operand that is a vector of sizes or counts."""
    node.expect_rank(tensor, 1)
    values = node.integers(tensor)
    if min(values, default=0) < 0:
        raise node.mismatch(tensor, "no negative size", values)
    return values


def expect_one_value(node: Node, tensor: Tensor) -> None:
    if tensor.size != 1:
        raise node.mismatch(tensor, "one value", f"shape {tensor.shape}")


def one_integer(node: Node, tensor: Tensor) -> int:
    expect_one_value(node, tensor)
    return node.integers(tensor)[0]


def margins(node: Node, tensor: Tensor, rank: int) -> list[tuple[int, int]]:
    """The value of an operand that gives an amount before and after each of `rank` axes."""
    node.expect_shape(tensor, (rank, 2))
    values = node.integers(tensor)
    if min(values, default=0) < 0:
        raise node.mismatch(tensor, "no negative amount", values)
    return list(zip(values[::2], values[1::2]))


def with_size(shape: Shape, axis: int, *size: int) -> Shape:
    """The shape with one axis replaced by any number of others."""
    return (*shape[:axis], *size, *shape[axis + 1 :])


def window(shape: Shape, ranges: Sequence[range]) -> View:
    """These indices along the leading axes of a dense array."""
    view = View.dense(shape)
    for axis, indices in enumerate(ranges):
        # A step that is never taken may be large enough to overflow a stride.
        start, count = indices.start, len(indices)
        view = view.take(axis, indices if count > 1 else range(start, start + count))
    return view


def read_out(x: Tensor, source: View, shape: Shape | None = None, position: int = 0) -> Plan:
    """Output a view of `x`, the input at `position`, under its own shape or another."""
    outputs = (TensorType(source.shape if shape is None else shape, x.dtype),)
    destination = View.dense(source.shape)
    strides = zip(source.shape, source.strides, destination.strides)
    in_order = all(n == 1 or found == dense for n, found, dense in strides)
    # A dynamic axis that happens to be 1 must not change the kind of plan.
    if in_order and source.size == x.size and position == 0 and not x.dynamic_axes:
        return Alias(outputs)
    return Copy(outputs, (Move(source, destination, position),))
