"""Recurrent cells. `step` takes the input's share of the sums, and updates the state in place.

A step reads no state after it has assigned it, since generated code assigns only at the end.
"""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cker.activations import logistic
from cker.fixed_point import Multiplier, rescale
from cker.summation import Arithmetic, IntegerArithmetic
from cker.types import Array, Namespace, Operand

_NORM_EPSILON = 1e-8

ACTIVATIONS: dict[str, Callable[[Operand, Namespace], Operand]] = {
    "NONE": lambda x, xp: x,
    "RELU": lambda x, xp: xp.maximum(x, 0),
    "RELU_N1_TO_1": lambda x, xp: xp.clip(x, -1, 1),
    "RELU6": lambda x, xp: xp.clip(x, 0, 6),
    "TANH": lambda x, xp: xp.tanh(x),
    "SIGN_BIT": lambda x, xp: (x.view(np.int32) < 0).astype(x.dtype),
}


@dataclass(frozen=True, eq=False)
class Dense:
    """A fully connected layer over the last axis."""

    weights: Array
    """[outputs, inputs], as stored."""
    bias: Array | None
    arithmetic: Arithmetic

    def __call__(self, x: Array) -> Array:
        rows = x.reshape(-1 if x.size else math.prod(x.shape[:-1]), x.shape[-1])
        y = self.arithmetic.apply(rows, (1,), lambda values: values @ self._widened, self.bias)
        return y.reshape(*x.shape[:-1], len(self.weights))

    @property
    def dtype(self) -> np.dtype:
        """The narrowest type that holds every result."""
        if not isinstance(self.arithmetic, IntegerArithmetic):
            return np.dtype(np.float32)
        low, high = map(int, self.arithmetic.clamp)
        return np.min_scalar_type(min(low, ~high))

    @functools.cached_property
    def _widened(self) -> Array:
        return self.arithmetic.widen(self.weights, (1,), np.dtype(np.int8)).T


class RnnCell(NamedTuple):
    recurrent: Dense
    activation: str

    def step(self, fed: Operand, hidden: Operand, *, xp: Namespace = np) -> Operand:
        hidden[...] = y = ACTIVATIONS[self.activation](fed + self.recurrent(hidden), xp)
        return y


class GruCell(NamedTuple):
    """The gates are update, reset and candidate."""

    recurrent: Dense

    def step(self, fed: Operand, hidden: Operand, *, xp: Namespace = np) -> Operand:
        given, recalled = (split_gates(sums, hidden) for sums in (fed, self.recurrent(hidden)))
        update, reset = (logistic(given[gate] + recalled[gate], xp=xp) for gate in (0, 1))
        candidate = xp.tanh(given[2] + reset * recalled[2])
        hidden[...] = y = update * hidden + (1 - update) * candidate
        return y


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

    def step(self, fed: Operand, hidden: Operand, cell: Operand, *, xp: Namespace = np) -> Operand:
        sums = split_gates(fed + self.recurrent(hidden), cell)
        activate = ACTIVATIONS[self.activation]

        def opening(gate: int, state: Operand) -> Operand:
            return logistic(self._gate(sums, gate, state, xp), xp=xp)

        forget = opening(FORGET, cell)
        admit = opening(INPUT, cell) if len(sums) == 4 else 1 - forget
        state = forget * cell + admit * activate(self._gate(sums, CELL, None, xp), xp)
        if self.cell_clip:
            state = xp.clip(state, -self.cell_clip, self.cell_clip)
        cell[...] = state
        y = opening(OUTPUT, state) * activate(state, xp)
        hidden[...] = y = self.projection(y) if self.projection else y
        return y

    def _gate(self, sums: list[Operand], gate: int, cell: Operand, xp: Namespace) -> Operand:
        x = sums[gate]
        if self.peephole is not None and cell is not None:
            x = x + self.peephole[gate] * cell
        if self.norm:
            gain, bias = (values[gate] for values in self.norm)
            centred = x - _mean(x, xp)
            x = centred / xp.sqrt(_mean(centred * centred, xp) + _NORM_EPSILON) * gain + bias
        return x


def _mean(x: Operand, xp: Namespace) -> Operand:
    return xp.sum(x, axis=-1, keepdims=True) / x.shape[-1]


# Counted from the end, since the input gate may be absent.
INPUT, FORGET, CELL, OUTPUT = -4, -3, -2, -1


def split_gates(sums: Operand, cell: Operand) -> list[Operand]:
    """Cut the last axis into parts as long as the cell's."""
    size = cell.shape[-1]
    return [sums[..., start : start + size] for start in range(0, sums.shape[-1], size)]


class SvdfCell(NamedTuple):
    """Each filter weighs its recent inputs, and each unit sums `rank` consecutive filters."""

    time_weights: Array
    """[unit, rank * memory]."""
    bias: Array
    activation: str

    def step(self, fed: Array, memory: Array) -> Operand:
        return self.finish(weigh_memory(fed, memory, self.time_weights), np)

    def newest(self, fed: Operand) -> Operand:
        return fed

    def finish(self, sums: Operand, xp: Namespace) -> Operand:
        return ACTIVATIONS[self.activation](sums + self.bias, xp)


class IntegerSvdfCell(NamedTuple):
    time_weights: Array
    """[unit, rank * memory], as int32."""
    bias: Array
    memory_zero_point: int
    multiplier: Multiplier
    output_zero_point: int

    def step(self, fed: Array, memory: Array) -> Operand:
        return self.finish(weigh_memory(self.newest(fed), memory, self.time_weights), np)

    def newest(self, fed: Operand) -> Operand:
        return fed + self.memory_zero_point if self.memory_zero_point else fed

    def finish(self, sums: Operand, xp: Namespace) -> Operand:
        bias = self.bias - self.memory_zero_point * self.time_weights.sum(1, np.int32)
        return xp.clip(rescale(sums + bias, self.multiplier) + self.output_zero_point, -128, 127)


def weigh_memory(newest: Array, memory: Array, weights: Array) -> Array:
    """Let each filter forget its oldest input for the newest. Returns each unit's sum."""
    slots = memory.reshape(*newest.shape, -1)
    slots[..., :-1] = slots[..., 1:]
    slots[..., -1] = newest
    return np.asarray(np.vecdot(memory.reshape(len(memory), *weights.shape), weights))
