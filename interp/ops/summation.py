"""Check the types and scales of a convolution or a matrix product, and choose its arithmetic."""

import numpy as np

from cker.summation import (
    Arithmetic,
    FloatArithmetic,
    HybridArithmetic,
    IntegerArithmetic,
    Rounding,
)
from interp.ir import Array, Tensor
from interp.ops.activation import activation_range
from interp.ops.node import Node

LINEAR_TYPES = (np.float32, np.int8, np.uint8, np.int16)

# The largest scales for which `rescale` and `rescale_wide` still have bits to shift.
_LARGEST_SCALES = {"double": 2.0**30 - 1, "wide": 2.0**14 - 1}


def choose_arithmetic(
    node: Node,
    channel_axis: int,
    rounding: Rounding,
    asymmetric: bool = True,
    weight_scale_first: bool = False,
) -> Arithmetic:
    """The arithmetic for the node's `input`, `weights` and any `bias`, by their types.

    Args:
        channel_axis: The weights' axis of output channels.
        rounding: For integer operands. The other two arguments are for hybrid ones.
    """
    x, weights = node.input("input"), node.input("weights")
    if x.dtype != np.float32:
        return _integer_arithmetic(node, channel_axis, rounding)
    node.expect_dtype(weights, np.float32, np.int8, np.uint8)
    node.expect_dtype(node.output, np.float32)
    if weights.dtype == np.float32:
        return FloatArithmetic(activation_range(node))
    scales, zero_point = _weight_quantization(node, weights, channel_axis)
    if zero_point and weights.dtype == np.int8:
        raise node.mismatch(weights, "a zero point of 0 with float input", zero_point)
    return HybridArithmetic(scales, asymmetric, activation_range(node), weight_scale_first)


def check_bias(node: Node, channels: int) -> Tensor | None:
    x, bias = node.input("input"), node.optional("bias")
    if bias is not None:
        if x.dtype == np.int16:
            node.expect_dtype(bias, np.int32, np.int64)
        else:
            node.expect_dtype(bias, np.float32 if x.dtype == np.float32 else np.int32)
        if bias.size != channels:
            raise node.mismatch(bias, f"{channels} elements", f"shape {bias.shape}")
        if bias.quantization and bias.dtype.kind == "i":
            node.quantization(bias, per_axis=True)  # no result depends on it, but damage shows
    return bias


def has_constant_weights(node: Node) -> bool:
    bias = node.optional("bias")
    return node.input("weights").is_constant and (bias is None or bias.is_constant)


def convolution_rounding(node: Node) -> Rounding:
    """int16 convolutions sum in 64 bits, unless their bias says that 32 are enough."""
    bias = node.optional("bias")
    narrow = (bias.dtype if bias else node.options.get("quantized_bias_type")) == np.int32
    return "wide" if node.input("input").dtype == np.int16 and not narrow else "double"


def _integer_arithmetic(node: Node, channel_axis: int, rounding: Rounding) -> IntegerArithmetic:
    x, weights = node.input("input"), node.input("weights")
    node.expect_dtype(weights, x.dtype, *([np.int8] if x.dtype == np.int16 else []))
    weight_scales, weight_zero_point = _weight_quantization(node, weights, channel_axis)
    source, target = node.quantization(x), node.quantization(node.output)
    scales = source.scale * weight_scales.astype(np.float64) / target.scale
    if scales.max(initial=0) > _LARGEST_SCALES.get(rounding, np.inf):
        raise node.unsupported(
            f"the scales multiply each sum by {scales.max():g}, which is too much"
        )
    clamp = activation_range(node)
    return IntegerArithmetic(
        source.zero_point, weight_zero_point, scales, target.zero_point, clamp, rounding
    )


def _weight_quantization(node: Node, weights: Tensor, channel_axis: int) -> tuple[Array, int]:
    """A float32 scale for each output channel, and the zero point that all of them share."""
    quantization = node.quantization(weights, per_axis=True)
    scales, channels = quantization.scales, weights.shape[channel_axis]
    per_channel = scales.shape == (channels,) and quantization.axis == channel_axis % weights.rank
    if not (quantization.per_tensor or per_channel):
        expected = f"one scale, or {channels} along axis {channel_axis % weights.rank}"
        raise node.mismatch(weights, expected, f"{scales.size} along axis {quantization.axis}")
    if (quantization.zero_points != quantization.zero_point).any():
        raise node.unsupported(f"{node.describe(weights)}: its channels' zero points differ")
    node.expect_room_for_tables(channels)
    return np.full(channels, scales.reshape(-1)), quantization.zero_point
