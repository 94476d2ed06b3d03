"""The LSTM with int8 data and weights, and int16 gates and cell state."""

import numpy as np

from cker.integer_lstm import IntegerLstmCell, LayerNorm, Peephole
from cker.quantized_activations import exponent_of
from cker.recurrent import Dense
from interp.ir import Quantization, Tensor
from interp.ops.recurrent.gates import GATES, Gates
from interp.ops.recurrent.operands import (
    INT16_RANGE,
    INT32_RANGE,
    bias_of,
    integer_layer,
    multiplier_for,
    scale_of,
    values_of,
)
from interp.ops.recurrent.plan import Sweep

_GATE_BITS = 12


def integer_sweep(gates: Gates) -> Sweep:
    node, states = gates.node, gates.states(np.int8, np.int16)
    x, hidden_state, cell_state = map(node.input, ("input", "hidden_state", "cell_state"))
    gate_scales, hidden = _inner_scales(gates)
    x_steps, hidden_state_steps = node.quantization(x), node.quantization(hidden_state)
    cell_exponent = exponent_of(node.quantization(cell_state).scale)
    if cell_exponent not in range(-15, -8):
        expected = "a power of two from 2**-15 to 2**-9 as its scale"
        raise node.mismatch(cell_state, expected, scale_of(node, cell_state))
    assert cell_exponent is not None

    bias = None if gates.has_norm else gates.vectors("{}_bias", np.int32).reshape(-1)
    input_shape, recurrent_shape = (gates.cells, x.shape[-1]), (gates.cells, gates.units)
    fed = integer_layer(
        node, gates.each("input_to_{}"), input_shape, bias, x_steps, gate_scales, INT16_RANGE
    )
    cell = IntegerLstmCell(
        recurrent=integer_layer(
            node,
            gates.each("recurrent_to_{}"),
            recurrent_shape,
            None,
            hidden_state_steps,
            gate_scales,
            INT32_RANGE,
        ),
        peepholes=tuple(
            _peephole(gates, weights, 2.0**cell_exponent, scale) if weights else None
            for weights, scale in zip(gates.peepholes(), gate_scales)
        ),
        norms=_norms(gates) if gates.has_norm else (None,) * len(gates.names),
        cell_integer_bits=15 + cell_exponent,
        cell_clip=_stored_clip(gates, "cell_clip", cell_state),
        hidden_multiplier=multiplier_for(node, 2**-30 / np.float32(hidden.scale)),
        hidden_zero_point=hidden.zero_point,
        projection=_projection(gates, hidden, hidden_state),
    )
    return Sweep(((0, fed),), cell, states, gates.units)


def _inner_scales(gates: Gates) -> tuple[list[np.float32], Quantization]:
    """The scale of each gate's sums, and the quantisation of the output before any projection."""
    node, inner = gates.node, gates.node.operation.intermediates
    if len(inner) != len(GATES) + 1:
        raise node.unsupported(f"expected the 5 intermediates of 16-bit gates, found {len(inner)}")
    hidden = node.quantization(inner[-1])
    node.expect_dtype(inner[-1], np.int8)
    if gates.projection:
        # The reference subtracts this zero point, which mirrors the range that it saturates to.
        hidden = Quantization.of(hidden.scale, -hidden.zero_point)
    if not gates.has_norm:
        return [np.float32(2**-_GATE_BITS)] * len(gates.names), hidden
    return [scale_of(node, inner[GATES.index(gate)]) for gate in gates.names], hidden


def _peephole(gates: Gates, weights: Tensor, cell_scale: float, gate_scale: np.float32) -> Peephole:
    values = values_of(gates.node, weights, (gates.cells,), np.int16)
    ratio = cell_scale * scale_of(gates.node, weights) / gate_scale
    return Peephole(values, multiplier_for(gates.node, ratio))


def _norms(gates: Gates) -> tuple[LayerNorm, ...]:
    gains, biases = gates.vectors("{}_norm", np.int16), gates.vectors("{}_bias", np.int32)
    scales = [scale_of(gates.node, tensor) for tensor in gates.each("{}_norm")]
    return tuple(
        LayerNorm(
            gain,
            bias,
            multiplier_for(gates.node, scale * 2**_GATE_BITS),
            max(1, int(10000 * scale)),
        )
        for gain, bias, scale in zip(gains, biases, scales)
    )


def _projection(gates: Gates, hidden: Quantization, state: Tensor) -> Dense | None:
    if gates.projection is None:
        return None
    node, limit = gates.node, _stored_clip(gates, "proj_clip", gates.node.output)
    return integer_layer(
        node,
        [gates.projection],
        (gates.units, gates.cells),
        bias_of(node, "projection_bias", gates.units, np.int32),
        source=hidden,
        output_scales=[scale_of(node, state)],
        clamp=(-limit, limit) if limit else (-128, 127),
        output_zero_point=node.quantization(state).zero_point,
    )


def _stored_clip(gates: Gates, option: str, tensor: Tensor) -> int:
    gates.node.expect_dtype(tensor, np.int8, np.int16)
    steps = float(gates.clip(option) / scale_of(gates.node, tensor))
    return int(min(steps, np.iinfo(tensor.dtype).max))
