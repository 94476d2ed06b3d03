"""A function under construction: its parameters, loops, branches and calls."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt
from llvmlite import ir

from interp.codegen.emit.pointer import Pointer
from interp.codegen.emit.types import INT32, INT64, POINTER, llvm_constant, llvm_type, llvm_vector
from interp.codegen.emit.value import Index, Value
from interp.codegen.target import Target
from interp.ir import DType
from interp.limits import current_limits

Passed = Value | Pointer


@dataclass
class Loop:
    """The body reads `carried` and assigns it for the next turn. Afterwards it holds the last."""

    index: Any
    carried: list[Any]


class Function:
    """It returns an int32 status, which is 0 unless `fail_if` says otherwise."""

    def __init__(self, module: Any, name: str, target: Target, pointers: int, sizes: int) -> None:
        """The parameters are that many pointers to int64, and then that many int64 values."""
        self.target = target
        self.index_dtype = np.dtype(f"i{target.pointer_bytes}")
        self._module = module
        self._accesses, self._most_accesses = 0, current_limits().kernel_accesses
        function = ir.Function(module, signature(pointers, sizes), name)
        function.attributes.add("nounwind")
        self.builder = ir.IRBuilder(function.append_basic_block())
        self.parameters: list[Any] = [
            Pointer(self, argument, INT64) if position < pointers else Value(self, argument, INT64)
            for position, argument in enumerate(function.args)
        ]

    def finish(self, status: Index = 0) -> None:
        self.builder.ret(self.index(status).astype(INT32).llvm)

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
        with self.builder.goto_entry_block():
            self.builder.position_at_start(self.builder.block)
            slot = self.builder.alloca(llvm_type(dtype))
        return Pointer(self, slot, dtype)

    def call(
        self, name: str, operands: Sequence[Passed], dtype: DType | None = None, lanes: int = 1
    ) -> Value:
        """Call an intrinsic. Without a `dtype` it returns nothing."""
        arguments = [operand.llvm for operand in operands]
        callee = self._module.globals.get(name)
        if callee is None:
            result = ir.VoidType() if dtype is None else llvm_type(dtype, lanes)
            callee_type = ir.FunctionType(result, [argument.type for argument in arguments])
            callee = ir.Function(self._module, callee_type, name)
        return Value(self, self.builder.call(callee, arguments), dtype or INT32, lanes)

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
        before, body = builder.block, builder.append_basic_block()
        builder.position_at_end(body)
        phis = [builder.phi(llvm.type) for llvm in initial]
        turn = Turn([item.like(phi) for item, phi in zip(carried, phis)])
        yield turn
        assert turn.again is not None
        final = [item.llvm for item in turn.carried]
        end, after = builder.block, builder.append_basic_block()
        builder.cbranch(turn.again.llvm, body, after)
        for phi, first, following in zip(phis, initial, final, strict=True):
            phi.add_incoming(first, before)
            phi.add_incoming(following, end)
        builder.position_at_end(before)
        if enters is None:
            builder.branch(body)
        else:
            builder.cbranch(enters.llvm, body, after)
        builder.position_at_end(after)
        if enters is not None:
            for position, (first, last) in enumerate(zip(initial, final)):
                phi = builder.phi(first.type)
                phi.add_incoming(first, before)
                phi.add_incoming(last, end)
                turn.carried[position] = turn.carried[position].like(phi)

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

    def when(self, condition: Value) -> contextlib.AbstractContextManager[object]:
        manager: contextlib.AbstractContextManager[object] = self.builder.if_then(condition.llvm)
        return manager

    def either(self, condition: Value) -> contextlib.AbstractContextManager[tuple[Any, Any]]:
        """Gives two contexts: one for when `condition` holds, and one for when it does not."""
        manager: contextlib.AbstractContextManager[Any] = self.builder.if_else(condition.llvm)
        return manager

    def fail_if(self, condition: Value, status: Index = 1) -> None:
        with self.builder.if_then(condition.llvm, likely=False):
            self.finish(status)


@dataclass
class Turn:
    carried: list[Any]
    again: Value | None = None


def signature(pointers: int, sizes: int) -> Any:
    return ir.FunctionType(llvm_type(INT32), [POINTER] * pointers + [llvm_type(INT64)] * sizes)
