"""Recurrent cells. `step` takes the input's share of the sums, and updates the state in place."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cker.activations import logistic
from cker.fixed_point import Multiplier, rescale
from cker.summation import Arithmetic
from cker.types import Array

_NORM_EPSILON = 1e-8

ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "NONE": lambda x: x,
    "RELU": lambda x: np.maximum(x, 0),
    "RELU_N1_TO_1": lambda x: x.clip(-1, 1),
    "RELU6": lambda x: x.clip(0, 6),
    "TANH": np.tanh,
    "SIGN_BIT": lambda x: np.signbit(x).astype(x.dtype),
}


@dataclass(frozen=True, eq=False)
class Dense:
    """A fully connected layer over the last axis."""

    weights: Array
    """[outputs, inputs], as stored."""
    bias: Array | None
    arithmetic: Arithmetic

    def __call__(self, x: Array) -> Array:
        rows = x.reshape(-1 if x.size else np.prod(x.shape[:-1]), x.shape[-1])
        y = self.arithmetic.apply(rows, (1,), lambda values: values @ self._widened, self.bias)
        return y.reshape(*x.shape[:-1], len(self.weights))

    @functools.cached_property
    def _widened(self) -> Array:
        return self.arithmetic.widen(self.weights, (1,), np.dtype(np.int8)).T


class RnnCell(NamedTuple):
    recurrent: Dense
    activation: str

    def step(self, fed: Array, hidden: Array) -> Array:
        hidden[...] = ACTIVATIONS[self.activation](fed + self.recurrent(hidden))
        return hidden


class LstmCell(NamedTuple):
    """The gates are input, forget, cell and output. Without an input gate, it is 1 - forget."""

    recurrent: Dense
    peephole: Array | None
    """[gate, cell]. The cell gate's row is unused."""
    norm: tuple[Array, Array] | None
    """Layer normalisation's gain and bias, each [gate, cell]."""
    projection: Dense | None
    activation: str
    cell_clip: float
    """0 for none."""

    def step(self, fed: Array, hidden: Array, cell: Array) -> Array:
        sums, activate = (
            split_gates(fed + self.recurrent(hidden), cell),
            ACTIVATIONS[self.activation],
        )
        forget = logistic(self._gate(sums, FORGET, cell))
        admit = logistic(self._gate(sums, INPUT, cell)) if len(sums) == 4 else 1 - forget
        cell[...] = forget * cell + admit * activate(self._gate(sums, CELL, None))
        if self.cell_clip:
            cell.clip(-self.cell_clip, self.cell_clip, out=cell)
        y = logistic(self._gate(sums, OUTPUT, cell)) * activate(cell)
        hidden[...] = self.projection(y) if self.projection else y
        return hidden

    def _gate(self, sums: Array, gate: int, cell: Array | None) -> Array:
        x: Array = sums[gate]
        if self.peephole is not None and cell is not None:
            x = x + self.peephole[gate] * cell
        if self.norm:
            centred = x - x.mean(axis=1, keepdims=True)
            variance = np.square(centred).mean(axis=1, keepdims=True)
            x = (
                centred / np.sqrt(variance + _NORM_EPSILON) * self.norm[0][gate]
                + self.norm[1][gate]
            )
        return x


# Counted from the end, since the input gate may be absent.
INPUT, FORGET, CELL, OUTPUT = -4, -3, -2, -1


def split_gates(sums: Array, cell: Array) -> Array:
    """[batch, gate * cell] to [gate, batch, cell]."""
    return sums.reshape(len(cell), -1, cell.shape[1]).swapaxes(0, 1)


class SvdfCell(NamedTuple):
    """Each filter weighs its recent inputs, and each unit sums `rank` consecutive filters."""

    time_weights: Array
    """[unit, rank * memory]."""
    memory_length: int
    bias: Array
    activation: str

    def step(self, fed: Array, memory: Array) -> Array:
        recent = _remember(fed, memory, self.memory_length)
        return ACTIVATIONS[self.activation](_weigh(recent, self.time_weights) + self.bias)


class IntegerSvdfCell(NamedTuple):
    time_weights: Array
    """[unit, rank * memory], as int32."""
    memory_length: int
    bias: Array
    memory_zero_point: int
    multiplier: Multiplier
    output_zero_point: int

    def step(self, fed: Array, memory: Array) -> Array:
        recent = _remember(fed + self.memory_zero_point, memory, self.memory_length)
        sums = _weigh(recent.astype(np.int32) - self.memory_zero_point, self.time_weights)
        y: Array = rescale(sums + self.bias, self.multiplier) + self.output_zero_point
        return y.clip(-128, 127)


def _remember(newest: Array, memory: Array, length: int) -> Array:
    slots = memory.reshape(*newest.shape, length)
    slots[..., :-1] = slots[..., 1:]
    slots[..., -1] = newest
    return memory


def _weigh(memory: Array, weights: Array) -> Array:
    return np.asarray(np.vecdot(memory.reshape(len(memory), *weights.shape), weights))


def gru(
    x: Array,
    input_weights: Array,
    input_bias: Array | None,
    state_weights: Array,
    state_bias: Array | None,
    state: Array,
    *,
    every_step: bool,
) -> Array:
    """Over [time, batch, feature], with the update, reset and candidate gates in that order."""
    states = np.empty((len(x) + 1, x.shape[1], state.shape[-1]), x.dtype)
    states[0] = state
    for time, fed in enumerate(x @ input_weights.T + (0 if input_bias is None else input_bias)):
        recurrent = states[time] @ state_weights.T + (0 if state_bias is None else state_bias)
        update, reset, _ = np.split(logistic(fed + recurrent), 3, axis=1)
        units = update.shape[1]
        candidate = np.tanh(fed[:, 2 * units :] + reset * recurrent[:, 2 * units :])
        states[time + 1] = update * states[time] + (1 - update) * candidate
    return states[1:] if every_step else states[-1:]


def rotate_halves(x: Array, sines: Array, cosines: Array) -> Array:
    """Rotary position embedding that pairs each element with the one half a row away."""
    first, second = np.split(x, 2, axis=-1)
    return np.asarray(x * cosines + np.concatenate([-second, first], axis=-1) * sines)
