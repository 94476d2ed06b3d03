"""Matrix products."""

import math

import numpy as np

from cker.summation import Arithmetic, HybridArithmetic, IntegerArithmetic, Rounding
from interp.ir import Shape, Tensor, TensorType
from interp.ops.activation import FUSED_ACTIVATION, activation_range, stored_range
from interp.ops.conversion import row_dequantizer
from interp.ops.elementwise import broadcast_shape
from interp.ops.linear import BatchMatMul, BlockwiseFullyConnected, FullyConnected
from interp.ops.node import Node
from interp.ops.registry import operator
from interp.ops.summation import LINEAR_TYPES, check_bias, choose_arithmetic


@operator(
    "FULLY_CONNECTED",
    inputs=("input", "weights", "bias?"),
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
    if node.options["weights_format"] != "DEFAULT":
        raise node.unsupported(f"weights in the format {node.options['weights_format']!r}")
    channels, depth = node.expect_rank(weights, 2)
    check_bias(node, channels)
    node.expect_dtype(node.output, x.dtype, *([np.int16] if x.dtype == np.uint8 else []))
    rounding: Rounding = "wide" if weights.dtype == np.int16 else "nearest"
    outputs = (TensorType((*_row_axes(node, x, depth), channels), node.output.dtype),)
    if weights.quantization and weights.quantization.block_size:
        node.expect_dtype(x, np.float32)
        node.expect_dtype(weights, np.int8, np.uint8)
        return BlockwiseFullyConnected(
            outputs,
            row_dequantizer(node, weights),
            arithmetic=HybridArithmetic(
                np.ones(channels, np.float32), True, activation_range(node)
            ),
            depth=depth,
            constant_weights=weights.is_constant,
        )
    return FullyConnected(
        outputs,
        arithmetic=choose_arithmetic(node, 0, rounding, node.options["asymmetric_quantize_inputs"]),
        depth=depth,
        constant_weights=weights.is_constant,
    )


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
