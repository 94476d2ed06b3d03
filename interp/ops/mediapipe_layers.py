"""MediaPipe's transposed convolution, pooling and unpooling. Their options are raw C structs."""

import math
import struct
from functools import partial
from typing import NamedTuple

import numpy as np

from cker.summation import FloatArithmetic
from cker.types import Clamp
from cker.unpooling import max_pool_with_taps, unpool
from cker.window import Window
from interp.ir import Shape, TensorType
from interp.ops.activation import ACTIVATION_BOUNDS, UNBOUNDED
from interp.ops.convolution import image_and_filter
from interp.ops.elementwise import matching_inputs
from interp.ops.linear import TransposedConvolution
from interp.ops.node import Node
from interp.ops.plan import Computed, Traced
from interp.ops.registry import operator
from interp.ops.summation import check_bias
from interp.ops.windows import expect_positive, place_window

_TYPES = (np.float32,)
_PADDINGS = {1: "SAME", 2: "VALID"}
_ACTIVATIONS = dict(enumerate(("NONE", "RELU", "RELU_N1_TO_1", "RELU6")))
_MOST_UNROLLED_TAPS = 36
_MOST_TAPS = 1 << 24


class _Sliding(NamedTuple):
    size: Shape
    stride: Shape
    padding: str

    def over(self, node: Node, cells: Shape) -> tuple[Window, Shape]:
        return place_window(node, cells, self.size, self.stride, (1, 1), self.padding)


@operator("CUSTOM:Convolution2DTransposeBias", inputs=("input", "weights", "bias"), types=_TYPES)
def transposed_convolution(node: Node) -> TransposedConvolution:
    x, weights = image_and_filter(node)
    matching_inputs(node, "input", "weights", "bias")
    node.expect_shape(weights, (*weights.shape[:3], x.shape[3]))
    check_bias(node, weights.shape[0])
    sliding = _read_sliding(node, weights.shape[1:3])
    size = _upsampled_size(node, sliding, x.shape[1:3])
    return TransposedConvolution(
        (TensorType((x.shape[0], *size, weights.shape[0]), x.dtype),),
        sliding.over(node, size)[0],
        x.shape[1:3],
        operand_order=(0, 1, 2),
        arithmetic=FloatArithmetic(UNBOUNDED),
        depth=math.prod(weights.shape[1:]),
        constant_weights=weights.is_constant,
    )


@operator("CUSTOM:MaxPoolingWithArgmax2D", inputs=("input",), outputs=2, types=_TYPES)
def max_pool_with_argmax(node: Node) -> Computed:
    x, (sliding, clamp) = node.input("input"), _read_pool(node)
    window, size = sliding.over(node, node.expect_rank(x, 4)[1:3])
    node.expect_room_for_tables(math.prod(size))
    kernel = partial(max_pool_with_taps, window=window, size=size, clamp=clamp)
    kind = Traced if math.prod(window.size) <= _MOST_UNROLLED_TAPS else Computed
    return kind((TensorType((x.shape[0], *size, x.shape[3]), x.dtype),) * 2, kernel)


@operator("CUSTOM:MaxUnpooling2D", inputs=("input", "indices"), types=_TYPES)
def max_unpool(node: Node) -> Traced:
    (x, indices), (sliding, _) = matching_inputs(node, "input", "indices"), _read_pool(node)
    batch, *positions, channels = node.expect_rank(x, 4)
    node.expect_shape(indices, x.shape)
    size = tuple(n * taps for n, taps in zip(positions, sliding.size))
    if math.prod(sliding.size) > _MOST_TAPS:
        raise node.error(f"float32 cannot name each tap of a window of {sliding.size}")
    axes = zip(positions, sliding.stride, sliding.size, size)
    padding = tuple(max(0, (n - 1) * step + taps - cells) // 2 for n, step, taps, cells in axes)
    window = Window(sliding.size, sliding.stride, (1, 1), padding)
    kernel = partial(unpool, window=window, size=size)
    return Traced((TensorType((batch, *size, channels), x.dtype),), kernel)


def _upsampled_size(node: Node, sliding: _Sliding, positions: Shape) -> Shape:
    """Several sizes have these positions. Only the output's stored shape says which is meant."""
    spans = (1, 1) if sliding.padding == "SAME" else sliding.size
    least = [(n - 1) * step + span for n, step, span in zip(positions, sliding.stride, spans)]
    stored = node.output.shape[1:3]
    fits = (0 <= n - low < step for n, low, step in zip(stored, least, sliding.stride))
    if len(stored) == 2 and all(fits):
        return stored
    if sliding.padding == "SAME":
        return tuple(n * step for n, step in zip(positions, sliding.stride))
    return tuple(least)


def _read_sliding(node: Node, size: Shape) -> _Sliding:
    """Both structs begin with the padding and the strides."""
    padding, stride_w, stride_h = _fields(node, 3)
    if padding not in _PADDINGS:
        raise node.error(f"expected SAME (1) or VALID (2) padding, found {padding}")
    expect_positive(node, window=size, strides=(stride_h, stride_w))
    return _Sliding(size, (stride_h, stride_w), _PADDINGS[padding])


def _read_pool(node: Node) -> tuple[_Sliding, Clamp]:
    *_, width, height, activation = _fields(node, 6)
    if activation not in _ACTIVATIONS:
        raise node.unsupported(f"the fused activation {activation} is not supported")
    return _read_sliding(node, (height, width)), ACTIVATION_BOUNDS[_ACTIVATIONS[activation]]


def _fields(node: Node, count: int) -> Shape:
    data = node.operation.custom_data
    if len(data) < 4 * count:
        raise node.error(f"expected at least {4 * count} bytes of options, found {len(data)}")
    return struct.unpack_from(f"<{count}i", data)
