"""The calling convention that all kernels share.

A kernel is `int32 kernel(void **regions, int64 *call)`, and returns 0 or a fault's number.
`regions` holds the addresses of the arena, the weights, the state, the inputs and the outputs.
`call` holds a range of tasks, a range of blocks, and then the arguments: one word for a size, and
two, a region and an offset, for a pointer. So code holds no address, and no dynamic extent.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import numpy.typing as npt

from interp.codegen.emit.assembly import Assembly
from interp.codegen.emit.function import Function
from interp.codegen.emit.pointer import Pointer
from interp.codegen.emit.types import UINT8
from interp.codegen.emit.value import Value
from interp.codegen.target import Target


class Arguments:
    """Reads a call's words, in the order in which its launch lists them."""

    def __init__(self, regions: Pointer, call: Pointer) -> None:
        self._regions = regions
        self._next = call
        self.tasks = self.size(), self.size()
        self.blocks = self.size(), self.size()

    def size(self) -> Value:
        word, self._next = self._next.load(), self._next + 1
        return word

    def pointer(self, dtype: npt.DTypeLike) -> Pointer:
        region = (self._regions + self.size()).follow(UINT8)
        return (region + self.size()).view(dtype)


@dataclass(frozen=True)
class Kernel(ABC):
    """Kernels that compare equal have the same code, which is compiled once."""

    faults: ClassVar[tuple[str, ...]] = ()
    """What the statuses from 1 on mean."""

    @abstractmethod
    def emit(self, function: Function, arguments: Arguments) -> None:
        """Emit the work of the tasks, and for a kernel that has them the blocks, in range."""

    @property
    def scratch_size(self) -> int:
        """The bytes that one thread needs. If there are any, they are the first argument."""
        return 0

    @np.errstate(all="ignore")  # a formula's constants may overflow, as they do on cker
    def define(self, module: Assembly, name: str, target: Target) -> None:
        function = Function(module, name, target, pointers=2, sizes=0)
        self.emit(function, Arguments(*function.parameters))
        function.finish()
