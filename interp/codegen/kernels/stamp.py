"""The kernel that a profile puts between the others, to note the time."""

from dataclasses import dataclass

from interp.codegen.emit.function import Function
from interp.codegen.emit.types import INT64
from interp.codegen.kernels.kernel import Arguments, Kernel


@dataclass(frozen=True)
class Stamp(Kernel):
    """Its argument is the address of an int64, which gets the CPU's constant-rate counter."""

    def emit(self, function: Function, arguments: Arguments) -> None:
        address = function.slot(INT64)
        address.store(arguments.size())
        address.follow(INT64).store(function.call("llvm.readcyclecounter", [], INT64))
