"""A loop around other kernels, so that the number of turns costs neither calls nor planning."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy.typing as npt

from interp.codegen.emit.function import Function
from interp.codegen.emit.pointer import Pointer
from interp.codegen.emit.types import BOOL, UINT8
from interp.codegen.emit.value import Value
from interp.codegen.kernels.kernel import Arguments, Kernel

PAUSE = ""
"""Among a kernel's faults, the status with which it asks to be called again."""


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
        return max((kernel.faults for kernel, _ in self.body), key=len, default=())

    def turns(self, arguments: Arguments) -> Value:
        return arguments.size()

    def emit(self, function: Function, arguments: Arguments) -> None:
        with function.loop(0, self.turns(arguments)) as turn:
            _inline(self.body, arguments, turn.index)


class Branch(Repeat):
    """One turn or none. The first arguments are a bool, and the value that it must have."""

    def turns(self, arguments: Arguments) -> Value:
        condition, wanted = arguments.pointer(BOOL).load(), arguments.size()
        return (condition == (wanted != 0)).astype(wanted.dtype)


@dataclass(frozen=True)
class While(Repeat):
    """Each turn runs the first `tests` kernels, and the others unless a bool is then false.

    Arguments: the turns after which it pauses, the bool, and the calls.
    """

    tests: int

    @property
    def faults(self) -> tuple[str, ...]:  # type: ignore[override]
        return (*super().faults, PAUSE)

    def emit(self, function: Function, arguments: Arguments) -> None:
        turns, verdict = arguments.size(), arguments.pointer(BOOL)
        with function.loop(0, turns) as turn:
            _inline(self.body[: self.tests], arguments, turn.index)
            with function.when(~verdict.load()):
                function.finish()
            _inline(self.body[self.tests :], arguments, turn.index)
        function.fail_if(function.constant(True, BOOL), len(self.faults))


def _inline(body: Sequence[Inlined], arguments: Arguments, turn: Value) -> None:
    for kernel, words in body:
        call = _Advancing(arguments, words, turn)
        kernel.emit(turn.function, call)
        while call.words_left:
            call.size()


class _Advancing(Arguments):
    """Reads the next `words` of another's."""

    def __init__(self, outer: Arguments, words: int, turn: Value) -> None:
        self.words_left = words
        self._outer = outer
        self._turn = turn
        self.tasks = self.size(), self.size()
        self.blocks = self.size(), self.size()

    def size(self) -> Value:
        self.words_left -= 1
        return self._outer.size()

    def pointer(self, dtype: npt.DTypeLike) -> Pointer:
        self.words_left -= 2
        start = self._outer.pointer(dtype)
        return (start.view(UINT8) + self.size() * self._turn).view(dtype)
