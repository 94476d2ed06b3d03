"""Convolutions over depth, height and width."""

import math
from dataclasses import dataclass

import numpy as np

from cker.convolution import convolve, convolve_transposed
from cker.summation import FloatArithmetic
from cker.window import Window
from interp.ir import Array, Shape, Tensor, TensorType
from interp.ops.activation import FUSED_ACTIVATION, activation_range
from interp.ops.convolution import filter_window, image_and_filter, requested_shape
from interp.ops.linear import Contraction
from interp.ops.node import Node
from interp.ops.plan import Arrays
from interp.ops.registry import operator
from interp.ops.summation import check_bias
from interp.ops.windows import DILATION_OPTIONS, WINDOW_OPTIONS, read_window

_OPTIONS = {
    **WINDOW_OPTIONS,
    **DILATION_OPTIONS,
    **FUSED_ACTIVATION,
    "stride_d": 1,
    "dilation_d_factor": 1,
}


@dataclass(frozen=True, eq=False)
class VolumeConvolution(Contraction):
    """The weights are (depth, height, width, inputs, outputs).

    If it is transposed, so are those last two axes, and the inputs are as for TRANSPOSE_CONV.
    """

    window: Window
    positions: Shape
    transposed: bool

    def operands(self, inputs: Arrays) -> Arrays:
        if self.transposed:
            weights, x, bias = super().operands(inputs[1:])
            return x, np.moveaxis(weights, 3, 0), bias
        x, weights, bias = super().operands(inputs)
        return x, np.moveaxis(weights, 4, 0), bias

    def sum_products(self, x: Array, weights: Array) -> Array:
        kernel = convolve_transposed if self.transposed else convolve
        return kernel(x, weights, self.window, self.outputs[0].shape[1:-1])

    @property
    def macs(self) -> int:
        batch, *_, channels = self.outputs[0].shape
        return batch * math.prod(self.positions) * channels * self.depth


@operator("CONV_3D", inputs=("input", "weights", "bias?"), options=_OPTIONS, types=(np.float32,))
def convolution(node: Node) -> VolumeConvolution:
    x, weights = image_and_filter(node, rank=5)
    node.expect_shape(weights, (*weights.shape[:3], x.shape[4], weights.shape[4]))
    window, size = filter_window(node, x, weights.shape[:3])
    return _plan(node, weights, (x.shape[0], *size, weights.shape[4]), window, size)


@operator(
    "CONV_3D_TRANSPOSE",
    inputs=("output_shape", "weights", "input", "bias?"),
    options=_OPTIONS,
    types=(np.float32,),
    typed_role="input",
)
def transposed_convolution(node: Node) -> VolumeConvolution:
    x, weights = image_and_filter(node, rank=5)
    node.expect_shape(weights, (*weights.shape[:4], x.shape[4]))
    shape = requested_shape(node, x, weights.shape[3])
    window, size = read_window(node, shape[1:4], weights.shape[:3])
    node.expect_shape(x, (x.shape[0], *size, x.shape[4]))
    return _plan(node, weights, shape, window, size)


def _plan(
    node: Node, weights: Tensor, shape: Shape, window: Window, positions: Shape
) -> VolumeConvolution:
    node.expect_dtype(weights, np.float32)
    check_bias(node, shape[-1])
    return VolumeConvolution(
        (TensorType(shape, weights.dtype),),
        window,
        positions,
        transposed=node.kind == "CONV_3D_TRANSPOSE",
        arithmetic=FloatArithmetic(activation_range(node)),
        depth=weights.size // shape[-1],
        constant_weights=weights.is_constant,
    )
