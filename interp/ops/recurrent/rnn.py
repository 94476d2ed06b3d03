"""Plain recurrent layers, SVDF, and Circle's GRU and ROPE."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cker.recurrent import Dense, GruCell, IntegerSvdfCell, RnnCell, SvdfCell, rotate_halves
from cker.summation import FloatArithmetic
from cker.types import Operand
from interp.ir import Tensor, TensorType
from interp.ops.activation import UNBOUNDED, stored_range
from interp.ops.node import Node
from interp.ops.plan import Arrays, Plan, Traced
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
    position_of,
    sequence_roles,
)
from interp.ops.registry import operator

_RNN_ROLES = ("weights", "recurrent_weights", "bias", "state")


@operator("RNN", inputs=("input", *_RNN_ROLES), options=OPTIONS, types=("float32",))
def prepare_rnn(node: Node) -> Recurrence:
    node.expect_rank(node.input("input"), 2)
    return plan_recurrence(node, [_rnn_sweep(node, "", ["input"])])


@operator(
    "UNIDIRECTIONAL_SEQUENCE_RNN",
    inputs=("input", *_RNN_ROLES),
    options={**OPTIONS, "time_major": False},
    types=("float32",),
)
def prepare_sequence_rnn(node: Node) -> Recurrence:
    node.expect_rank(node.input("input"), 3)
    return plan_recurrence(node, [_rnn_sweep(node, "", ["input"])])


@operator(
    "BIDIRECTIONAL_SEQUENCE_RNN",
    inputs=(
        "input",
        *(f"{direction}_{role}" for direction in ("forward", "backward") for role in _RNN_ROLES),
        "auxiliary?",
        "forward_auxiliary_weights?",
        "backward_auxiliary_weights?",
    ),
    outputs=(1, 2),
    options={**OPTIONS, "time_major": False, "merge_outputs": False},
    types=("float32",),
)
def prepare_bidirectional_rnn(node: Node) -> Recurrence:
    node.expect_rank(node.input("input"), 3)
    forward, backward = sequence_roles(node, bool(node.optional("forward_auxiliary_weights")))
    sweeps = [_rnn_sweep(node, "forward_", forward), _rnn_sweep(node, "backward_", backward)]
    return plan_recurrence(node, sweeps)


def _rnn_sweep(node: Node, prefix: str, sequences: Sequence[str]) -> Sweep:
    units = unit_count(node, node.input(f"{prefix}weights"))
    state = state_position(node, f"{prefix}state", units, np.float32)
    biases = [bias_of(node, f"{prefix}bias", units, np.float32), None]
    feeds = []
    for role, weights, bias in zip(sequences, ("weights", "auxiliary_weights"), biases):
        x = node.input(role)
        layer = float_layer(node, [node.input(prefix + weights)], (units, x.shape[-1]), bias)
        feeds.append((position_of(node, x), layer))
    recurrent = float_layer(node, [node.input(f"{prefix}recurrent_weights")], (units, units))
    return Sweep(tuple(feeds), RnnCell(recurrent, activation_name(node)), (state,), units)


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


@dataclass(frozen=True, eq=False)
class Gru(Plan):
    """Over [time, batch, feature], from a state that is an ordinary input."""

    every_step: bool

    @staticmethod
    def layers(*constants: Operand) -> tuple[Dense, GruCell]:
        """From the weights and the bias of the input, and those of the state."""
        arithmetic = FloatArithmetic(UNBOUNDED)
        weights, bias, state_weights, state_bias = constants
        recurrent = Dense(state_weights, state_bias, arithmetic)
        return Dense(weights, bias, arithmetic), GruCell(recurrent)

    def invoke(self, inputs: Arrays, outputs: Arrays) -> None:
        (x, *constants, start), [output] = inputs, outputs
        layer, cell = self.layers(*constants)
        state = np.empty(output.shape[1:], output.dtype)
        output[...] = state[...] = start
        for time, fed in enumerate(layer(x)):
            output[time if self.every_step else 0] = cell.step(fed, state)


# ONE calls the first matrix `hidden_hidden`, yet its kernels apply it to the input. They also
# take the first axis for time and use tanh, whatever the options say.
@operator(
    "GRU",
    inputs=("input", "input_weights", "input_bias?", "state_weights", "state_bias?", "state"),
    options={"return_sequences": False},
    types=("float32",),
)
def prepare_gru(node: Node) -> Gru:
    x = node.input("input")
    steps, batch, features = node.expect_rank(x, 3)
    units = unit_count(node, node.input("state_weights"), axis=1)
    node.expect_shape(node.input("input_weights"), (3 * units, features))
    node.expect_shape(node.input("state_weights"), (3 * units, units))
    node.expect_shape(node.input("state"), (1, units), (batch, units), (1, batch, units))
    for bias in filter(None, map(node.optional, ("input_bias", "state_bias"))):
        node.expect_shape(bias, (3 * units,))
    for tensor in node.operation.operands:
        node.expect_dtype(tensor, np.float32)
    every_step = bool(node.options["return_sequences"])
    output = TensorType((steps if every_step else 1, batch, units), x.dtype)
    return Gru((output,), every_step)


@operator(
    "ROPE", inputs=("input", "sines", "cosines"), options={"mode": "GPT_NEOX"}, types=("float32",)
)
def prepare_rope(node: Node) -> Traced:
    x = node.input("input")
    if node.options["mode"] != "GPT_NEOX":
        raise node.unsupported(f"the mode {node.options['mode']!r} is not supported")
    if node.expect_rank(x, 3, 4)[-1] % 2:
        raise node.mismatch(x, "an even last axis", f"shape {x.shape}")
    for table in map(node.input, ("sines", "cosines")):
        node.expect_dtype(table, np.float32)
        sizes = zip(table.shape[::-1], x.shape[::-1])
        if table.rank > x.rank or any(size not in (1, wanted) for size, wanted in sizes):
            raise node.mismatch(table, f"a shape that broadcasts to {x.shape}", table.shape)
    return Traced((x.type,), rotate_halves)
