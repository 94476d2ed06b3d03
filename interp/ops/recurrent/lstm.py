"""The three LSTM operators, and their float and hybrid cells."""

from collections.abc import Sequence

import numpy as np

from cker.recurrent import Dense, LstmCell
from cker.summation import FloatArithmetic
from interp.ir import Array
from interp.ops.activation import UNBOUNDED
from interp.ops.node import Node
from interp.ops.plan import Plan
from interp.ops.recurrent.basic_lstm import prepare_basic_lstm
from interp.ops.recurrent.gates import Gates, gate_roles
from interp.ops.recurrent.integer_lstm import integer_sweep
from interp.ops.recurrent.operands import (
    OPTIONS,
    activation_name,
    bias_of,
    float_layer,
    real_values,
)
from interp.ops.recurrent.plan import (
    Recurrence,
    Sweep,
    plan_recurrence,
    position_of,
    sequence_roles,
)
from interp.ops.registry import operator

_OPTIONS = {**OPTIONS, "cell_clip": 0.0, "proj_clip": 0.0}
_DIRECTIONS = ("forward_", "backward_")

# Which operands are needed depends on the others, so `Gates` checks that.
_WEIGHT_ROLES = (
    *gate_roles("input_to_{}?"),
    *gate_roles("recurrent_to_{}?"),
    *gate_roles("cell_to_{}?", ("input", "forget", "output")),
    *gate_roles("{}_bias?"),
    "projection?",
    "projection_bias?",
)
_STATE_ROLES = ("hidden_state?", "cell_state?")
_ROLES = ("input", *_WEIGHT_ROLES, *_STATE_ROLES, *gate_roles("{}_norm?"))


def _both_directions(roles: Sequence[str]) -> list[str]:
    return [direction + role for direction in _DIRECTIONS for role in roles]


@operator(
    "LSTM",
    inputs=_ROLES,
    outputs=(1, 4),
    options={**_OPTIONS, "kernel_type": "FULL"},
    types=("float32", "int8", "uint8"),
)
def prepare_lstm(node: Node) -> Plan:
    node.expect_rank(node.input("input"), 2)
    if node.options["kernel_type"] == "BASIC":
        return prepare_basic_lstm(node)
    return _plan_forward(node)


@operator(
    "UNIDIRECTIONAL_SEQUENCE_LSTM",
    inputs=_ROLES,
    options={**_OPTIONS, "time_major": False},
    types=("float32", "int8"),
)
def prepare_sequence_lstm(node: Node) -> Recurrence:
    node.expect_rank(node.input("input"), 3)
    return _plan_forward(node)


@operator(
    "BIDIRECTIONAL_SEQUENCE_LSTM",
    inputs=(
        "input",
        *_both_directions(_WEIGHT_ROLES),
        *_both_directions(_STATE_ROLES),
        "auxiliary?",
        *_both_directions(gate_roles("auxiliary_to_{}?")),
    ),
    outputs=(1, 2),
    options={**_OPTIONS, "time_major": True, "merge_outputs": False},
    types=("float32",),
)
def prepare_bidirectional_lstm(node: Node) -> Recurrence:
    node.expect_rank(node.input("input"), 3)
    sequences = sequence_roles(node, bool(node.optional("forward_auxiliary_to_forget")))
    sweeps = [_float_sweep(Gates(node, d), roles) for d, roles in zip(_DIRECTIONS, sequences)]
    return plan_recurrence(node, sweeps)


def _plan_forward(node: Node) -> Recurrence:
    x, gates = node.input("input"), Gates(node)
    node.expect_dtype(x, np.float32, np.int8)
    sweep = integer_sweep(gates) if x.dtype == np.int8 else _float_sweep(gates, ["input"])
    return plan_recurrence(node, [sweep])


def _float_sweep(gates: Gates, sequences: Sequence[str]) -> Sweep:
    node, states = gates.node, gates.states(np.float32, np.float32)
    bias = gates.vectors("{}_bias", np.float32)
    # With layer normalisation, the bias comes after it.
    biases = [None if gates.has_norm else bias.reshape(-1), None]
    feeds = []
    for role, weights, fed_bias in zip(sequences, ("input_to_{}", "auxiliary_to_{}"), biases):
        x = node.input(role)
        layer = float_layer(node, gates.each(weights), (gates.cells, x.shape[-1]), fed_bias)
        feeds.append((position_of(node, x), layer))
    cell = LstmCell(
        recurrent=_recurrent_layer(gates),
        peephole=_peephole(gates) if gates.has_peephole else None,
        norm=(gates.vectors("{}_norm", np.float32), bias) if gates.has_norm else None,
        projection=_projection(gates),
        activation=activation_name(node),
        cell_clip=gates.clip("cell_clip"),
    )
    return Sweep(tuple(feeds), cell, states, gates.units)


def _recurrent_layer(gates: Gates) -> Dense:
    matrices = gates.each("recurrent_to_{}")
    if matrices[-1].rank != 1 or gates.units != gates.cells:
        return float_layer(gates.node, matrices, (gates.cells, gates.units))
    diagonals = gates.vectors("recurrent_to_{}", np.float32)
    return Dense(np.concatenate(list(map(np.diag, diagonals))), None, FloatArithmetic(UNBOUNDED))


def _peephole(gates: Gates) -> Array:
    unused = np.zeros(gates.cells, np.float32)
    return np.stack(
        [real_values(gates.node, t, unused.shape) if t else unused for t in gates.peepholes()]
    )


def _projection(gates: Gates) -> Dense | None:
    if gates.projection is None:
        return None
    bias = bias_of(gates.node, f"{gates.prefix}projection_bias", gates.units, np.float32)
    limit = gates.clip("proj_clip") or np.inf
    shape = (gates.units, gates.cells)
    return float_layer(gates.node, [gates.projection], shape, bias, (-limit, limit))
