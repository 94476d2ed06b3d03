"""A binary heap in memory. Equal entries leave it in the order of Python's, and of GNU C++'s."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from interp.codegen.emit import xp
from interp.codegen.emit.pointer import Pointer
from interp.codegen.emit.value import Value, where

type Entry = Sequence[Value]


class Heap(NamedTuple):
    """Its user keeps the size, an int64. There must be room for at least one entry."""

    planes: Sequence[Pointer]
    """One for each value of an entry."""
    precedes: Callable[[Entry, Entry], Value]

    def at(self, position: Value | int) -> Entry:
        return [(plane + position).load() for plane in self.planes]

    def put(self, position: Value, entry: Entry) -> None:
        for plane, value in zip(self.planes, entry):
            (plane + position).store(value.astype(plane.dtype))

    def push(self, hole: Value, entry: Entry) -> None:
        """The entry rises from an unused position, such as the size."""

        def rises_from(position: Value) -> Value:
            return (position > 0) & self.precedes(entry, self.at(_parent(position)))

        with hole.function.repeat([hole], enters=rises_from(hole)) as turn:
            parent = _parent(turn.carried[0])
            self.put(turn.carried[0], self.at(parent))
            turn.carried, turn.again = [parent], rises_from(parent)
        self.put(turn.carried[0], entry)

    def replace_first(self, size: Value, entry: Entry) -> None:
        """The hole sinks all the way first, which takes no branch that is hard to predict."""
        with size.function.repeat([size.constant(0)], enters=size > 1) as turn:
            left = 2 * turn.carried[0] + 1
            right = xp.minimum(left + 1, size - 1)
            child = where(self.precedes(self.at(left), self.at(right)), left, right)
            self.put(turn.carried[0], self.at(child))
            turn.carried, turn.again = [child], 2 * child + 1 < size
        self.push(turn.carried[0], entry)

    def pop(self, size: Value) -> Entry:
        first = self.at(0)
        self.replace_first(size - 1, self.at(size - 1))
        return first


def _parent(position: Value) -> Value:
    return xp.maximum(position - 1, 0) >> 1
