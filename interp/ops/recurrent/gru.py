"""Circle's GRU."""

from dataclasses import dataclass

import numpy as np

from cker.recurrent import Dense, GruCell
from cker.summation import FloatArithmetic
from cker.types import Operand
from interp.ir import TensorType
from interp.ops.activation import UNBOUNDED
from interp.ops.node import Node
from interp.ops.plan import Arrays, Plan
from interp.ops.recurrent.operands import (
    unit_count,
)
from interp.ops.registry import operator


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
