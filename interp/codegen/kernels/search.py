"""Find values: by bisection, the largest of a row, the distinct ones, and the true ones."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from interp.codegen.emit.function import Function
from interp.codegen.emit.pointer import Pointer
from interp.codegen.emit.types import INT32, INT64, unsigned_like
from interp.codegen.emit.value import Value, where
from interp.codegen.kernels.heap import Entry, Heap
from interp.codegen.kernels.kernel import Arguments, Kernel
from interp.ir import DType

_GOLDEN_RATIO = 0x9E3779B97F4A7C15  # as a fraction of 2 ** 64; its multiples spread evenly


@dataclass(frozen=True)
class Bisect(Kernel):
    """As `cker.primitives.count_up_to`. A task is a row, and a block is one value.

    Arguments: the rising rows and their length; the values and their row's length; the counts.
    """

    dtype: DType

    def emit(self, function: Function, arguments: Arguments) -> None:
        rising, length = arguments.pointer(self.dtype), arguments.size()
        values, count = arguments.pointer(self.dtype), arguments.size()
        counts = arguments.pointer(INT64)
        with function.loop(*arguments.tasks) as task, function.loop(*arguments.blocks) as block:
            row, place = rising + task.index * length, task.index * count + block.index
            value = (values + place).load()
            with function.repeat([length.constant(0), length], enters=length > 1) as turn:
                first, left = turn.carried
                half = left >> 1
                # LLVM would make a choice into a branch, which no CPU can predict.
                mask = (value < (row + first + half).load()).astype(half.dtype) - 1
                turn.carried, turn.again = [first + (half & mask), left - half], left - half > 1
            first = turn.carried[0]
            (counts + place).store(first.astype(INT64) + ~(value < (row + first).load()))


@dataclass(frozen=True)
class Largest(Kernel):
    """As `cker.primitives.largest`, of integers. A task is a row.

    Arguments: the rows and their length; room for the largest values; their positions and count.
    """

    dtype: DType

    def emit(self, function: Function, arguments: Arguments) -> None:
        rows, length = arguments.pointer(self.dtype), arguments.size()
        planes, count = [arguments.pointer(self.dtype), arguments.pointer(INT32)], arguments.size()
        with function.loop(*arguments.tasks) as task:
            row = rows + task.index * length
            heap = Heap([plane + task.index * count for plane in planes], _is_worse)
            with function.loop(count.constant(0), count) as loop:
                heap.push(loop.index, [(row + loop.index).load(), loop.index.astype(INT32)])
            with function.loop(count, length) as loop:
                value = (row + loop.index).load()
                with function.when(value > heap.at(0)[0]):
                    heap.replace_first(count, [value, loop.index.astype(INT32)])
            with function.loop(1, count) as loop:
                size = count + 1 - loop.index
                heap.put(size - 1, heap.pop(size))


def _is_worse(a: Entry, b: Entry) -> Value:
    return (a[0] < b[0]) | ((a[0] == b[0]) & (a[1] > b[1]))


@dataclass(frozen=True)
class FindDistinct(Kernel):
    """As the `Distinct` plan, with a hash table of places that starts as -1. There is one task.

    Arguments: the values and their count; the table and the bits of its length; the outputs.
    """

    dtype: DType
    index: DType

    def emit(self, function: Function, arguments: Arguments) -> None:
        values, length = arguments.pointer(self.dtype), arguments.size()
        table, bits = arguments.pointer(INT32), arguments.size()
        distinct, places, total = map(arguments.pointer, (self.dtype, self.index, INT64))
        with function.loop(0, length, carried=[function.constant(0, INT32)]) as loop:
            value, [count] = (values + loop.index).load(), loop.carried
            # It is now among the distinct ones, so that an empty slot can count as a match.
            (distinct + count).store(value)
            with function.repeat([_hash(value, loop.index, bits), table, count]) as probe:
                slot = probe.carried[0]
                stored = (table + slot).load()
                place = where(stored < 0, count, stored)
                probe.carried = [(slot + 1) & ((1 << bits) - 1), table + slot, place]
                probe.again = (stored >= 0) & ((distinct + place).load() != value)
            _, entry, place = probe.carried
            entry.store(place)
            (places + loop.index).store(place.astype(self.index))
            loop.carried = [count + (place == count)]
        total.store(loop.carried[0].astype(INT64))


def _hash(value: Value, position: Value, bits: Value) -> Value:
    key = value.view(unsigned_like(value.dtype)).astype(np.uint64)
    if value.is_float:  # both zeros are equal, and no two NaNs are
        key = where(value == value, where(value == 0, 0, key), position.astype(np.uint64))
    key = key * _GOLDEN_RATIO
    key = (key ^ (key >> 32)) * _GOLDEN_RATIO
    return (key >> (64 - bits).astype(np.uint64)).astype(INT64)


@dataclass(frozen=True)
class FindNonzero(Kernel):
    """As the `Nonzero` plan. There is one task.

    Arguments: the elements, the outputs, and the extent of each axis.
    """

    dtype: DType
    rank: int

    def emit(self, function: Function, arguments: Arguments) -> None:
        elements, found, total = map(arguments.pointer, (self.dtype, INT64, INT64))
        extents = [arguments.size() for _ in range(self.rank)]

        def visit(element: Pointer, count: Value, at: Sequence[Value]) -> list[Pointer | Value]:
            if len(at) < self.rank:
                with function.loop(0, extents[len(at)], carried=[element, count]) as loop:
                    loop.carried = visit(loop.carried[0], loop.carried[1], [*at, loop.index])
                return loop.carried
            # To write them all, and move on only past the true ones, takes no branch.
            for axis, index in enumerate(at):
                (found + count * self.rank + axis).store(index.astype(INT64))
            return [element + 1, count + element.load().astype(np.bool)]

        _, count = visit(elements, function.constant(0, INT64), [])
        assert isinstance(count, Value)
        total.store(count)
