"""RNN, GRU and LSTM."""

from collections.abc import Sequence
from typing import Literal

from interp.errors import UnsupportedError
from interp.ir import Operation
from interp.passes.importing.blocks import choices, formulas, recurrence
from interp.passes.importing.blocks.matrices import dense
from interp.passes.importing.blocks.movement import full, stack
from interp.passes.importing.blocks.recurrence import Activation, Recurrent
from interp.passes.importing.registry import converts
from interp.passes.importing.value import Value, op

_ACTIVATIONS = {"sigmoid": formulas.sigmoid, "tanh": formulas.tanh, "relu": formulas.relu}
_DEFAULTS = {
    "onnx::RNN": ["Tanh"],
    "onnx::GRU": ["Sigmoid", "Tanh"],
    "onnx::LSTM": ["Sigmoid", "Tanh", "Tanh"],
}


@converts(*_DEFAULTS)
def recurrent_layer(
    x: Value,
    weights: Value,
    recurrent_weights: Value,
    biases: Value | None = None,
    lengths: Value | None = None,
    hidden: Value | None = None,
    cell_state: Value | None = None,
    peepholes: Value | None = None,
    *,
    direction: Literal["forward", "reverse", "bidirectional"],
    hidden_size: int = 0,
    activations: Sequence[str] = (),
    clip: float | None = None,
    layout: Literal[0, 1] = 0,
    linear_before_reset: int = 0,
    input_forget: Literal[0] = 0,
    node: Operation,
) -> list[Value]:
    x = x.move_axis(layout, 0)
    names, runs = _DEFAULTS[node.kind], []
    zeros = full([x.sizes[1], hidden_size or recurrent_weights.extent(2)], 0, x.dtype)
    for side in range(2 if direction == "bidirectional" else 1):
        own = activations[side * len(names) :][: len(names)] or names
        # The clip bounds the gates' sums, and so not the cell state that the third function sees.
        functions = [_activation(name, clip if i < 2 else None) for i, name in enumerate(own)]
        bias = [None] * 2 if biases is None else recurrence.equal_parts(_side(biases, side), 2)
        recurrent = Recurrent(_side(recurrent_weights, side), bias[1])
        if node.kind == "onnx::LSTM":
            peeps = None if peepholes is None else _side(peepholes, side)
            cell = recurrence.lstm_cell(recurrent, "iofc", functions, peeps)
        elif node.kind == "onnx::GRU":
            cell = recurrence.gru_cell(recurrent, "zrn", functions, bool(linear_before_reset))
        else:
            cell = recurrence.plain_cell(recurrent, *functions)
        given = [hidden, cell_state] if node.kind == "onnx::LSTM" else [hidden]
        states = [zeros if each is None else _side(each, side, layout) for each in given]
        projected = dense(x, _side(weights, side), bias[0])
        backwards = side == 1 or direction == "reverse"
        runs.append(recurrence.run_sequence(cell, projected, states, backwards, lengths))
    outputs, *finals = zip(*runs)
    y = stack(outputs, 1)
    return [y.move_axis(2, 0) if layout else y, *(stack(each, layout) for each in finals)]


def _side(x: Value, side: int, axis: int = 0) -> Value:
    return op("GATHER", x, side, axis=axis)


def _activation(name: str, bound: float | None) -> Activation:
    if name.lower() not in _ACTIVATIONS:
        raise UnsupportedError(f"the activation {name!r} is not supported")
    function = _ACTIVATIONS[name.lower()]
    return function if bound is None else lambda x: function(choices.clip(x, -bound, bound))
