"""Changes of type: quantising, dequantising and casting."""

from collections.abc import Callable
from functools import partial

import numpy as np

from cker import affine as kernels
from cker import arithmetic, casts
from cker.affine import Affine
from cker.fixed_point import round_half_away
from cker.types import Array
from interp.ir import Tensor
from interp.ops.elementwise import (
    QUANTIZED,
    affine,
    broadcast_output,
    integer_range,
    mapped,
)
from interp.ops.node import Node
from interp.ops.plan import Alias, Computed, Elementwise, Formula, Plan, Traced
from interp.ops.registry import operator


@operator("QUANTIZE", inputs=("input",), types=(np.float32, np.float16, *QUANTIZED, np.int32))
def prepare_quantize(node: Node) -> Plan:
    x, y = node.input("input"), node.output
    if x.dtype.kind != "f":
        node.expect_dtype(y, *QUANTIZED, np.int32)
        source, target = affine(node, x), affine(node, y)
        if source == target:
            return Alias((x.type,))
        return mapped(node, kernels.requantize, y.dtype, source=source, target=target)
    node.expect_dtype(y, *QUANTIZED)
    quantization = node.quantization(y, per_axis=True)
    if quantization.per_tensor:
        return mapped(node, kernels.quantize, y.dtype, target=affine(node, y))
    if quantization.block_size:
        raise node.unsupported("quantising into blocks is not supported")
    kernel = partial(kernels.quantize, target=varying_affine(node, y, x.shape))
    return Traced(broadcast_output(node, y.dtype), kernel)


@operator("DEQUANTIZE", inputs=("input",))
def prepare_dequantize(node: Node) -> Plan:
    x, outputs = node.input("input"), broadcast_output(node, np.float32)
    if "float" in x.dtype.name:
        return Elementwise(outputs, Formula.of(casts.convert, dtype=np.dtype(np.float32)))
    node.expect_dtype(x, *QUANTIZED, np.int32)
    quantization = node.quantization(x, per_axis=True)
    if quantization.per_tensor and quantization.scale > 0:
        # Arithmetic is cheaper than a table of floats.
        return Elementwise(outputs, Formula.of(kernels.dequantize, source=affine(node, x)))
    if quantization.block_size:
        return Computed(outputs, row_dequantizer(node, x))
    return Traced(outputs, partial(kernels.dequantize, source=varying_affine(node, x, x.shape)))


@operator("CAST", inputs=("input",))
def prepare_cast(node: Node) -> Plan:
    x, y = node.input("input"), node.output
    for tensor in (x, y):
        if tensor.dtype.hasobject or tensor.dtype.names:
            raise node.unsupported(f"{node.describe(tensor)}: only numbers can be cast")
    if x.dtype == y.dtype and y.bits in (None, x.bits):
        return Alias((x.type,))
    if y.dtype.kind in "iu" and (x.dtype.kind not in "biu" or y.bits):
        formula = Formula.of(casts.truncate, dtype=y.dtype, clamp=integer_range(y))
    else:
        formula = Formula.of(casts.convert, dtype=y.dtype)
    if x.dtype.kind == "c" and y.dtype.kind != "c":
        formula = Formula.of(casts.of_real_part, formula=formula)
    return Elementwise(broadcast_output(node, y.dtype), formula)


@operator("REAL", "IMAG", "COMPLEX_ABS", inputs=("input",), types=(np.complex64, np.complex128))
def prepare_complex_part(node: Node) -> Plan:
    name, dtype = node.kind.removeprefix("COMPLEX_").lower(), node.input("input").dtype
    return mapped(node, arithmetic.call, np.finfo(dtype).dtype, name=name)


@operator(
    "FAKE_QUANT",
    inputs=("input",),
    types=(np.float32,),
    options={"min": 0.0, "max": 0.0, "num_bits": 0, "narrow_range": False},
)
def prepare_fake_quant(node: Node) -> Plan:
    low, high = (np.float32(node.options[name]) for name in ("min", "max"))
    bits, first = node.options["num_bits"], int(node.options["narrow_range"])
    if not (2 <= bits <= 16 and 0 < high - low < np.inf):
        raise node.error(f"expected 2 to 16 bits and min < max, found {bits}, {low} and {high}")
    last = (1 << bits) - 1
    step = (high - low) / (last - first)
    # The range moves by less than a step, so that zero is one of its levels.
    zero = round_half_away(np.clip(first - low / step, first, last))
    low, high = (first - zero) * step, (last - zero) * step
    return mapped(node, kernels.fake_quantize, low=float(low), high=float(high), step=float(step))


def row_dequantizer(node: Node, tensor: Tensor) -> Callable[..., Array]:
    """A kernel `f(stored, rows)` for any quantisation. By default it converts all the rows."""
    quantization = node.quantization(tensor, per_axis=True)
    source = varying_affine(node, tensor, tensor.shape)
    axis, block_size = quantization.axis, 0 if quantization.per_tensor else quantization.block_size
    return partial(kernels.dequantize_rows, source=source, axis=axis, block_size=block_size)


def varying_affine(node: Node, tensor: Tensor, shape: tuple[int, ...]) -> Affine:
    """The scales and zero points, however many, in arrays of the tensor's rank."""
    quantization = node.quantization(tensor, per_axis=True)
    expected = [1] * len(shape)
    if not quantization.per_tensor:
        axis, block_size = node.axis(quantization.axis, len(shape)), quantization.block_size
        expected = list(shape) if block_size else expected
        expected[axis] = -(-shape[axis] // (block_size or 1))
    if quantization.scales.size != np.prod(expected):
        raise node.mismatch(tensor, f"{np.prod(expected)} scales", quantization.scales.size)
    scales = quantization.scales.reshape(expected)
    zero_points = quantization.zero_points.astype(np.int32).reshape(expected)
    return Affine(scales, zero_points, tensor.dtype, integer_range(tensor))
