"""Turn the launches of one turn into those of a whole loop."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from interp.codegen.emit.types import NotNative
from interp.codegen.kernels.repeat import Inlined, Repeat
from interp.codegen.launch import Argument, At, Launch
from interp.codegen.lowering.site import temporary
from interp.ir import Tensor


def repeated(body: Sequence[Launch], turns: int, strides: Mapping[Tensor, int]) -> list[Launch]:
    """Pointers into the tensors of `strides` move by so many elements in each turn."""
    if turns == 1 or not body:
        # Sweeps promise that nothing else writes a launch's result.
        return [replace(launch, sweeps=()) for launch in body]
    if len({launch.kernel.faults for launch in body} - {()}) > 1:
        raise NotNative("faults that could not be told apart")
    scratch = At(temporary((max(launch.kernel.scratch_size for launch in body),), np.uint8))
    arguments: list[Argument] = [turns]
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
    return [Launch(Repeat(tuple(inlined)), tuple(arguments), 1, cycles)]
