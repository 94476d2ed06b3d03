"""Recurrent layers. TFLite's own keep their state between runs, so these are built from steps."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from interp.passes.importing.blocks.choices import where
from interp.passes.importing.blocks.formulas import sigmoid, tanh
from interp.passes.importing.blocks.matrices import dense
from interp.passes.importing.blocks.movement import full, split, stack
from interp.passes.importing.blocks.sizes import vector
from interp.passes.importing.graphs import repeat
from interp.passes.importing.value import Size, Value, as_value, op

type Activation = Callable[[Value], Value]
type Cell = Callable[..., list[Value]]
"""From a step's projected input and the states to the new states, of which the first is output."""

# A longer sequence is a WHILE, which is slower to run but does not grow the graph.
_LONGEST_UNROLLED = 64


class Recurrent(NamedTuple):
    """The weights that multiply the hidden state, and the bias that goes with them."""

    weights: Value
    bias: Value | None

    def __call__(self, hidden: Value) -> Value:
        return dense(hidden, self.weights, self.bias)


def plain_cell(recurrent: Recurrent, activation: Activation) -> Cell:
    return lambda x, hidden: [activation(x + recurrent(hidden))]


def lstm_cell(
    recurrent: Recurrent,
    order: str,
    activations: Sequence[Activation] = (sigmoid, tanh, tanh),
    peepholes: Value | None = None,
) -> Cell:
    """`order` has the initials of the input, forget, cell and output gates as they are stored."""
    gate, candidate, output = activations
    peeps = {} if peepholes is None else dict(zip("iof", equal_parts(peepholes, 3)))

    def step(x: Value, hidden: Value, cell: Value) -> list[Value]:
        sums = dict(zip(order, equal_parts(x + recurrent(hidden), 4)))

        def opened(name: str, seen: Value) -> Value:
            return gate(sums[name] + seen * peeps[name] if peeps else sums[name])

        cell = opened("f", cell) * cell + opened("i", cell) * candidate(sums["c"])
        return [opened("o", cell) * output(cell), cell]

    return step


def gru_cell(
    recurrent: Recurrent,
    order: str,
    activations: Sequence[Activation] = (sigmoid, tanh),
    resets_product: bool = True,
) -> Cell:
    """`order` names the reset (r), update (z) and new (n) gates as they are stored.

    The reset gate scales either the product with the hidden state, or that state itself.
    """
    gate, candidate = activations

    def step(x: Value, hidden: Value) -> list[Value]:
        given, fed_back = (dict(zip(order, equal_parts(v, 3))) for v in (x, recurrent(hidden)))
        reset, update = (gate(given[name] + fed_back[name]) for name in "rz")
        if resets_product:
            remembered = reset * fed_back["n"]
        else:
            remembered = equal_parts(recurrent(reset * hidden), 3)[order.index("n")]
        new = candidate(given["n"] + remembered)
        return [new + update * (hidden - new)]

    return step


def run_sequence(
    cell: Cell, x: Value, states: Sequence[Value], backwards: bool, lengths: Value | None = None
) -> list[Value]:
    """Every step's output and the last states. The projected input `x` is (time, batch, ...).

    Past a sample's length its outputs are zero and its states stay.
    """

    def step(time: Size, *old: Value) -> list[Value]:
        new = cell(op("GATHER", x, time), *old)
        if lengths is None:
            return [new[0], *new]
        running = (lengths > time).unsqueeze(1)
        return [where(running, new[0], 0), *(where(running, *pair) for pair in zip(new, old))]

    steps = x.sizes[0]
    if isinstance(steps, int) and 0 < steps <= _LONGEST_UNROLLED:
        outputs = []
        for time in range(steps)[:: -1 if backwards else 1]:
            output, *states = step(time, *states)
            outputs.append(output)
        return [stack(outputs[:: -1 if backwards else 1]), *states]

    def body(count: Value, outputs: Value, *old: Value) -> list[Value]:
        time = steps - 1 - count if backwards else count
        output, *new = step(time, *old)
        outputs = op("DYNAMIC_UPDATE_SLICE", outputs, output.unsqueeze(0), vector([time, 0, 0]))
        return [count + 1, outputs, *new]

    start = [as_value(0), full([steps, *states[0].sizes], 0, x.dtype), *states]
    return repeat(lambda count, *_: count < steps, body, start)[1:]


def equal_parts(x: Value, count: int) -> list[Value]:
    return split(x, -1, [x.sizes[-1] // count] * count)
