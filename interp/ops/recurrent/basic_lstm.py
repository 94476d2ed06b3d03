"""LSTM's basic kernel: one matrix over the joined input and output, in float32 or uint8."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cker.activations import logistic
from cker.fixed_point import Multiplier
from cker.integer_lstm import basic_step
from cker.quantized_activations import exponent_of
from cker.recurrent import Dense, split_gates
from cker.summation import FloatArithmetic, IntegerArithmetic
from cker.types import Namespace, Operand
from interp.ir import Tensor, TensorType
from interp.ops.activation import UNBOUNDED
from interp.ops.node import Node
from interp.ops.plan import Arrays, Plan
from interp.ops.recurrent.operands import (
    INT32_RANGE,
    multiplier_for,
    scale_of,
    unit_count,
    values_of,
)

_ROLES = ("input", "hidden_state", "weights", "bias", "cell_state")
_CELL_EXPONENT = -11


@dataclass(frozen=True, eq=False)
class BasicLstm(Plan):
    """Gives the new output and cell state, then the layer's input and its sums."""

    layer: Dense
    multiplier: Multiplier | None
    """For uint8, what takes the layer's sums to Q12."""
    updates: tuple[bool, ...]
    """Whether each of the two states is a variable, and so takes its new value."""

    def results(
        self,
        layer: Callable[[Operand], Operand],
        x: Operand,
        hidden: Operand,
        cell: Operand,
        xp: Namespace = np,
    ) -> tuple[Operand, ...]:
        """`layer` applies the plan's own."""
        joined = xp.concatenate([x, hidden], axis=-1)
        sums = layer(joined)
        if self.multiplier:
            y, state, sums = basic_step(sums, self.multiplier, cell, xp)
        else:
            admit, update, forget, emit = split_gates(sums, cell)
            state = logistic(admit, xp=xp) * xp.tanh(update) + logistic(forget, xp=xp) * cell
            y = logistic(emit, xp=xp) * xp.tanh(state)
        return y, state, joined, sums

    def invoke(self, inputs: Arrays, outputs: Arrays) -> None:
        x, hidden, _, _, cell = inputs
        for output, result in zip(outputs, self.results(self.layer, x, hidden, cell)):
            output[...] = result
        for is_variable, state, value in zip(self.updates, (hidden, cell), outputs):
            if is_variable:
                state[...] = value


def prepare_basic_lstm(full: Node) -> BasicLstm:
    node = Node(full.operation, _ROLES, {})
    if (len(node.inputs), len(node.outputs)) != (len(_ROLES), 4):
        raise node.error(f"the basic kernel takes ({', '.join(_ROLES)}) and gives 4 outputs")
    x, hidden, weights, bias, cell = map(node.input, _ROLES)
    node.expect_dtype(x, np.float32, np.uint8)
    is_float = x.dtype == np.float32
    batch, units = x.shape[0], unit_count(node, hidden, axis=1)
    for state, dtype in ((hidden, x.dtype), (cell, x.dtype if is_float else np.int16)):
        node.expect_shape(state, (batch, units))
        node.expect_dtype(state, dtype)
    depth = x.shape[1] + units
    layer = Dense(
        values_of(node, weights, (4 * units, depth), x.dtype),
        values_of(node, bias, (4 * units,), np.float32 if is_float else np.int32),
        FloatArithmetic(UNBOUNDED) if is_float else _integer_sums(node, weights),
    )
    inner = TensorType((batch, depth), x.dtype), TensorType((batch, 4 * units), cell.dtype)
    multiplier = None if is_float else _multiplier(node, bias)
    updates = hidden.is_variable, cell.is_variable
    return BasicLstm((hidden.type, cell.type, *inner), layer, multiplier, updates)


def _integer_sums(node: Node, weights: Tensor) -> IntegerArithmetic:
    zero_point, scales = node.quantization(weights).zero_point, np.ones(weights.shape[0])
    return IntegerArithmetic(128, zero_point, scales, 0, INT32_RANGE, "none")


def _multiplier(node: Node, bias: Tensor) -> Multiplier:
    cell = node.outputs[1]
    if exponent_of(node.quantization(cell).scale) != _CELL_EXPONENT:
        raise node.mismatch(cell, f"a scale of 2**{_CELL_EXPONENT}", scale_of(node, cell))
    return multiplier_for(node, 2**12 * scale_of(node, bias))
