"""RNN, GRU and LSTM, in any number of layers and directions."""

from collections.abc import Sequence

from interp.errors import UnsupportedError
from interp.ir import Operation
from interp.passes.importing.blocks import formulas, recurrence
from interp.passes.importing.blocks.matrices import dense
from interp.passes.importing.blocks.movement import concatenate, stack
from interp.passes.importing.blocks.recurrence import Cell, Recurrent
from interp.passes.importing.registry import converts
from interp.passes.importing.value import Value, op

_CELLS = {
    "aten::lstm": lambda recurrent: recurrence.lstm_cell(recurrent, "ifco"),
    "aten::gru": lambda recurrent: recurrence.gru_cell(recurrent, "rzn"),
    "aten::rnn_tanh": lambda recurrent: recurrence.plain_cell(recurrent, formulas.tanh),
    "aten::rnn_relu": lambda recurrent: recurrence.plain_cell(recurrent, formulas.relu),
}


@converts(*_CELLS)
def recurrent_layers(
    x: Value,
    hx: Value | Sequence[Value],
    *,
    params: Sequence[Value],
    has_biases: bool,
    num_layers: int,
    dropout: float,
    train: bool,
    bidirectional: bool,
    batch_first: bool,
    node: Operation,
) -> list[Value]:
    sides, count = 1 + bidirectional, 4 if has_biases else 2
    if (train and dropout) or len(params) != num_layers * sides * count:
        raise UnsupportedError("dropout in training mode and projections are not supported")
    x, finals = x.move_axis(batch_first, 0), []
    for layer in range(num_layers):
        outputs = []
        for position in range(layer * sides, (layer + 1) * sides):
            weights, recurrent, *biases = params[position * count :][:count]
            cell: Cell = _CELLS[node.kind](Recurrent(recurrent, biases[1] if biases else None))
            states = [
                op("GATHER", each, position) for each in ([hx] if isinstance(hx, Value) else hx)
            ]
            projected, backwards = dense(x, weights, *biases[:1]), position % sides == 1
            output, *last = recurrence.run_sequence(cell, projected, states, backwards)
            outputs.append(output)
            finals.append(last)
        x = concatenate(outputs, -1)
    return [x.move_axis(0, batch_first), *map(stack, zip(*finals))]
