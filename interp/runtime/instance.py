"""A program with memory to run in."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from interp.ir import Array, Tensor
from interp.ops.planning import Step, invoker
from interp.runtime.arena import align, allocate
from interp.runtime.backend import Call
from interp.runtime.deadline import check_deadline
from interp.runtime.placement import ARENA, FIRST_OWN_REGION
from interp.runtime.program import Program
from interp.runtime.state import State

# Below this many bytes, copying an array costs less than asking numpy for its address.
_WORTH_BINDING = 192 << 10


def is_bindable(array: Array) -> bool:
    """Whether kernels can use the array where it is."""
    return array.flags.c_contiguous and array.flags.aligned and array.dtype.isnative


class Instance:
    """Its slots are the program's inputs and then its outputs. Each has a buffer until rebound."""

    def __init__(self, program: Program, state: State, arena: Array | None = None) -> None:
        self.program = program
        placement = program.placement
        arena = align(np.empty(program.arena_size, np.uint8) if arena is None else arena)
        self._regions = [arena, *(_own_memory(tensor, state) for tensor in placement.owners)]
        self._addresses = np.array([region.ctypes.data for region in self._regions], np.uintp)

        input_count = len(program.inputs)
        self.buffers = self._regions[FIRST_OWN_REGION:][: input_count + len(program.outputs)]
        self.inputs, self.outputs = self.buffers[:input_count], self.buffers[input_count:]
        self.is_small = all(buffer.nbytes < _WORTH_BINDING for buffer in self.buffers)
        self.nbytes = program.footprint
        self._bound: list[Array | None] = list(self.buffers)
        self._operands_by_region: dict[int, list[tuple[list[Any], int, Tensor]]] = {}
        calls = [
            self._bind_step(stage) if isinstance(stage, Step) else stage(self._addresses)
            for stage in program.stages
        ]
        self.is_native = not any(isinstance(stage, Step) for stage in program.stages)
        self.run: Call = calls[0] if len(calls) == 1 else functools.partial(_call_each, calls)

    def bind(self, slot: int, array: Array) -> None:
        """Use `array`, which is bindable and of the slot's type, from now on."""
        if self._bound[slot] is not array:
            self._bound[slot] = None  # if Ctrl-C cuts this short, the next call does it all again
            region = FIRST_OWN_REGION + slot
            self._regions[region] = array
            self._addresses[region] = array.ctypes.data
            for arrays, position, tensor in self._operands_by_region.get(region, ()):
                arrays[position] = self._view(tensor)
            self._bound[slot] = array

    def compute(self, inputs: Sequence[Array]) -> list[Array]:
        """Run on `inputs` and return fresh arrays. No slot may be rebound."""
        if not self.is_small:
            return self._compute_in_place(inputs)
        for array, own in zip(inputs, self.inputs):
            own[...] = array
        self.run()
        return list(map(np.ndarray.copy, self.outputs))

    def _compute_in_place(self, inputs: Sequence[Array]) -> list[Array]:
        outputs = [np.empty_like(own) for own in self.outputs]
        try:
            for slot, (array, own) in enumerate(zip(inputs, self.inputs)):
                if own.nbytes >= _WORTH_BINDING and is_bindable(array):
                    self.bind(slot, array)
                else:
                    self.bind(slot, own)
                    own[...] = array
            for slot, array in enumerate(outputs, len(inputs)):
                self.bind(slot, array)
            self.run()
        finally:
            for slot, own in enumerate(self.buffers):
                self.bind(slot, own)
        return outputs

    def _bind_step(self, step: Step) -> Call:
        operation, plan, _ = step
        inputs, outputs = self._views(operation.inputs), self._views(operation.outputs)
        return functools.partial(invoker(operation), operation, plan, inputs, outputs)

    def _views(self, tensors: Sequence[Tensor | None]) -> list[Any]:
        """Arrays for the tensors, in a list that `bind` keeps current."""
        arrays = [tensor and self._view(tensor) for tensor in tensors]
        for position, tensor in enumerate(tensors):
            if tensor:
                region = self.program.placement.places[tensor].region
                self._operands_by_region.setdefault(region, []).append((arrays, position, tensor))
        return arrays

    def _view(self, tensor: Tensor) -> Array:
        region, offset = self.program.placement.places[tensor]
        memory = self._regions[region]
        if region != ARENA and memory.dtype == tensor.dtype:
            return memory if memory.shape == tensor.shape else memory.reshape(tensor.shape)
        return np.ndarray(tensor.shape, tensor.dtype, memory.reshape(-1).view(np.uint8), offset)


def _own_memory(tensor: Tensor, state: State) -> Array:
    if tensor.is_variable:
        return state.variable(tensor)
    if tensor.data is not None:
        return np.require(tensor.data, requirements=["C_CONTIGUOUS", "ALIGNED"])
    if tensor.dtype.hasobject:
        return np.full(tensor.shape, b"", object)
    return np.ndarray(tensor.shape, tensor.dtype, allocate(tensor.nbytes))


def _call_each(calls: Sequence[Call]) -> None:
    for call in calls:
        check_deadline()
        call()
