"""Run a graph that has deferred operations, as a relay from one program to the next.

Each array that passes along stays in one place, so a familiar way through the graph binds nothing.
"""

import operator
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from interp.ir import Array, Graph, Shape, Tensor
from interp.ops.plan import Arrays
from interp.ops.planning import bind_inputs
from interp.runtime.deadline import check_deadline
from interp.runtime.instance import Instance
from interp.runtime.preparer import Invocation

if TYPE_CHECKING:
    from interp.runtime.executor import Executor

_SHAPE = operator.attrgetter("shape")


class Leg:
    """A program and the deferred operation that ends it. The first leg runs like an `Instance`."""

    outputs: Sequence[Array] = ()

    def __init__(
        self,
        executor: Executor,
        graph: Graph,
        instance: Instance,
        given: Mapping[Tensor, Array],
        earlier: Mapping[Tensor, Array],
    ) -> None:
        """`given` has a buffer for each input of the graph, or each output of what came before."""
        self.program = program = instance.program
        self.inputs = list(given.values())
        self._numbered_inputs = list(enumerate(self.inputs))
        self.nbytes = instance.nbytes + sum(array.nbytes for array in self.inputs)
        self._executor, self._graph, self.instance = executor, graph, instance
        self.run = instance.run
        self._arrays = {t: array for t, array in earlier.items() if t in program.bindings}
        self._arrays |= given
        for slot, tensor in enumerate(program.inputs):
            instance.bind(slot, self._arrays[tensor])
        self._arrays.update(zip(program.outputs, instance.outputs))
        self._following: tuple[object, Any] = (None, None)
        """The shapes that the deferred operation gave last, and the leg for them."""
        self._has_steps = bool(program.stages)
        self._invoke, self._is_last = self._ending()

    def compute(self, inputs: Arrays) -> list[Array]:
        """Run from here to the end of the graph, and return fresh arrays."""
        for position, own in self._numbered_inputs:
            own[...] = inputs[position]
        return [*map(np.ndarray.copy, self.finish())]

    def finish(self) -> Sequence[Array]:
        """Run on what the inputs hold. The next run may overwrite the results."""
        leg = self
        while True:
            check_deadline()
            if leg._has_steps:
                leg.run()
            results = leg._invoke()
            if leg._is_last:
                return results
            shapes = [*map(_SHAPE, results)]
            if shapes != leg._following[0]:
                leg._following = shapes, leg._executor.leg_after(leg._graph, leg, shapes)
            leg = leg._following[1]
            for position, own in leg._numbered_inputs:
                own[...] = results[position]

    def followed_by(self, instance: Instance, shapes: Sequence[Shape]) -> Leg:
        assert self.program.deferred
        given = buffers(self.program.deferred.outputs, shapes)
        return Leg(self._executor, self._graph, instance, given, self._arrays)

    def _ending(self) -> tuple[Invocation, bool]:
        """What follows the program, and whether that gives the graph's outputs."""
        graph, source = self._graph, self.program.deferred
        if source is None:
            results = list(map(self._array, graph.outputs))
            return lambda: results, True
        operands = [tensor and self._array(tensor) for tensor in source.inputs]
        operation = bind_inputs(source, self.program.bindings)
        is_last = source is graph.operations[-1] and source.outputs == graph.outputs
        return (
            self._executor.invocation(source, operation, operands),
            is_last and not any(tensor.is_variable for tensor in source.outputs),
        )

    def _array(self, tensor: Tensor) -> Array:
        twin = self.program.bindings.get(tensor, tensor)
        if twin.is_variable:
            return self._executor.state.variable(twin)
        return self._arrays[tensor] if twin.data is None else np.asarray(twin.data, order="C")


def buffers(tensors: Sequence[Tensor], shapes: Sequence[Shape]) -> dict[Tensor, Array]:
    return {tensor: np.empty(shape, tensor.dtype) for tensor, shape in zip(tensors, shapes)}
