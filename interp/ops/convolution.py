"""Convolutions over images."""

import math

from cker.window import Window
from interp.ir import Shape, Tensor, TensorType
from interp.ops.activation import FUSED_ACTIVATION
from interp.ops.linear import Convolution, DepthwiseConvolution, TransposedConvolution
from interp.ops.node import Node
from interp.ops.registry import operator
from interp.ops.summation import (
    LINEAR_TYPES,
    check_bias,
    choose_arithmetic,
    convolution_rounding,
    has_constant_weights,
)
from interp.ops.windows import DILATION_OPTIONS, WINDOW_OPTIONS, read_window

_OPERANDS = ("input", "weights", "bias?")
_OPTIONS = {**WINDOW_OPTIONS, **DILATION_OPTIONS, **FUSED_ACTIVATION}
_MOST_PADDING = 2**28  # elements around one image


@operator("CONV_2D", inputs=_OPERANDS, options=_OPTIONS, types=LINEAR_TYPES)
def convolution(node: Node) -> Convolution:
    x, weights = image_and_filter(node)
    channels, group_inputs = weights.shape[0], weights.shape[3]
    groups = x.shape[3] // group_inputs
    if x.shape[3] % group_inputs:
        raise node.mismatch(x, f"a multiple of the weights' {group_inputs} channels", x.shape[3])
    if channels % groups:
        raise node.mismatch(weights, f"as many filters for each of {groups} groups", channels)
    check_bias(node, channels)
    window, size = filter_window(node, x, weights.shape[1:3])
    per_channel = groups > 1 or _scales_differ(weights)
    return Convolution(
        (TensorType((x.shape[0], *size, channels), x.dtype),),
        window,
        groups,
        arithmetic=choose_arithmetic(node, 0, convolution_rounding(node), per_channel, per_channel),
        depth=math.prod(weights.shape[1:]),
        constant_weights=has_constant_weights(node),
    )


@operator("DEPTHWISE_CONV_2D", inputs=_OPERANDS, options=_OPTIONS, types=LINEAR_TYPES)
def depthwise_convolution(node: Node) -> DepthwiseConvolution:
    x, weights = image_and_filter(node)
    channels = weights.shape[3]
    if weights.shape[0] != 1 or channels % x.shape[3]:
        expected = f"shape (1, height, width, a multiple of {x.shape[3]})"
        raise node.mismatch(weights, expected, weights.shape)
    check_bias(node, channels)
    window, size = filter_window(node, x, weights.shape[1:3])
    return DepthwiseConvolution(
        (TensorType((x.shape[0], *size, channels), x.dtype),),
        window,
        arithmetic=choose_arithmetic(node, 3, convolution_rounding(node)),
        depth=math.prod(window.size),
        constant_weights=has_constant_weights(node),
    )


@operator(
    "TRANSPOSE_CONV",
    inputs=("output_shape", "weights", "input", "bias?"),
    options={**WINDOW_OPTIONS, **FUSED_ACTIVATION},
    types=LINEAR_TYPES,
    typed_role="input",
)
def transposed_convolution(node: Node) -> TransposedConvolution:
    x, weights = image_and_filter(node)
    node.expect_shape(weights, (*weights.shape[:3], x.shape[3]))
    check_bias(node, weights.shape[0])
    shape = requested_shape(node, x, weights.shape[0])
    window, positions = read_window(node, shape[1:3], weights.shape[1:3])
    node.expect_shape(x, (x.shape[0], *positions, x.shape[3]))
    return TransposedConvolution(
        (TensorType(shape, x.dtype),),
        window,
        x.shape[1:3],
        arithmetic=choose_arithmetic(node, 0, convolution_rounding(node), weight_scale_first=True),
        depth=math.prod(weights.shape[1:]),
        constant_weights=has_constant_weights(node),
    )


def image_and_filter(node: Node, rank: int = 4) -> tuple[Tensor, Tensor]:
    """The input, which has channels, and the weights, which are not empty."""
    x, weights = node.input("input"), node.input("weights")
    node.expect_rank(weights, rank)
    if not node.expect_rank(x, rank)[-1]:
        raise node.mismatch(x, "at least one channel", f"shape {x.shape}")
    if not weights.size:
        raise node.mismatch(weights, "at least one element", f"shape {weights.shape}")
    return x, weights


def filter_window(node: Node, x: Tensor, taps: Shape) -> tuple[Window, Shape]:
    """As `read_window`, for kernels that keep the padding in memory."""
    cells = x.shape[1:-1]
    window, size = read_window(node, cells, taps)
    padded = math.prod(n + 2 * lead for n, lead in zip(cells, window.padding))
    if (padded - math.prod(cells)) * x.shape[-1] > _MOST_PADDING:
        raise node.unsupported(f"a window that spans {window.extent} needs too much padding")
    return window, size


def requested_shape(node: Node, x: Tensor, channels: int) -> Shape:
    """A transposed convolution's output shape. Its batch follows the input's, which may vary."""
    requested = node.input("output_shape")
    node.expect_shape(requested, (x.rank,))
    shape = node.integers(requested)
    if shape[-1] != channels or min(shape[1:]) < 0:
        raise node.mismatch(requested, f"an image with {channels} channels", shape)
    return (x.shape[0], *shape[1:])


def _scales_differ(weights: Tensor) -> bool:
    quantization = weights.quantization
    return quantization is not None and bool((quantization.scales != quantization.scale).any())
