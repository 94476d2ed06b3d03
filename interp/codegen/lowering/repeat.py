"""Enclose launches in a loop or a branch."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from interp.codegen.emit.types import NotNative
from interp.codegen.kernels.kernel import Kernel
from interp.codegen.kernels.repeat import Branch, Inlined, Repeat, While
from interp.codegen.launch import Argument, At, Launch
from interp.codegen.lowering.site import temporary
from interp.ir import Tensor

# Launches as heavy as this are worth sharing among threads, which those within a kernel are not.
_HEAVY_CYCLES = 100_000
_MOST_UNROLLED = 4096
_MOST_INLINED = 128
_CYCLES_PER_TURN = 50


def repeated(body: Sequence[Launch], turns: int, strides: Mapping[Tensor, int]) -> list[Launch]:
    """Pointers into the tensors of `strides` move by so many elements in each turn."""
    if turns == 1 or not body or (is_heavy(body) and turns * len(body) <= _MOST_UNROLLED):
        return [_in_turn(launch, turn, strides) for turn in range(turns) for launch in body]
    return [_enclosing(Repeat, [turns], body, strides, turns)]


def conditional(body: Sequence[Launch], condition: Tensor, wanted: bool) -> Launch:
    return _enclosing(Branch, [At(condition), int(wanted)], body, {}, 1)


def until_false(
    test: Sequence[Launch], verdict: Tensor, body: Sequence[Launch], cycles: float
) -> Launch:
    """It pauses after about that many cycles."""
    launches = [*test, *body]
    turns = min(1 + int(cycles / (_CYCLES_PER_TURN + sum(x.cycles for x in launches))), 2**31 - 1)
    kind = functools.partial(While, tests=len(test))
    return _enclosing(kind, [turns, At(verdict)], launches, {}, turns)


def is_heavy(body: Sequence[Launch]) -> bool:
    return any(launch.cycles > _HEAVY_CYCLES for launch in body)


def _in_turn(launch: Launch, turn: int, strides: Mapping[Tensor, int]) -> Launch:
    arguments = tuple(
        At(a.tensor, a.offset + turn * strides.get(a.tensor, 0)) if isinstance(a, At) else a
        for a in launch.arguments
    )
    # Sweeps promise that nothing else writes a launch's result.
    return replace(launch, arguments=arguments, sweeps=())


def _kernels_within(kernel: Kernel) -> int:
    return sum(_kernels_within(k) for k, _ in kernel.body) if isinstance(kernel, Repeat) else 1


def _enclosing(
    kind: Callable[[tuple[Inlined, ...]], Repeat],
    arguments: list[Argument],
    body: Sequence[Launch],
    strides: Mapping[Tensor, int],
    turns: int,
) -> Launch:
    if len({launch.kernel.faults for launch in body} - {()}) > 1:
        raise NotNative("faults that could not be told apart")
    if sum(_kernels_within(launch.kernel) for launch in body) > _MOST_INLINED:
        raise NotNative("too much for one function")
    size = max((launch.kernel.scratch_size for launch in body), default=0)
    scratch = At(temporary((size,), np.uint8))
    inlined = []
    for launch in body:
        call: list[Argument] = [0, launch.tasks, 0, launch.blocks]
        for argument in (*[scratch] * bool(launch.kernel.scratch_size), *launch.arguments):
            call.append(argument)
            if isinstance(argument, At):
                call.append(strides.get(argument.tensor, 0) * argument.tensor.dtype.itemsize)
        inlined.append(Inlined(launch.kernel, len(call) + sum(isinstance(a, At) for a in call)))
        arguments += call
    cycles = turns * sum(launch.cycles for launch in body)
    return Launch(kind(tuple(inlined)), tuple(arguments), 1, cycles)
