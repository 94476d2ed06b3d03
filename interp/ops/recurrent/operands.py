"""Checked weights and states of recurrent operators, as the layers that cells are made of."""

from collections.abc import Sequence

import numpy as np
import numpy.typing as npt

from cker.fixed_point import Multiplier, quantize_multiplier
from cker.recurrent import ACTIVATIONS, Dense
from cker.summation import FloatArithmetic, HybridArithmetic, IntegerArithmetic
from cker.types import Clamp
from interp.ir import Array, Quantization, Shape, Tensor
from interp.ops.activation import FUSED_ACTIVATION, UNBOUNDED
from interp.ops.node import Node
from interp.ops.recurrent.plan import batch_size, position_of

OPTIONS = {**FUSED_ACTIVATION, "asymmetric_quantize_inputs": False}
INT16_RANGE, INT32_RANGE = (-(2**15), 2**15 - 1), (-(2**31), 2**31 - 1)
# The oldest hybrid models declare their signed weights as uint8.
_WEIGHT_TYPES = (np.float32, np.int8, np.uint8)


def activation_name(node: Node) -> str:
    name: str = node.options["fused_activation_function"]
    if name not in ACTIVATIONS:
        raise node.unsupported(f"the activation {name!r} is not supported")
    return name


def unit_count(node: Node, weights: Tensor, axis: int = 0) -> int:
    count = node.expect_rank(weights, 2)[axis]
    if count == 0:
        raise node.mismatch(weights, "at least one unit", f"shape {weights.shape}")
    return count


def state_position(node: Node, role: str, size: int, dtype: npt.DTypeLike) -> int:
    """The position of a variable that holds `size` elements for each sample."""
    state = node.input(role)
    if not state.is_variable:
        raise node.mismatch(state, "a variable", "an ordinary tensor")
    node.expect_dtype(state, dtype)
    if state.size != batch_size(node) * size:
        raise node.mismatch(state, f"shape {(batch_size(node), size)}", state.shape)
    return position_of(node, state)


def values_of(node: Node, tensor: Tensor, shape: Shape, *dtypes: npt.DTypeLike) -> Array:
    node.expect_shape(tensor, shape)
    node.expect_dtype(tensor, *dtypes)
    return node.value(tensor)


def bias_of(node: Node, role: str, size: int, dtype: npt.DTypeLike) -> Array:
    bias = node.optional(role)
    return values_of(node, bias, (size,), dtype) if bias else np.zeros(size, dtype)


def real_values(node: Node, tensor: Tensor, shape: Shape) -> Array:
    """Float or hybrid weights, as float32."""
    values = values_of(node, tensor, shape, *_WEIGHT_TYPES)
    return values if tensor.dtype.kind == "f" else values.view(np.int8) * scale_of(node, tensor)


def scale_of(node: Node, tensor: Tensor) -> np.float32:
    """Recurrent kernels combine scales in float32."""
    return np.float32(node.quantization(tensor).scale)


def float_layer(
    node: Node,
    matrices: Sequence[Tensor],
    shape: Shape,
    bias: Array | None = None,
    clamp: Clamp = UNBOUNDED,
) -> Dense:
    """Float or hybrid matrices, each of `shape`, stacked into one layer."""
    node.expect_dtype(matrices[0], *_WEIGHT_TYPES)
    weights = np.concatenate([values_of(node, m, shape, matrices[0].dtype) for m in matrices])
    if weights.dtype == np.float32:
        return Dense(weights, bias, FloatArithmetic(clamp))
    scales = np.repeat([scale_of(node, matrix) for matrix in matrices], shape[0])
    asymmetric = bool(node.options["asymmetric_quantize_inputs"])
    return Dense(weights, bias, HybridArithmetic(scales, asymmetric, clamp))


def integer_layer(
    node: Node,
    matrices: Sequence[Tensor],
    shape: Shape,
    bias: Array | None,
    source: Quantization,
    output_scales: Sequence[np.float32],
    clamp: Clamp,
    output_zero_point: int = 0,
) -> Dense:
    """As `float_layer`, for int8 matrices with an output scale each, over int8 `source` values."""
    weights = np.concatenate([values_of(node, matrix, shape, np.int8) for matrix in matrices])
    ratios = [
        scale_of(node, matrix) * np.float32(source.scale) / output_scale
        for matrix, output_scale in zip(matrices, output_scales)
    ]
    scales = np.repeat([_checked_ratio(node, ratio) for ratio in ratios], shape[0])
    arithmetic = IntegerArithmetic(source.zero_point, 0, scales, output_zero_point, clamp, "double")
    return Dense(weights, bias, arithmetic)


def multiplier_for(node: Node, ratio: np.float32) -> Multiplier:
    return quantize_multiplier(_checked_ratio(node, ratio))


def _checked_ratio(node: Node, ratio: np.float32) -> float:
    if not ratio < 2**30:
        raise node.error(f"its scales are too far apart: they need a factor of {ratio}")
    return float(ratio)
