"""The copy that moves a sliding window's contents back to its start."""

from dataclasses import dataclass

from interp.codegen.emit.function import Function
from interp.codegen.emit.types import UINT8
from interp.codegen.kernels.kernel import Arguments, Kernel

LINE = 64


@dataclass(frozen=True)
class Slide(Kernel):
    """A task is a line of 64 bytes. Arguments: the source, and a destination that precedes it."""

    def emit(self, function: Function, arguments: Arguments) -> None:
        source, destination = arguments.pointer(UINT8), arguments.pointer(UINT8)
        with function.loop(*arguments.tasks) as loop:
            (destination + loop.index * LINE).store((source + loop.index * LINE).load(LINE))
