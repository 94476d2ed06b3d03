"""Matrix products."""

import math
from typing import Any

import numpy as np

from cker.summation import Arithmetic, HybridArithmetic, IntegerArithmetic, Rounding
from interp.ir import Shape, Tensor, TensorType
from interp.ops.activation import FUSED_ACTIVATION, activation_range, stored_range
from interp.ops.conversion import row_dequantizer
from interp.ops.elementwise import broadcast_shape
from interp.ops.linear import (
    BatchMatMul,
    BlockwiseFullyConnected,
    FullyConnected,
    ShuffledFullyConnected,
)
from interp.ops.node import Node
from interp.ops.registry import operator
from interp.ops.summation import LINEAR_TYPES, check_bias, choose_arithmetic, has_constant_weights


@operator(
    "FULLY_CONNECTED",
    inputs=("input", "weights", "bias?"),
    outputs=(1, 2),
    options={
        **FUSED_ACTIVATION,
        "weights_format": "DEFAULT",
        "keep_num_dims": False,
        "asymmetric_quantize_inputs": False,
    },
    types=LINEAR_TYPES,
)
def fully_connected(node: Node) -> FullyConnected:
    x, weights = node.input("input"), node.input("weights")
    channels, depth = node.expect_rank(weights, 2)
    check_bias(node, channels)
    node.expect_dtype(node.output, x.dtype, *([np.int16] if x.dtype == np.uint8 else []))
    output = TensorType((*_row_axes(node, x, depth), channels), node.output.dtype)
    fields: dict[str, Any] = {"depth": depth, "constant_weights": has_constant_weights(node)}
    if node.options["weights_format"] != "DEFAULT":
        _check_shuffled(node)
        arithmetic = choose_arithmetic(node, 0, "double")
        return ShuffledFullyConnected((output, x.type), arithmetic=arithmetic, **fields)
    if len(node.outputs) != 1:
        raise node.error("only shuffled weights take a second output")
    if weights.quantization and weights.quantization.block_size:
        node.expect_dtype(x, np.float32)
        node.expect_dtype(weights, np.int8, np.uint8)
        arithmetic = HybridArithmetic(np.ones(channels, np.float32), True, activation_range(node))
        dequantize = row_dequantizer(node, weights)
        return BlockwiseFullyConnected((output,), dequantize, arithmetic=arithmetic, **fields)
    rounding: Rounding = "wide" if weights.dtype == np.int16 else "nearest"
    arithmetic = choose_arithmetic(node, 0, rounding, node.options["asymmetric_quantize_inputs"])
    return FullyConnected((output,), arithmetic=arithmetic, **fields)


@operator(
    "BATCH_MATMUL",
    inputs=("input", "weights"),
    options={"adj_x": False, "adj_y": False, "asymmetric_quantize_inputs": False},
    types=(np.float32, np.int8, np.int16),
)
def batch_matmul(node: Node) -> BatchMatMul:
    x, weights = node.input("input"), node.input("weights")
    transpose_x, transpose_weights = bool(node.options["adj_x"]), bool(node.options["adj_y"])
    rows, depth = _matrix_shape(node, x, transpose_x)
    weight_depth, columns = _matrix_shape(node, weights, transpose_weights)
    if depth != weight_depth:
        raise node.error(f"cannot multiply {rows}x{depth} by {weight_depth}x{columns} matrices")
    batch = broadcast_shape(node, x.shape[:-2], weights.shape[:-2])
    return BatchMatMul(
        (TensorType((*batch, rows, columns), node.output.dtype),),
        transpose_x,
        transpose_weights,
        arithmetic=_matmul_arithmetic(node, -2 if transpose_weights else -1),
        depth=depth,
        constant_weights=weights.is_constant,
    )


def _check_shuffled(node: Node) -> None:
    weights, name = node.input("weights"), node.options["weights_format"]
    if name != "SHUFFLED4x16INT8":
        raise node.unsupported(f"weights in the format {name!r}")
    if len(node.outputs) != 2:
        raise node.error("shuffled weights need a second output as a workspace")
    node.expect_dtype(node.input("input"), np.uint8)
    if weights.shape[0] % 4 or weights.shape[1] % 16:
        raise node.mismatch(weights, "whole tiles of 4 by 16", f"shape {weights.shape}")


def _row_axes(node: Node, x: Tensor, depth: int) -> Shape:
    if node.options["keep_num_dims"] or not depth:
        if x.shape[-1:] != (depth,):
            raise node.mismatch(x, f"a last axis of {depth}", f"shape {x.shape}")
        return x.shape[:-1] if node.options["keep_num_dims"] else (math.prod(x.shape[:-1]),)
    if x.size % depth:
        raise node.mismatch(x, f"rows of {depth} elements", f"shape {x.shape}")
    return (x.size // depth,)


def _matrix_shape(node: Node, tensor: Tensor, transposed: bool) -> Shape:
    if tensor.rank < 2:
        raise node.mismatch(tensor, "rank 2 or more", f"shape {tensor.shape}")
    return tensor.shape[-2:][:: -1 if transposed else 1]


def _matmul_arithmetic(node: Node, channel_axis: int) -> Arithmetic:
    x, weights = node.input("input"), node.input("weights")
    if x.dtype == weights.dtype == np.int8 and node.output.dtype == np.int32:
        ones = np.ones(weights.shape[channel_axis])
        return IntegerArithmetic(0, 0, ones, 0, stored_range(node, node.output), "none")
    node.expect_dtype(node.output, x.dtype)
    rounding: Rounding = "wide" if x.dtype == np.int16 else "double"
    return choose_arithmetic(
        node, channel_axis, rounding, node.options["asymmetric_quantize_inputs"]
    )
