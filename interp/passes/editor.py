"""A graph under change, with the indexes that keep each edit local."""

import itertools
import math
from collections import defaultdict
from collections.abc import Collection, Iterable

from interp.ir import Graph, Operation, Tensor
from interp.ops.registry import is_stateful

type Position = tuple[float, ...]
"""Sorts in running order. The last entry is infinite, which leaves room just before any place."""


class Editor:
    """Edits reach `graph.operations` at `commit`."""

    def __init__(self, graph: Graph, inputs_are_sure: bool = True) -> None:
        self.graph = graph
        self.inputs_are_sure = inputs_are_sure
        """False for a subgraph whose callers may pass other shapes than it declares."""
        self.outputs = frozenset(graph.outputs)
        self.producers: dict[Tensor, Operation] = {}
        self.positions: dict[Operation, Position] = {}
        self._readers: defaultdict[Tensor, dict[Operation, None]] = defaultdict(dict)
        self._insertions = itertools.count()
        self._edited = False
        for number, operation in enumerate(graph.operations):
            self._link(operation, (number, math.inf))

    def readers(self, tensor: Tensor) -> Collection[Operation]:
        return self._readers.get(tensor, ())

    def is_used(self, tensor: Tensor) -> bool:
        return bool(self.readers(tensor)) or tensor in self.outputs

    def is_dead(self, operation: Operation) -> bool:
        return not any(map(self.is_used, operation.outputs)) and not is_stateful(operation)

    def knows_shapes(self, operation: Operation) -> bool:
        """Whether the ranks and static sizes of its tensors hold in every run."""
        tensors = (*operation.operands, *operation.outputs)
        return self.inputs_are_sure and all(tensor.shape_is_known for tensor in tensors)

    def insert(self, operations: Iterable[Operation], before: Position) -> None:
        for operation in operations:
            self._link(operation, (*before[:-1], next(self._insertions), math.inf))
        self._edited = True

    def remove(self, operation: Operation) -> None:
        del self.positions[operation]
        for tensor in operation.operands:
            self._readers[tensor].pop(operation, None)
        for tensor in operation.outputs:
            self.producers.pop(tensor, None)
        self._edited = True

    def prune(self, tensors: Iterable[Tensor]) -> None:
        """Remove what computes these tensors, as far back as nothing else needs it."""
        pending = list(tensors)
        while pending:
            producer = self.producers.get(pending.pop())
            if producer and self.is_dead(producer):
                self.remove(producer)
                pending += producer.operands

    def can_stand_for(self, new: Tensor, old: Tensor) -> bool:
        """A graph's output keeps its identity, so something has to go on writing it."""
        is_inner = new in self.producers and new not in self.outputs
        return old not in self.outputs or is_inner or new.is_constant

    def substitute(self, new: Tensor, old: Tensor) -> None:
        """Use `new` in place of `old`, whose producer is gone."""
        if old in self.outputs and new.is_constant:
            make_constant(old, new)
            return
        if old in self.outputs:  # it has to stay, so it is `new` that goes
            producer = self.producers[old] = self.producers.pop(new)
            producer.outputs[producer.outputs.index(new)] = old
            new, old = old, new
        for reader in self._readers.pop(old, {}):
            reader.inputs = [new if tensor is old else tensor for tensor in reader.inputs]
            self._readers[new][reader] = None

    def commit(self) -> None:
        if self._edited:
            self.graph.operations = sorted(self.positions, key=self.positions.__getitem__)
            self._edited = False

    def _link(self, operation: Operation, position: Position) -> None:
        self.positions[operation] = position
        for tensor in operation.operands:
            self._readers[tensor][operation] = None
        for tensor in operation.outputs:
            self.producers[tensor] = operation


def make_constant(tensor: Tensor, value: Tensor) -> None:
    """The tensor keeps its name and its readers."""
    tensor.shape, tensor.data = value.shape, value.data
    tensor.dynamic_axes, tensor.guessed_axes = frozenset(), None


def origins_of(operations: Iterable[Operation]) -> tuple[Operation, ...]:
    """The file's operations that these stand for, in the file's order."""
    found = {origin: None for each in operations for origin in each.origins or (each,)}
    return tuple(sorted(found, key=lambda origin: origin.index or 0))


def same_storage(first: Tensor, second: Tensor) -> bool:
    """Whether stored values mean the same in both. Files leave meaningless scales on floats."""
    alike = first.dtype.kind not in "iu" or first.quantization == second.quantization
    return alike and (first.dtype, first.bits) == (second.dtype, second.bits)
