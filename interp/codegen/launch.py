"""Launches: what lowering makes of a plan."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from cker.window import Window
from interp.codegen.kernels.kernel import Kernel
from interp.ir import Tensor


class At(NamedTuple):
    """A pointer into a tensor."""

    tensor: Tensor
    offset: int = 0
    """In elements."""


type Argument = At | int

POINT = Window((1, 1), (1, 1), (1, 1), (0, 0))


class Sweep(NamedTuple):
    """How a launch moves through a tensor of images, a strip at a time. Sizes are in elements."""

    tensor: Tensor
    image_size: int
    strips: int
    step: int
    last_start: int
    """Where the last strip starts, since it may step back."""
    lead: int
    """How far before its start a strip reaches."""
    extent: int

    @classmethod
    def over_rows(
        cls,
        tensor: Tensor,
        image_size: int,
        row_size: int,
        rows: int,
        strip_rows: int,
        window: Window = POINT,
    ) -> Sweep:
        """For strips of an output with that many `rows`, each of which reads under `window`."""
        step, reach = window.stride[0] * row_size, window.extent[0] * row_size
        return cls(
            tensor,
            image_size,
            strips=-(-rows // strip_rows),
            step=strip_rows * step,
            last_start=(rows - strip_rows) * step,
            lead=window.padding[0] * row_size,
            extent=(strip_rows - 1) * step + reach,
        )

    def start(self, strip: int) -> int:
        return self._within_image(strip, 0)

    def end(self, strip: int) -> int:
        return self._within_image(strip, self.extent)

    def first_to_reach(self, element: int) -> int:
        """The first strip whose end is at or past `element`. There must be one."""
        if element <= 0:
            return 0
        image, position = divmod(element - 1, self.image_size)
        strip = (position + self.lead - self.extent) // self.step + 1
        return image * self.strips + min(max(strip, 0), self.strips - 1)

    def _within_image(self, strip: int, distance: int) -> int:
        image, strip = divmod(strip, self.strips)
        position = min(strip * self.step, self.last_start) - self.lead + distance
        return image * self.image_size + min(max(position, 0), self.image_size)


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
    sweeps: tuple[Sweep, ...] = ()
    """If it makes one whole tensor from front to back: that, and then the inputs that keep pace."""
    sweeps_blocks: bool = False
    """Whether the strips of its sweeps are its blocks, and not its tasks."""
    border_bytes: int = 0
    """How much of its constants only the strips at an image's border read."""

    @property
    def strips(self) -> int:
        return self.blocks if self.sweeps_blocks else self.tasks

    def renamed(self, names: Mapping[Tensor, Tensor]) -> Launch:
        """With other tensors, of the same size and dtype, in place of some."""
        if names.keys().isdisjoint(self.tensors):
            return self
        arguments = tuple(
            At(names.get(a.tensor, a.tensor), a.offset) if isinstance(a, At) else a
            for a in self.arguments
        )
        sweeps = tuple(s._replace(tensor=names.get(s.tensor, s.tensor)) for s in self.sweeps)
        return replace(self, arguments=arguments, sweeps=sweeps)

    def call(self, strips: range, arguments: Sequence[Argument]) -> Call:
        if self.sweeps_blocks:
            return Call(self, tuple(arguments), range(self.tasks), strips)
        return Call(self, tuple(arguments), strips, range(self.blocks))

    @functools.cached_property
    def tensors(self) -> list[Tensor]:
        return [argument.tensor for argument in self.arguments if isinstance(argument, At)]

    @property
    def unswept(self) -> set[Tensor]:
        """The tensors of which any strip may use any part."""
        named, swept = self.tensors, [sweep.tensor for sweep in self.sweeps]
        return {tensor for tensor in named if named.count(tensor) > swept.count(tensor)}


class Call(NamedTuple):
    """Some of a launch's work, with the scratch memory that it needs among its arguments."""

    launch: Launch
    arguments: tuple[Argument, ...]
    tasks: range
    blocks: range


type Phase = list[list[Call]]
"""A part for each thread. The parts run at once, and all end before the next phase starts."""
