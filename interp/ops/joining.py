"""Operators that join tensors along an axis, or cut one apart."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

from cker.affine import requantize_in_float
from cker.strided import View
from interp.ir import Shape, Tensor, TensorType
from interp.ops.activation import FUSED_ACTIVATION
from interp.ops.elementwise import BYTES, affine
from interp.ops.movement import one_integer, with_size
from interp.ops.node import Node
from interp.ops.plan import Copy, Formula, Move, Plan
from interp.ops.registry import operator


@operator("CONCATENATION", inputs=("values", "values*"), options={"axis": 0, **FUSED_ACTIVATION})
def prepare_concatenation(node: Node) -> Plan:
    if node.options["fused_activation_function"] != "NONE":
        raise node.unsupported("a fused activation is not supported")
    values = node.variadic("values")
    shapes = [tensor.shape or (1,) for tensor in values]
    first = shapes[0]
    axis = node.axis(node.options["axis"], len(first))
    for tensor, shape in zip(values, shapes):
        if len(shape) != len(first) or with_size(shape, axis) != with_size(first, axis):
            raise node.mismatch(tensor, f"shape {first}, but for axis {axis}", tensor.shape)
    return _join(node, values, first, axis, [shape[axis] for shape in shapes])


@operator("PACK", inputs=("values", "values*"), options={"axis": 0})
def prepare_pack(node: Node) -> Plan:
    values = node.variadic("values")
    shape = values[0].shape
    axis = node.axis(node.options["axis"], len(shape) + 1)
    for tensor in values:
        node.expect_shape(tensor, shape)
    return _join(node, values, (*shape[:axis], 1, *shape[axis:]), axis, [1] * len(values))


@operator("UNPACK", inputs=("input",), outputs=None, options={"axis": 0})
def prepare_unpack(node: Node) -> Plan:
    x = node.input("input")
    axis = node.axis(node.options["axis"], x.rank)
    if x.shape[axis] != len(node.outputs):
        raise node.mismatch(x, f"{len(node.outputs)} slices on axis {axis}", f"shape {x.shape}")
    outputs = (TensorType(with_size(x.shape, axis), x.dtype),) * len(node.outputs)
    return Copy(outputs, _cut(x, axis, [1] * len(outputs)).moves)


@operator("SPLIT", inputs=("axis", "input"), outputs=None)
def prepare_split(node: Node) -> Plan:
    x, count = node.input("input"), len(node.outputs)
    axis = node.axis(one_integer(node, node.input("axis")), x.rank)
    if count == 0 or x.shape[axis] % count:
        raise node.error(f"cannot split axis {axis} of {x.shape} into {count} equal parts")
    return _cut(x, axis, [x.shape[axis] // count] * count, position=1)


@operator("SPLIT_V", inputs=("input", "sizes", "axis"), outputs=None)
def prepare_split_v(node: Node) -> Plan:
    x, requested = node.input("input"), node.integers(node.input("sizes"))
    axis = node.axis(one_integer(node, node.input("axis")), x.rank)
    lengths = list(requested)
    if lengths.count(-1) == 1:
        lengths[lengths.index(-1)] = x.shape[axis] - (sum(lengths) + 1)
    if min(lengths, default=0) < 0 or sum(lengths) != x.shape[axis]:
        raise node.error(f"cannot split axis {axis} of {x.shape} into the sizes {requested}")
    return _cut(x, axis, lengths)


def _sections(shape: Shape, axis: int, lengths: Sequence[int]) -> list[View]:
    whole, bounds = View.dense(shape), accumulate(lengths, initial=0)
    return [whole.take(axis, range(start, stop)) for start, stop in pairwise(bounds)]


def _join(node: Node, values: list[Tensor], like: Shape, axis: int, lengths: list[int]) -> Plan:
    shape, dtype = with_size(like, axis, sum(lengths)), values[0].dtype
    moves = []
    for position, (tensor, section) in enumerate(zip(values, _sections(shape, axis, lengths))):
        node.expect_dtype(tensor, dtype)
        formula = _rescaling(node, tensor)
        moves.append(Move(View.dense(section.shape), section, position, formula=formula))
    return Copy((TensorType(shape, dtype),), tuple(moves))


def _rescaling(node: Node, tensor: Tensor) -> Formula | None:
    """Wider types are copied whatever their scales."""
    stored = tensor.quantization, node.output.quantization
    if tensor.dtype not in BYTES or None in stored or stored[0] == stored[1]:
        return None
    source, target = affine(node, tensor), affine(node, node.output)
    return Formula.of(requantize_in_float, source=source, target=target)


def _cut(x: Tensor, axis: int, lengths: Sequence[int], position: int = 0) -> Copy:
    sections = _sections(x.shape, axis, lengths)
    return Copy(
        tuple(TensorType(section.shape, x.dtype) for section in sections),
        tuple(Move(view, View.dense(view.shape), position, i) for i, view in enumerate(sections)),
    )
