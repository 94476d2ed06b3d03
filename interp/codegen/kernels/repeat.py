"""A loop around other kernels, so that the number of turns costs neither calls nor planning."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy.typing as npt

from interp.codegen.emit.function import Function
from interp.codegen.emit.pointer import Pointer
from interp.codegen.emit.types import BOOL, UINT8
from interp.codegen.emit.value import Value
from interp.codegen.kernels.kernel import Arguments, Kernel


class Inlined(NamedTuple):
    kernel: Kernel
    words: int
    """The length of its call."""


@dataclass(frozen=True)
class Repeat(Kernel):
    """There is one task, in which each turn runs the body's kernels in order.

    Arguments: the number of turns, and then the call of each kernel. There, each pointer is
    followed by the bytes that it moves in a turn.
    """

    body: tuple[Inlined, ...]

    @property
    def faults(self) -> tuple[str, ...]:  # type: ignore[override]
        """The kernels that can fail must agree on these."""
        return max((kernel.faults for kernel, _ in self.body), key=len)

    def turns(self, arguments: Arguments) -> Value:
        return arguments.size()

    def emit(self, function: Function, arguments: Arguments) -> None:
        with function.loop(0, self.turns(arguments)) as turn:
            for kernel, words in self.body:
                kernel.emit(function, _Advancing(*arguments.nested_call(words), turn.index))


class Branch(Repeat):
    """One turn or none. The first arguments are a bool, and the value that it must have."""

    def turns(self, arguments: Arguments) -> Value:
        condition, wanted = arguments.pointer(BOOL).load(), arguments.size()
        return (condition == (wanted != 0)).astype(wanted.dtype)


class _Advancing(Arguments):
    def __init__(self, regions: Pointer, call: Pointer, turn: Value) -> None:
        super().__init__(regions, call)
        self._turn = turn

    def pointer(self, dtype: npt.DTypeLike) -> Pointer:
        return (super().pointer(UINT8) + self.size() * self._turn).view(dtype)
