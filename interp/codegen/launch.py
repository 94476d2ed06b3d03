"""Launches: what lowering makes of a plan."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from interp.codegen.kernels.kernel import Kernel
from interp.ir import Tensor


class At(NamedTuple):
    """A pointer into a tensor."""

    tensor: Tensor
    offset: int = 0
    """In elements."""


Argument: TypeAlias = At | int


@dataclass(frozen=True, eq=False)
class Launch:
    """A kernel with its arguments. Its tasks, and its blocks, can run in any order or at once."""

    kernel: Kernel
    arguments: tuple[Argument, ...]
    tasks: int
    cycles: float
    """An estimate for one core, by which the work is shared out."""
    blocks: int = 1
    spares: tuple[Kernel, ...] = ()
    """What other sizes of a dynamic axis will need, to be compiled at the same time."""

    @property
    def tensors(self) -> list[Tensor]:
        return [argument.tensor for argument in self.arguments if isinstance(argument, At)]
