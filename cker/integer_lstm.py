"""LSTM cells with 8-bit data and 16-bit gates and cell state. Gates are ordered as in LstmCell."""

from typing import NamedTuple

import numpy as np

from cker import q15
from cker.fixed_point import Multiplier, high_multiply, inverse_square_root, rescale, rounding_shift
from cker.recurrent import CELL, FORGET, INPUT, OUTPUT, Dense, split_gates
from cker.types import Array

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

    def __call__(self, x: Array) -> Array:
        wide, size = x.astype(np.int64), x.shape[1]
        mean = _divide(wide.sum(axis=1, keepdims=True) << _NORM_BITS, size)
        squares = np.square(wide).sum(axis=1, keepdims=True) * ((1 << 2 * _NORM_BITS) // size)
        variance = (squares - mean * mean) >> 2 * _NORM_BITS
        variance = np.where(variance < 1, self.least_variance, variance).astype(np.int32)
        normal = rescale((x << _NORM_BITS) - mean.astype(np.int32), inverse_square_root(variance))
        scaled = rounding_shift(normal * self.gain + self.bias, _NORM_BITS)
        return q15.saturate(rescale(scaled, self.multiplier))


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

    def step(self, fed: Array, hidden: Array, cell: Array) -> Array:
        sums = split_gates(q15.saturate(fed + self.recurrent(hidden)), cell)
        state = cell.astype(np.int32)
        forget = q15.logistic(self._gate(sums, FORGET, state))
        admit = q15.logistic(self._gate(sums, INPUT, state)) if len(sums) == 4 else q15.ONE - forget
        update = admit * q15.tanh(self._gate(sums, CELL, state))
        kept = rounding_shift(forget * state, 15)
        state = q15.saturate(kept + rounding_shift(update, 15 + self.cell_integer_bits))
        if self.cell_clip:
            state = state.clip(-self.cell_clip, self.cell_clip)
        cell[...] = state
        y = q15.logistic(self._gate(sums, OUTPUT, state)) * q15.tanh(state, self.cell_integer_bits)
        y = (rescale(y, self.hidden_multiplier) + self.hidden_zero_point).clip(-128, 127)
        hidden[...] = self.projection(y) if self.projection else y
        return hidden

    def _gate(self, sums: Array, gate: int, state: Array) -> Array:
        x: Array = sums[gate]
        if peephole := self.peepholes[gate]:
            x = q15.saturate(x + rescale(state * peephole.weights, peephole.multiplier))
        norm = self.norms[gate]
        return norm(x) if norm else x


def basic_step(sums: Array, multiplier: Multiplier, cell: Array) -> tuple[Array, Array, Array]:
    """The basic kernel's uint8 output, its Q11 cell state, and its gates' Q12 inputs."""
    # As `rescale`, but with the second rounding's ties going up.
    left, right = max(multiplier.exponent, 0), max(-multiplier.exponent, 0)
    scaled = high_multiply(sums << left, multiplier.mantissa)
    gates = q15.saturate((scaled + (1 << right >> 1)) >> right)
    admit, update, forget, emit = np.split(gates, 4, axis=1)
    added = rounding_shift(q15.multiply(q15.logistic(admit), q15.tanh(update)), 4)
    state = q15.saturate(added + q15.multiply(q15.logistic(forget), cell))
    y = q15.multiply(q15.logistic(emit), q15.tanh(q15.saturate(2 * state)))
    return rounding_shift(y, 8).clip(-128, 127) + 128, state, gates


def _divide(x: Array, divisor: int) -> Array:
    """Rounding towards zero."""
    return np.asarray(np.sign(x) * (np.abs(x) // divisor))
