"""A function under construction: its parameters, loops, branches and calls."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt

from interp.codegen.emit.assembly import POINTER, VOID, Assembly, Builder
from interp.codegen.emit.pointer import Pointer
from interp.codegen.emit.types import INT32, INT64, llvm_constant, llvm_type, llvm_vector
from interp.codegen.emit.value import Index, Value
from interp.codegen.target import Target
from interp.ir import DType
from interp.limits import current_limits

type Passed = Value | Pointer


@dataclass
class Loop:
    """The body reads `carried` and assigns it for the next turn. Afterwards it holds the last."""

    index: Any
    carried: list[Any]


class Function:
    """It returns an int32 status, which is 0 unless `fail_if` says otherwise."""

    def __init__(
        self, module: Assembly, name: str, target: Target, pointers: int, sizes: int
    ) -> None:
        """The parameters are that many pointers to int64, and then that many int64 values."""
        self.target = target
        self.index_dtype = np.dtype(f"i{target.pointer_bytes}")
        self._accesses, self._most_accesses = 0, current_limits().kernel_accesses
        self.builder = Builder(module, name, [POINTER] * pointers + [llvm_type(INT64)] * sizes)
        self.parameters: list[Any] = [
            Pointer(self, argument, INT64) if position < pointers else Value(self, argument, INT64)
            for position, argument in enumerate(self.builder.parameters)
        ]

    def finish(self, status: Index = 0) -> None:
        self.builder.emit(f"ret {self.index(status).astype(INT32).llvm}")

    def count_access(self) -> None:
        """Whatever a kernel unrolls, it loads or stores, so this stops one that has no end."""
        self._accesses += 1
        if self._accesses > self._most_accesses:
            what = 'a generated kernel (backend="reference" needs none)'
            current_limits().check("kernel_accesses", self._accesses, what)

    def constant(self, number: Any, dtype: npt.DTypeLike, lanes: int = 1) -> Value:
        dtype = np.dtype(dtype)
        return Value(self, llvm_constant(number, dtype, lanes), dtype, lanes)

    def vector(self, integers: Sequence[int], dtype: DType) -> Value:
        if len(integers) == 1:
            return self.constant(integers[0], dtype)
        return Value(self, llvm_vector(tuple(integers), dtype), dtype, len(integers))

    def index(self, index: Index) -> Value:
        return index if isinstance(index, Value) else self.constant(index, self.index_dtype)

    def slot(self, dtype: DType) -> Pointer:
        """A scalar on the stack, for a value that branches assign."""
        return Pointer(self, self.builder.allocate(llvm_type(dtype)), dtype)

    def call(
        self, name: str, operands: Sequence[Passed], dtype: DType | None = None, lanes: int = 1
    ) -> Value:
        """Call an intrinsic. Without a `dtype` it returns nothing."""
        arguments = [operand.llvm for operand in operands]
        type = VOID if dtype is None else llvm_type(dtype, lanes)
        return Value(self, self.builder.call_by_name(name, type, arguments), dtype or INT32, lanes)

    @contextlib.contextmanager
    def loop(
        self, start: Index, stop: Index, step: int = 1, carried: Sequence[Passed] = ()
    ) -> Iterator[Loop]:
        """Run the body for each index of `range(start, stop, step)`.

        If both ends are ints there must be at least one turn, and a single one makes no loop.
        """
        if isinstance(start, int) and isinstance(stop, int):
            assert start < stop
            if start + step >= stop:
                yield Loop(start, list(carried))
                return
        first = self.index(start)
        enters = None if isinstance(start, int) and isinstance(stop, int) else first < stop
        with self.repeat([first, *carried], enters) as turn:
            loop = Loop(turn.carried[0], turn.carried[1:])
            yield loop
            following = loop.index + step
            turn.carried, turn.again = [following, *loop.carried], following < stop
        loop.carried = turn.carried[1:]

    @contextlib.contextmanager
    def repeat(self, carried: Sequence[Passed], enters: Value | None = None) -> Iterator[Turn]:
        """Run the body if `enters`, and then for as long as it sets `again` to true."""
        builder = self.builder
        initial = [item.llvm for item in carried]
        before, body = builder.block, builder.new_block()
        builder.block = body
        present = [builder.register(llvm.type) for llvm in initial]
        turn = Turn([item.like(llvm) for item, llvm in zip(carried, present)])
        yield turn
        assert turn.again is not None
        final = [item.llvm for item in turn.carried]
        end, after = builder.block, builder.new_block()
        builder.branch(turn.again.llvm, body, after)
        for llvm, first, following in zip(present, initial, final, strict=True):
            builder.merge(body, llvm, (first, before), (following, end))
        builder.block = before
        if enters is None:
            builder.jump(body)
        else:
            builder.branch(enters.llvm, body, after)
            for position, (first, last) in enumerate(zip(initial, final)):
                result = builder.register(first.type)
                builder.merge(after, result, (first, before), (last, end))
                turn.carried[position] = turn.carried[position].like(result)
        builder.block = after

    @contextlib.contextmanager
    def covering(self, length: Index, step: int) -> Iterator[Any]:
        """Visit the starts of pieces of `step` that cover `length`, which is at least `step`.

        The last piece steps back to overlap its neighbour, so that a remainder needs no code. The
        body must therefore give the same result when it is run twice.
        """
        with self.loop(0, length, step) as loop:
            if isinstance(length, int) and length % step == 0:
                yield loop.index
            else:
                yield loop.index.intrinsic("smin", self.index(length - step))

    def when(self, condition: Value) -> contextlib.AbstractContextManager[None]:
        body, after = self.builder.new_block(), self.builder.new_block()
        self.builder.branch(condition.llvm, body, after)
        return self.builder.filling(body, after)

    @contextlib.contextmanager
    def either(self, condition: Value) -> Iterator[tuple[Any, Any]]:
        """Gives two contexts: one for when `condition` holds, and one for when it does not."""
        yes, no, after = (self.builder.new_block() for _ in range(3))
        self.builder.branch(condition.llvm, yes, no)
        yield self.builder.filling(yes, after), self.builder.filling(no, after)

    def fail_if(self, condition: Value, status: Index = 1) -> None:
        failure, after = self.builder.new_block(), self.builder.new_block()
        self.builder.branch(condition.llvm, failure, after, is_rare=True)
        self.builder.block = failure
        self.finish(status)
        self.builder.block = after


@dataclass
class Turn:
    carried: list[Any]
    again: Value | None = None
