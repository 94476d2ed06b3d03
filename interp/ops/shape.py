"""Operators that report a shape, change one, or make a tensor from one."""

import math

import numpy as np

from cker.broadcasting import broadcast_sizes
from cker.strided import View
from interp.ir import Array, DType, Shape, Tensor, TensorType
from interp.limits import current_limits
from interp.ops.elementwise import INDICES, broadcast_shape, matching_inputs
from interp.ops.movement import one_integer, read_out, sizes
from interp.ops.node import Node
from interp.ops.plan import Alias, Arrays, Computed, Context, Copy, Deferred, Known, Plan, Traced
from interp.ops.registry import operator

_LARGEST_FLOAT32 = float(np.finfo(np.float32).max)


@operator("SHAPE", inputs=("input",), options={"out_type": np.dtype(np.int32)})
def prepare_shape(node: Node) -> Plan:
    dtype = np.int64 if node.options["out_type"] == np.int64 else np.int32
    return Known.of(np.array(node.input("input").shape, dtype))


@operator("RANK", inputs=("input",))
def prepare_rank(node: Node) -> Plan:
    return Known.of(np.array(node.input("input").rank, np.int32))


@operator("BROADCAST_ARGS", inputs=("x", "y"), types=INDICES)
def prepare_broadcast_args(node: Node) -> Plan:
    x, y = matching_inputs(node, "x", "y")
    if x.is_constant and y.is_constant:
        return Known.of(np.array(broadcast_shape(node, sizes(node, x), sizes(node, y)), x.dtype))
    length = max(node.expect_rank(x, 1), node.expect_rank(y, 1))
    return Traced((TensorType(length, x.dtype),), broadcast_sizes)


@operator("RESHAPE", inputs=("input", "shape?"), options={"new_shape": None})
def prepare_reshape(node: Node) -> Plan:
    x, requested = node.input("input"), _requested_shape(node)
    shape = list(requested)
    if shape.count(-1) == 1:
        # Leaving zeros out lets an empty tensor keep the size of its other axes.
        total = math.prod(n for n in x.shape if n) if 0 in shape else x.size
        shape[shape.index(-1)] = total // math.prod(n for n in shape if n not in (0, -1))
    if min(shape, default=0) < 0 or math.prod(shape) != x.size:
        raise node.error(f"cannot reshape {x.shape} to {requested}")
    return _reshaped(x, tuple(shape))


@operator("SQUEEZE", inputs=("input",), options={"squeeze_dims": ()})
def prepare_squeeze(node: Node) -> Plan:
    x = node.input("input")
    units = {axis for axis, n in enumerate(x.shape) if n == 1}
    axes = {node.axis(axis, x.rank) for axis in node.options["squeeze_dims"] or ()} or units
    if not axes <= units:
        raise node.mismatch(x, f"a size of 1 on the axes {sorted(axes)}", f"shape {x.shape}")
    return _reshaped(x, tuple(n for axis, n in enumerate(x.shape) if axis not in axes))


@operator("EXPAND_DIMS", inputs=("input", "axis"))
def prepare_expand_dims(node: Node) -> Plan:
    x = node.input("input")
    axis = node.axis(one_integer(node, node.input("axis")), x.rank + 1)
    return _reshaped(x, (*x.shape[:axis], 1, *x.shape[axis:]))


@operator("DENSIFY", inputs=("input",))
def prepare_densify(node: Node) -> Plan:
    """A sparse constant is already dense in memory."""
    return Alias((node.input("input").type,))


@operator("BITCAST", inputs=("input",))
def prepare_bitcast(node: Node) -> Plan:
    x, y = node.input("input"), node.output
    for tensor in (x, y):
        if tensor.dtype.hasobject or tensor.dtype.names or tensor.bits:
            raise node.unsupported(f"{node.describe(tensor)}: expected numbers of whole bytes")
    shape, width, new_width = x.shape, x.dtype.itemsize, y.dtype.itemsize
    if new_width < width:
        shape = (*shape, width // new_width)
    elif new_width > width:
        if shape[-1:] != (new_width // width,):
            raise node.mismatch(x, f"a last axis of {new_width // width}", f"shape {shape}")
        shape = shape[:-1]
    return Alias((TensorType(shape, y.dtype),))


@operator("FILL", inputs=("dims", "value"), types=INDICES)
def prepare_fill(node: Node) -> Plan:
    value = node.input("value")
    node.expect_rank(value, 0)
    return read_out(value, View.dense(()).broadcast_to(sizes(node, node.input("dims"))), position=1)


@operator("ZEROS_LIKE", inputs=("input",), types=(np.float32, np.float16, *INDICES))
def prepare_zeros_like(node: Node) -> Plan:
    x = node.input("input")
    return Copy((x.type,), (), np.zeros((), x.dtype))


@operator("RANGE", inputs=("start", "limit", "delta"), types=(np.float32, *INDICES))
def prepare_range(node: Node) -> Plan | Deferred:
    operands = matching_inputs(node, "start", "limit", "delta")
    for tensor in operands:
        node.expect_rank(tensor, 0)
    dtype = operands[0].dtype
    if all(tensor.is_constant for tensor in operands):
        first, step, count = _progression(node, *map(node.value, operands))
        output = TensorType((count,), dtype)
        return Computed((output,), lambda *_: _range(first, step, count, dtype))
    node.expect_dtype(node.output, dtype)
    limits = current_limits()

    def run(_: Context, inputs: Arrays) -> list[Array]:
        first, step, count = _progression(node, *inputs)
        limits.check("memory_bytes", count * 8, "the output of RANGE")
        return [_range(first, step, count, dtype)]

    return Deferred(run)


def _progression(node: Node, start: Array, limit: Array, delta: Array) -> tuple[float, float, int]:
    """The first term, the step and the count."""
    first, last, step = start.item(), limit.item(), delta.item()
    count = (last - first) / step if step else math.nan
    if 0 <= count < 2**31 and isinstance(step, int):
        return first, step, -((first - last) // step)
    if 0 <= count < 2**31 and abs(last - first) <= _LARGEST_FLOAT32:
        return first, step, math.ceil((limit[()] - start[()]) / step)  # in float32, as LiteRT does
    raise node.error(f"steps of {delta} do not lead from {start} to {limit}")


def _range(first: float, step: float, count: int, dtype: DType) -> Array:
    if isinstance(step, int):
        return np.arange(int(first), int(first) + count * step, step, dtype=dtype)
    if count < 2:  # the step may be infinite
        return np.full(count, first, dtype)
    return np.arange(first, first + (count - 0.5) * step, step).astype(dtype)


def _reshaped(x: Tensor, shape: Shape) -> Plan:
    return Alias((TensorType(shape, x.dtype),))


def _requested_shape(node: Node) -> Shape:
    """From the operand, or else the option, or else the output, as TFLite Micro's files need."""
    operand, option = node.optional("shape"), tuple(node.options["new_shape"] or ())
    if operand is not None and operand.rank == 1 and operand.dtype in INDICES:
        return node.integers(operand)
    return () if option == (0,) else option or node.output.shape
