"""Plain recurrent layers."""

from collections.abc import Sequence

import numpy as np

from cker.recurrent import RnnCell
from interp.ops.node import Node
from interp.ops.recurrent.operands import (
    OPTIONS,
    activation_name,
    bias_of,
    float_layer,
    state_position,
    unit_count,
)
from interp.ops.recurrent.plan import (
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
