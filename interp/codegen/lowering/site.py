"""A step with its surroundings, as the function that lowers it sees them."""

import heapq
import math
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

from interp.codegen.emit.types import NotNative
from interp.codegen.launch import At
from interp.codegen.target import Target
from interp.ir import Array, Operation, Shape, Tensor
from interp.ops.planning import Step

type Packings = dict[tuple[Operation, Hashable], tuple[list[Array | None], Any]]
"""What a model has packed so far, with the data that it was packed from."""

_ALIGNMENT = 64
_MOST_FUSED = 64  # the time to compile one function grows faster than its length


class Dataflow:
    """Who makes and who reads each tensor, by position among the steps."""

    def __init__(self, steps: Sequence[Step], outputs: Collection[Tensor]) -> None:
        self.steps = steps
        self.outputs = set(outputs)
        self.producers = {t: step for step in steps for t in step.operation.outputs}
        self.readers: defaultdict[Tensor, list[int]] = defaultdict(list)
        for position, step in enumerate(steps):
            for tensor in dict.fromkeys(step.operation.operands):
                self.readers[tensor].append(position)
        self.fused: set[int] = set()
        self.shared: dict[Hashable, Any] = {}
        self.constant_bytes = sum(t.data.nbytes for t in self.readers if t.data is not None)


class Site:
    def __init__(
        self, flow: Dataflow, position: int, target: Target, packings: Packings, tile_rank: int = 0
    ) -> None:
        self.step = flow.steps[position]
        self.operation = self.step.operation
        self.target = target
        self.tile_rank = tile_rank
        """0 for the tile that the cost model likes best, and so on. It changes no result."""
        self.has_cold_weights = flow.constant_bytes > 4 * target.level2_bytes
        """Whether all the constants are too many to stay in a near cache from run to run."""
        self.positions = [position]
        """Those of the steps that the launches stand for. They run in place of the last."""
        self._flow = flow
        self._packings = packings

    @property
    def output(self) -> Tensor:
        return self.operation.outputs[0]

    def input(self, position: int) -> Tensor:
        tensor = self.operation.inputs[position]
        assert tensor
        return tensor

    def producer(self, tensor: Tensor) -> Step | None:
        return None if tensor.is_variable else self._flow.producers.get(tensor)

    def fuse(self, accepts: Callable[[Step], bool]) -> list[Step]:
        """Take over the steps that follow from the output, while only the last result is needed."""
        flow, [position] = self._flow, self.positions
        taken, kept, waiting = [position], 1, [*flow.readers[self.output]]
        # Fusing moves steps later, which could carry them past a write to a variable.
        while waiting and len(taken) < _MOST_FUSED and not _touches_state(flow.steps[taken[-1]]):
            if flow.steps[taken[-1]].operation.outputs[0] in flow.outputs:
                break
            position = heapq.heappop(waiting)
            if position in taken:
                continue
            step = flow.steps[position]
            if position in flow.fused or _touches_state(step) or not accepts(step):
                break
            taken.append(position)
            if all(reader in taken for reader in waiting):
                kept = len(taken)
            for reader in flow.readers[step.operation.outputs[0]]:
                heapq.heappush(waiting, reader)
        self.positions = taken[:kept]
        return [flow.steps[position] for position in self.positions[1:]]

    def shared[Made](self, tensor: Tensor, key: Hashable, make: Callable[[], Made]) -> Made:
        """`make()`, once for all the readers of `tensor`. A launch that they all list runs once."""
        if tensor.is_variable or (tensor, key) not in self._flow.shared:
            self._flow.shared[tensor, key] = make()
        result: Made = self._flow.shared[tensor, key]
        return result

    def packed[Made](self, key: Hashable, make: Callable[[], Made]) -> Made:
        """`make()`, kept for as long as the constants of this site's steps stay the same.

        So the programs for different shapes share their weights.
        """
        steps = (self._flow.steps[position] for position in self.positions)
        sources = [tensor.data for step in steps for tensor in step.operation.operands]
        known, made = self._packings.get((self.step.source, key), ([], None))
        if len(known) != len(sources) or any(a is not b for a, b in zip(known, sources)):
            made = make()
            self._packings[self.step.source, key] = (sources, made)
        result: Made = made
        return result


def constant_data(tensor: Tensor) -> Array:
    if tensor.data is None or tensor.is_variable:
        raise NotNative("an operand that has to be packed is not constant")
    return tensor.data


def blank_constant(shape: Shape, dtype: npt.DTypeLike) -> tuple[At, Array]:
    """An aligned constant of zeros, and its data to fill in."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.zeros(size + _ALIGNMENT, np.uint8)
    data = np.ndarray(shape, dtype, memory, -memory.ctypes.data % _ALIGNMENT)
    return At(Tensor.constant("packed", data)), data


def constant(values: Array) -> At:
    pointer, data = blank_constant(values.shape, values.dtype)
    data[...] = values
    return pointer


def temporary(shape: Shape, dtype: npt.DTypeLike, like: Tensor | None = None) -> Tensor:
    """A tensor in the arena that passes between launches. It is dynamic if `like` is."""
    dynamic_axes = frozenset(range(len(shape)) if like and like.dynamic_axes else ())
    return Tensor("temporary", np.dtype(dtype), shape, dynamic_axes=dynamic_axes)


def static_size(tensor: Tensor) -> int:
    """How many elements lie within the last dynamic axis; all, if there is none."""
    return math.prod(tensor.shape[max(tensor.dynamic_axes, default=-1) + 1 :])


def _touches_state(step: Step) -> bool:
    return any(tensor.is_variable for tensor in (*step.operation.operands, *step.operation.outputs))
