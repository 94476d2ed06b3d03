"""The plans of operators that sum products: convolutions and matrix products.

Unless a plan says otherwise, its inputs are x, the weights, and a bias that may be left out.
"""

import functools
import math
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from cker.convolution import convolve, convolve_depthwise, convolve_transposed
from cker.summation import Arithmetic
from cker.window import Window
from interp.ir import Array, Shape
from interp.ops.plan import Arrays, Plan


@dataclass(frozen=True, eq=False)
class Contraction(Plan):
    """Each output is a sum of products with the weights, which `arithmetic` turns into a result."""

    arithmetic: Arithmetic = field(kw_only=True)
    depth: int = field(kw_only=True)
    """How many products make up one sum."""
    constant_weights: bool = field(kw_only=True)
    """And a constant bias, if there is one."""

    # Of the arrays that `operands` gives: what one sample of x spans, and what one sum runs over.
    sample_axes: ClassVar[Shape] = (1, 2, 3)
    depth_axes: ClassVar[Shape] = (1, 2, 3)

    @abstractmethod
    def sum_products(self, x: Array, weights: Array) -> Array:
        """A fresh array of the sums, given floats of one type."""

    def operands(self, inputs: Arrays) -> Arrays:
        """x, the weights and the bias or None, laid out for `sum_products`."""
        return (*inputs, None)[:3]

    def widen(self, weights: Array, input_dtype: np.dtype) -> Array:
        """The weights as the floats that `sum_products` takes."""
        return self.arithmetic.widen(weights, self.depth_axes, input_dtype)

    def invoke(self, inputs: Arrays, outputs: Arrays) -> None:
        (x, stored, bias), output = self.operands(inputs), outputs[0]
        if not output.size:
            return
        weights = self._widened(stored, x.dtype)

        def summation(values: Array) -> Array:
            return self.sum_products(values.astype(weights.dtype, copy=False), weights)

        bias = None if bias is None else bias.reshape(-1)
        results = self.arithmetic.apply(x, self.sample_axes, summation, bias)
        output[...] = results.reshape(output.shape)

    @property
    def lowered_as(self) -> type[Plan]:
        """Weights that cannot be packed take one way, whatever the layer."""
        return type(self) if self.constant_weights else Contraction

    @property
    def macs(self) -> int:
        return math.prod(self.outputs[0].shape) * self.depth

    @functools.cached_property
    def _kept_weights(self) -> list[Array]:
        """Filled by the first call, so that a plan which becomes machine code never pays for it."""
        return []

    def _widened(self, stored: Array, input_dtype: np.dtype) -> Array:
        if self._kept_weights:
            return self._kept_weights[0]
        weights = self.widen(stored, input_dtype)
        if self.constant_weights:
            self._kept_weights[:] = [weights]
        return weights


@dataclass(frozen=True, eq=False)
class Convolution(Contraction):
    """x is NHWC, and the weights are (outputs, height, width, inputs / groups)."""

    window: Window
    groups: int

    def sum_products(self, x: Array, weights: Array) -> Array:
        return convolve(x, weights, self.window, self.outputs[0].shape[1:-1], self.groups)


@dataclass(frozen=True, eq=False)
class DepthwiseConvolution(Contraction):
    """The weights are (1, height, width, outputs). Each input feeds a run of outputs."""

    window: Window

    depth_axes = (0, 1, 2)

    def sum_products(self, x: Array, weights: Array) -> Array:
        return convolve_depthwise(x, weights, self.window, self.outputs[0].shape[1:-1])


@dataclass(frozen=True, eq=False)
class TransposedConvolution(Contraction):
    """Each pixel of x adds to the output under its window. The weights are as a convolution's.

    The window's positions are the pixels of x, and what falls outside the output is dropped.
    """

    window: Window
    input_size: Shape
    operand_order: tuple[int, int, int] = (2, 1, 3)
    """Where among the inputs x, the weights and the bias are."""

    def operands(self, inputs: Arrays) -> Arrays:
        return [(*inputs, None)[position] for position in self.operand_order]

    def sum_products(self, x: Array, weights: Array) -> Array:
        return convolve_transposed(x, weights, self.window, self.outputs[0].shape[1:-1])

    @property
    def macs(self) -> int:
        batch, *_, channels = self.outputs[0].shape
        return batch * math.prod(self.input_size) * channels * self.depth


@dataclass(frozen=True, eq=False)
class FullyConnected(Contraction):
    """The weights are (outputs, depth), and x is read as rows of `depth` elements."""

    sample_axes = depth_axes = (1,)

    def operands(self, inputs: Arrays) -> Arrays:
        x, weights, bias = super().operands(inputs)
        return x.reshape(math.prod(self.outputs[0].shape[:-1]), self.depth), weights, bias

    def sum_products(self, x: Array, weights: Array) -> Array:
        return np.asarray(x @ weights.T)


@dataclass(frozen=True, eq=False)
class BlockwiseFullyConnected(FullyConnected):
    """Hybrid, with weights that have a scale for each block of a row."""

    dequantize: Callable[[Array], Array]

    def widen(self, weights: Array, input_dtype: np.dtype) -> Array:
        return self.dequantize(weights)


@dataclass(frozen=True, eq=False)
class ShuffledFullyConnected(FullyConnected):
    """The uint8 weights lie in tiles of 4 by 16, with their top bits flipped.

    The second output is a workspace that only the reference kernel needs.
    """

    def widen(self, weights: Array, input_dtype: np.dtype) -> Array:
        tiles = weights.reshape(len(weights) // 4, self.depth // 16, 4, 16)
        return super().widen(tiles.swapaxes(1, 2).reshape(weights.shape) ^ 0x80, input_dtype)

    def invoke(self, inputs: Arrays, outputs: Arrays) -> None:
        super().invoke(inputs, outputs)
        outputs[1][...] = 0


@dataclass(frozen=True, eq=False)
class BatchMatMul(Contraction):
    """(..., rows, depth) times (..., depth, columns), with the leading axes broadcast. No bias.

    The second operand counts as the weights, and its columns as the output channels.
    """

    transpose_x: bool
    transpose_weights: bool

    sample_axes, depth_axes = (-1,), (-2,)

    def operands(self, inputs: Arrays) -> Arrays:
        x, weights = inputs
        return (
            x.mT if self.transpose_x else x,
            weights.mT if self.transpose_weights else weights,
            None,
        )

    def sum_products(self, x: Array, weights: Array) -> Array:
        return np.asarray(x @ weights)
