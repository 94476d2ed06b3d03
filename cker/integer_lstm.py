"""LSTM cells with 8-bit data and 16-bit gates and cell state. Gates are ordered as in LstmCell."""

from typing import NamedTuple

import numpy as np

from cker import q15
from cker.fixed_point import (
    Multiplier,
    high_multiply,
    inverse_square_root,
    narrow,
    rescale,
    rounding_shift,
)
from cker.recurrent import CELL, FORGET, INPUT, OUTPUT, Dense, split_gates
from cker.types import Array, Namespace, Operand

_NORM_BITS = 10  # the fraction that layer normalisation works in


class Peephole(NamedTuple):
    weights: Array
    multiplier: Multiplier


class LayerNorm(NamedTuple):
    gain: Array
    bias: Array
    multiplier: Multiplier
    """From the gain's scale to Q12."""
    least_variance: int
    """What stands in for a variance below 1."""

    def __call__(self, x: Operand, xp: Namespace) -> Operand:
        wide, size = x.astype(np.int64), x.shape[1]
        total, squares = (xp.sum(terms, axis=-1, keepdims=True) for terms in (wide, wide * wide))
        mean = _divide(total << _NORM_BITS, size, xp)
        variance = (squares * ((1 << 2 * _NORM_BITS) // size) - mean * mean) >> 2 * _NORM_BITS
        variance = xp.where(variance < 1, self.least_variance, variance).astype(np.int32)
        centred = (x << _NORM_BITS) - mean.astype(np.int32)
        normal = rescale(centred, inverse_square_root(variance, xp))
        scaled = rounding_shift(normal * self.gain + self.bias, _NORM_BITS)
        return q15.saturate(rescale(scaled, self.multiplier), xp)


class IntegerLstmCell(NamedTuple):
    recurrent: Dense
    peepholes: tuple[Peephole | None, ...]
    norms: tuple[LayerNorm | None, ...]
    """Both have an entry for each gate."""
    cell_integer_bits: int
    cell_clip: int
    """0 for none."""
    hidden_multiplier: Multiplier
    hidden_zero_point: int
    projection: Dense | None

    def step(self, fed: Operand, hidden: Operand, cell: Operand, *, xp: Namespace = np) -> Operand:
        sums = split_gates(q15.saturate(fed + self.recurrent(hidden), xp), cell)
        state = cell.astype(np.int32)

        def opening(gate: int) -> Operand:
            return q15.logistic(self._gate(sums, gate, state, xp), xp)

        forget = opening(FORGET)
        admit = opening(INPUT) if len(sums) == 4 else q15.ONE - forget
        update = admit * q15.tanh(self._gate(sums, CELL, state, xp), xp=xp)
        kept = rounding_shift(forget * state, 15)
        state = q15.saturate(kept + rounding_shift(update, 15 + self.cell_integer_bits), xp)
        if self.cell_clip:
            state = xp.clip(state, -self.cell_clip, self.cell_clip)
        cell[...] = state
        y = opening(OUTPUT) * q15.tanh(state, self.cell_integer_bits, xp)
        y = rescale(y, self.hidden_multiplier) + self.hidden_zero_point
        y = narrow(y, (-128, 127), np.int8, xp)
        hidden[...] = y = self.projection(y) if self.projection else y
        return y

    def _gate(self, sums: list[Operand], gate: int, state: Operand, xp: Namespace) -> Operand:
        x = sums[gate]
        if peephole := self.peepholes[gate]:
            x = q15.saturate(x + rescale(state * peephole.weights, peephole.multiplier), xp)
        norm = self.norms[gate]
        return norm(x, xp) if norm else x


def basic_step(
    sums: Operand, multiplier: Multiplier, cell: Operand, xp: Namespace = np
) -> tuple[Operand, Operand, Operand]:
    """The basic kernel's uint8 output, its Q11 cell state, and its gates' Q12 inputs."""
    # As `rescale`, but with the second rounding's ties going up.
    left, right = max(multiplier.exponent, 0), max(-multiplier.exponent, 0)
    scaled = high_multiply(sums << left, multiplier.mantissa)
    gates = q15.saturate((scaled + (1 << right >> 1)) >> right, xp)
    admit, update, forget, emit = split_gates(gates, cell)
    added = rounding_shift(q15.multiply(q15.logistic(admit, xp), q15.tanh(update, xp=xp)), 4)
    state = q15.saturate(added + q15.multiply(q15.logistic(forget, xp), cell), xp)
    y = q15.multiply(q15.logistic(emit, xp), q15.tanh(q15.saturate(2 * state, xp), xp=xp))
    return xp.clip(rounding_shift(y, 8), -128, 127) + 128, state, gates


def _divide(x: Operand, divisor: int, xp: Namespace) -> Operand:
    """Rounding towards zero."""
    magnitude = xp.abs(x) // divisor
    return xp.where(x < 0, -magnitude, magnitude)
