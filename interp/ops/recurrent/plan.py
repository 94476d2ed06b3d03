"""The plan that the recurrent operators share, and how they lay out sequences."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from cker.integer_lstm import IntegerLstmCell
from cker.recurrent import Dense, IntegerSvdfCell, LstmCell, RnnCell, SvdfCell
from interp.ir import Array, Tensor, TensorType
from interp.ops.node import Node
from interp.ops.plan import Arrays, Plan

type Cell = RnnCell | LstmCell | IntegerLstmCell | SvdfCell | IntegerSvdfCell


class Sweep(NamedTuple):
    """One pass of a cell over time. Integers are positions among the operation's inputs."""

    feeds: tuple[tuple[int, Dense], ...]
    """Sequences, each with its layer. Their sum, which no state affects, goes to the cell."""
    cell: Cell
    states: tuple[int, ...]
    """Variables, which the cell sees as [batch, size]."""
    units: int
    """The size of the cell's output."""


@dataclass(frozen=True, eq=False)
class Recurrence(Plan):
    """A forward sweep, and perhaps a backward one.

    Each fills an output. If there is only one output, they lie side by side on its last axis.
    A sequence is [time, batch, size], [batch, time, size], or for one step [batch, size].
    """

    sweeps: tuple[Sweep, ...]
    time_major: bool

    def invoke(self, inputs: Arrays, outputs: Arrays) -> None:
        if outputs[0].size == 0:
            return
        first, last = (self._by_time(outputs[position]) for position in (0, -1))
        self._sweep(self.sweeps[0], inputs, first[..., : self.sweeps[0].units], 1)
        for backward in self.sweeps[1:]:
            self._sweep(backward, inputs, last[..., -backward.units :], -1)

    @property
    def macs(self) -> int:
        shape = self.outputs[0].shape
        rows = shape[0] * (shape[1] if len(shape) == 3 else 1)
        layers = [layer for sweep in self.sweeps for _, layer in sweep.feeds]
        layers += [part for sweep in self.sweeps for part in sweep.cell if isinstance(part, Dense)]
        return rows * sum(layer.weights.size for layer in layers)

    def _sweep(self, sweep: Sweep, inputs: Arrays, output: Array, direction: int) -> None:
        fed, *more = (self._by_time(layer(inputs[position])) for position, layer in sweep.feeds)
        states = [inputs[position].reshape(fed.shape[1], -1) for position in sweep.states]
        for sums, result in zip(sum(more, fed)[::direction], output[::direction]):
            result[...] = sweep.cell.step(sums, *states)

    def _by_time(self, sequence: Array) -> Array:
        if sequence.ndim == 2:
            return sequence[None]
        return sequence if self.time_major else sequence.swapaxes(0, 1)


def plan_recurrence(node: Node, sweeps: Sequence[Sweep]) -> Recurrence:
    x, sizes = node.input("input"), [sweep.units for sweep in sweeps]
    if node.options.get("merge_outputs"):
        sizes = [sum(sizes)]
    outputs = tuple(TensorType((*x.shape[:-1], size), x.dtype) for size in sizes)
    return Recurrence(outputs, tuple(sweeps), _is_time_major(node))


def batch_size(node: Node) -> int:
    shape = node.input("input").shape
    return shape[-2] if _is_time_major(node) else shape[0]


def sequence_roles(node: Node, has_auxiliary_weights: bool) -> tuple[list[str], list[str]]:
    """What a bidirectional operator's two sweeps read.

    An auxiliary input without weights of its own replaces the input of the backward sweep.
    """
    if not (has_auxiliary_weights or node.optional("auxiliary")):
        return ["input"], ["input"]
    x, auxiliary = node.input("input"), node.input("auxiliary")
    node.expect_dtype(auxiliary, x.dtype)
    node.expect_shape(auxiliary, (*x.shape[:2], node.expect_rank(auxiliary, 3)[2]))
    both = ["input", "auxiliary"]
    return (both, both) if has_auxiliary_weights else (["input"], ["auxiliary"])


def position_of(node: Node, tensor: Tensor) -> int:
    return node.inputs.index(tensor)


def _is_time_major(node: Node) -> bool:
    return bool(node.options.get("time_major", True))
