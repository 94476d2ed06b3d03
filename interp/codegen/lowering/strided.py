"""Loop axes over strided operands, and the arguments that `strided_tasks` reads."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from cker.strided import View
from interp.codegen.launch import Argument, At
from interp.ir import Tensor

# Kernels take at least this many outer axes, so that they do not differ where an extent is 1.
_OUTER_AXES = 3


class Strided(NamedTuple):
    tensor: Tensor
    view: View


class Axis(NamedTuple):
    extent: int
    strides: tuple[int, ...]
    """Of each input, and then of the output."""


class Outer(NamedTuple):
    axes: int
    arguments: list[Argument]
    tasks: int


def simplest_axes(operands: Sequence[Strided]) -> list[Axis]:
    """As few axes as will do, in the order of the output, which is the last operand."""
    axes = zip(operands[-1].view.shape, zip(*[view.strides for _, view in operands]))
    merged: list[Axis] = []
    for extent, strides in sorted(axes, key=lambda axis: -abs(axis[1][-1])):
        if extent != 1:
            joins = merged and merged[-1].strides == tuple([extent * step for step in strides])
            merged.append(Axis(extent * merged.pop().extent if joins else extent, strides))
    return merged


def outer_loops(operands: Sequence[Strided], axes: Sequence[Axis]) -> Outer:
    axes = [*[Axis(1, (0,) * len(operands))] * (_OUTER_AXES - len(axes)), *axes]
    arguments: list[Argument] = [axis.extent for axis in axes]
    for position, (tensor, view) in enumerate(operands):
        arguments += [At(tensor, view.offset), *(axis.strides[position] for axis in axes)]
    return Outer(len(axes), arguments, math.prod(axis.extent for axis in axes))
