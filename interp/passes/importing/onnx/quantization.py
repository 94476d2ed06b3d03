"""QuantizeLinear and DequantizeLinear: exact arithmetic when alone, integers when in pairs."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from interp.errors import UnsupportedError
from interp.ir import DType, Operation, Quantization, Tensor
from interp.passes.importing.blocks import quantized
from interp.passes.importing.blocks.choices import clip
from interp.passes.importing.blocks.movement import along, iota, reshape
from interp.passes.importing.registry import converts, converts_pattern
from interp.passes.importing.value import Value, op

_BYTES = (np.int8, np.uint8)


@converts("onnx::QuantizeLinear", widens="nothing")
def quantize(
    x: Value,
    scale: Value,
    zero: Value | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: DType | None = None,
    precision: Literal[0, 1] = 0,
    saturate: int = 1,
) -> Value:
    """`saturate` concerns 8-bit floats only."""
    if scale.dtype != np.float32:
        raise UnsupportedError(f"a scale of {scale.dtype} is not supported")
    dtype = output_dtype or np.dtype(np.uint8 if zero is None else zero.dtype)
    steps = op("ROUND", x.cast(np.float32) / _spread(scale, x, axis, block_size))
    if zero is not None:
        steps = steps + _spread(zero, x, axis, block_size).cast(np.float32)
    return clip(steps, np.iinfo(dtype).min, np.iinfo(dtype).max).cast(dtype)


@converts("onnx::DequantizeLinear", widens="nothing")
def dequantize(
    x: Value,
    scale: Value,
    zero: Value | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: DType | None = None,
) -> Value:
    is_plain = x.is_constant and x.dtype in _BYTES and not block_size and not output_dtype
    if is_plain and (stored := _as_int8(scale, zero, x.dtype, axis % max(x.rank, 1))):
        data = x.data() if x.dtype == np.int8 else (x.data() ^ 128).view(np.int8)
        return quantized.dequantized(Value(Tensor.constant(x.tensor.name, data, stored)))
    steps = x.cast(np.float32)
    if zero is not None:
        steps = steps - _spread(zero, x, axis, block_size).cast(np.float32)
    y = steps * _spread(scale, x, axis, block_size).cast(np.float32)
    return y.cast(output_dtype or scale.dtype)


@converts_pattern(
    """
    stored = onnx::QuantizeLinear(x, scale: const, zero?: const, ...)
    y = onnx::DequantizeLinear(stored, same_scale: const, same_zero?: const, ...)
    """,
    guard=lambda nodes: _is_byte_pair(nodes),
    widens="nothing",
)
def quantized_pair(x: Value, scale: Value, zero: Value | None) -> Value:
    target = _as_int8(scale, zero, np.dtype(np.uint8 if zero is None else zero.dtype), 0)
    assert target
    return quantized.dequantized(quantized.quantized(x.cast(np.float32), target))


def _is_byte_pair(nodes: Sequence[Operation]) -> bool:
    """Whether both nodes have the same single scale and zero point, and no unusual attribute."""
    found = []
    for node in nodes:
        scale, *zero = map(Value, node.operands[1:])
        dtype = zero[0].dtype if zero else np.dtype(np.uint8)
        is_usual = not any(map(node.options.get, ("block_size", "output_dtype", "precision")))
        found.append(_as_int8(scale, zero[0] if zero else None, dtype, 0) if is_usual else None)
    return found[0] is not None and found[0].per_tensor and found[0] == found[1]


def _as_int8(scale: Value, zero: Value | None, dtype: DType, axis: int) -> Quantization | None:
    """None unless the parameters are constants that TFLite can hold."""
    if not (scale.is_constant and (zero is None or zero.is_constant) and scale.dtype == np.float32):
        return None
    scales = scale.data().reshape(-1)
    zeros = 0 if zero is None else zero.data().reshape(-1).astype(np.int64)
    usable = dtype in _BYTES and (np.isfinite(scales) & (scales > 0)).all()
    return Quantization.of(scales, zeros - 128 * (dtype == np.uint8), axis) if usable else None


def _spread(parameter: Value, x: Value, axis: int, block_size: int) -> Value:
    """A scale or a zero point, in a shape that broadcasts against x."""
    if block_size:
        return op("GATHER", parameter, iota(x.sizes[axis]) // block_size, axis=x.axis(axis))
    if parameter.signature in ((), (1,)):
        return reshape(parameter, [])
    return along(parameter, x.axis(axis), x.rank)
