"""SVDF, in floats and in integers."""

import numpy as np

from cker.recurrent import Dense, IntegerSvdfCell, SvdfCell
from interp.ir import Tensor
from interp.ops.activation import stored_range
from interp.ops.node import Node
from interp.ops.recurrent.operands import (
    OPTIONS,
    activation_name,
    bias_of,
    float_layer,
    integer_layer,
    multiplier_for,
    real_values,
    scale_of,
    state_position,
    unit_count,
    values_of,
)
from interp.ops.recurrent.plan import (
    Cell,
    Recurrence,
    Sweep,
    plan_recurrence,
)
from interp.ops.registry import operator


@operator(
    "SVDF",
    inputs=("input", "feature_weights", "time_weights", "bias?", "state"),
    options={**OPTIONS, "rank": 0},
    types=("float32", "int8"),
)
def prepare_svdf(node: Node) -> Recurrence:
    x, time_weights, rank = node.input("input"), node.input("time_weights"), node.options["rank"]
    node.expect_rank(x, 2)
    filters, length = (unit_count(node, time_weights, axis) for axis in (0, 1))
    if rank < 1 or filters % rank:
        raise node.error(f"the rank {rank} must be positive and divide the {filters} filters")
    is_integer, units = x.dtype == np.int8, filters // rank
    state = state_position(
        node, "state", filters * length, time_weights.dtype if is_integer else np.float32
    )
    layer, cell = (_integer_svdf if is_integer else _float_svdf)(node, x, time_weights, units)
    return plan_recurrence(node, [Sweep(((0, layer),), cell, (state,), units)])


def _float_svdf(node: Node, x: Tensor, time_weights: Tensor, units: int) -> tuple[Dense, Cell]:
    filters = time_weights.shape[0]
    layer = float_layer(node, [node.input("feature_weights")], (filters, x.shape[1]))
    weights = real_values(node, time_weights, time_weights.shape).reshape(units, -1)
    bias = bias_of(node, "bias", units, np.float32)
    return layer, SvdfCell(weights, bias, activation_name(node))


def _integer_svdf(node: Node, x: Tensor, time_weights: Tensor, units: int) -> tuple[Dense, Cell]:
    """The reference applies no activation: the output's range stands for its ReLU."""
    state, filters = node.input("state"), time_weights.shape[0]
    layer = integer_layer(
        node,
        [node.input("feature_weights")],
        (filters, x.shape[1]),
        bias=None,
        source=node.quantization(x),
        output_scales=[scale_of(node, state)],
        clamp=stored_range(node, state),
    )
    weights = values_of(node, time_weights, time_weights.shape, np.int16, np.int8)
    ratio = scale_of(node, state) * scale_of(node, time_weights) / scale_of(node, node.output)
    return layer, IntegerSvdfCell(
        time_weights=weights.reshape(units, -1).astype(np.int32),
        bias=bias_of(node, "bias", units, np.int32),
        # Only TFLite Micro has an int8 state. LiteRT ignores the zero point of an int16 one.
        memory_zero_point=node.quantization(state).zero_point if state.dtype == np.int8 else 0,
        multiplier=multiplier_for(node, ratio),
        output_zero_point=node.quantization(node.output).zero_point,
    )
